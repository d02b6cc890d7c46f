"""Losses. Each gives one for every text, so that training can weight the texts.

Shapes:
    ``(texts, labels)``, with ``targets`` from 0 to 1 in that shape -> ``(texts,)``
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy


def margin_loss(lengths: Tensor, targets: Tensor, *, absent_weight: float) -> Tensor:
    """The margin loss of Sabour et al. 2017, summed over labels.

    A present label's capsule should be longer than 0.9, an absent one's shorter than 0.1.
    """
    too_short = targets * (0.9 - lengths).relu().square()
    too_long = (1 - targets) * (lengths - 0.1).relu().square()
    return (too_short + absent_weight * too_long).sum(-1)


def hinge_loss(activity: Tensor, targets: Tensor, *, wrong_weight: float) -> Tensor:
    """``max(0, 1 + sum_i y_i a_i)``, with ``y_i`` -1 for the true label, else ``wrong_weight``."""
    return (1 + (torch.where(targets > 0, -1.0, wrong_weight) * activity).sum(-1)).relu()


def logit_loss(logits: Tensor, targets: Tensor, *, independent: bool) -> Tensor:
    """Cross-entropy: for each label on its own and summed, or else over a softmax."""
    if independent:
        return binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(-1)
    return cross_entropy(logits, targets, reduction="none")
