"""Losses."""

from torch import Tensor


def margin_loss(lengths: Tensor, targets: Tensor, *, absent_weight: float) -> Tensor:
    """The margin loss of Sabour et al. 2017, summed over labels and averaged over texts.

    A present label's capsule should be longer than 0.9, an absent one's shorter than 0.1.

    Shapes:
        ``lengths (texts, labels)``, ``targets (texts, labels)`` of 0 and 1 -> a scalar
    """
    too_short = targets * (0.9 - lengths).relu().square()
    too_long = (1 - targets) * (lengths - 0.1).relu().square()
    return (too_short + absent_weight * too_long).sum(-1).mean()
