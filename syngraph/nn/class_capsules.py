"""The head of BERT-Capsule and RNN-Capsule: one attending capsule a label."""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from syngraph.nn.lexicon import Lexicon
from syngraph.nn.losses import hinge_loss, logit_loss
from syngraph.nn.states import States

Loss = Literal["cross-entropy", "hinge", "printed-hinge"]


class ClassCapsules(nn.Module):
    """The capsules of Wang et al. 2018, as Guo puts them on BERT. For each label ``i``::

        v_i = softmax(H w_i)^T H          representation
        p_i = sigmoid(u_i . v_i + b_i)    probability, which is the label's score
        r_i = p_i v_i                     reconstruction

    Both hinge losses are ``J + U``. ``J`` asks that the true label's capsule alone be
    active, and ``U`` that its ``r_i`` alone resemble the whole text's state ``v_s``::

        J = max(0, 1 + sum_i y_i p_i)    U = max(0, 1 + sum_i y_i v_s . r_i)

    As printed, ``y_i`` is -1 for the true label and 1 for the others. With many labels the
    others outweigh it, and every capsule falls silent. So ``"hinge"`` shares one unit of
    weight among them, and bounds ``v_s . r_i`` as ``p_i cos(v_s, v_i)``.

    Cross-entropy is binary, for each ``p_i``, if ``multi_label``. Otherwise the labels
    compete, and a softmax takes the sigmoid's place.

    Args:
        smoothing: The share of cross-entropy's targets that is spread over all labels.
        lexicon: Its sums are added inside the sigmoid.

    Shapes:
        ``States (texts, positions, width)`` -> ``(texts, labels)``, each in (0, 1)
    """

    def __init__(
        self,
        *,
        width: int,
        labels: int,
        multi_label: bool,
        loss: Loss,
        dropout: float,
        smoothing: float = 0.0,
        lexicon: Lexicon | None = None,
    ) -> None:
        super().__init__()
        self.loss_name = loss
        self.smoothing = smoothing
        self.lexicon = lexicon
        self.competing = loss == "cross-entropy" and not multi_label
        self.attention = nn.Linear(width, labels, bias=False)
        self.probability = nn.Linear(width, labels)
        self.dropout = nn.Dropout(dropout)
        if loss == "cross-entropy":
            # From the plain mean and from chance, so that no update goes to undoing noise.
            nn.init.zeros_(self.attention.weight)
            nn.init.zeros_(self.probability.weight)
            nn.init.constant_(self.probability.bias, -math.log(labels - 1))

    def logits(self, states: States) -> Tensor:
        return self._logits(self._representations(states), states)

    def forward(self, states: States) -> Tensor:
        logits = self.logits(states)
        return logits.softmax(-1) if self.competing else logits.sigmoid()

    def loss(self, states: States, targets: Tensor) -> Tensor:
        v = self.dropout(self._representations(states))
        logits = self._logits(v, states)
        if self.loss_name == "cross-entropy":
            smoothed = (1 - self.smoothing) * targets + self.smoothing / targets.size(1)
            return logit_loss(logits, smoothed, independent=not self.competing)
        p, whole = logits.sigmoid(), states.whole_text()[:, None]
        if self.loss_name == "hinge":
            wrong_weight, likeness = 1 / (p.size(1) - 1), cosine_similarity(whole, v, dim=-1)
        else:
            wrong_weight, likeness = 1.0, (whole * v).sum(-1)
        j, u = (hinge_loss(a, targets, wrong_weight=wrong_weight) for a in (p, p * likeness))
        return j + u

    def weights(self, states: States) -> Tensor:
        """``(texts, labels, positions)``: how each capsule shares out its attention."""
        x, mask = states.x.to(self.attention.weight.dtype), states.mask[..., None]
        # Not minus infinity, which would give a text without words NaN.
        logits: Tensor = self.attention(x).masked_fill(~mask, torch.finfo(x.dtype).min)
        return (logits.softmax(1) * mask).mT

    def _representations(self, states: States) -> Tensor:
        """-> (texts, labels, width)"""
        with torch.autocast(states.x.device.type, enabled=False):  # Too narrow to gain from bf16.
            weights = self.weights(states)
            return weights @ states.x.to(weights.dtype)

    def _logits(self, v: Tensor, states: States) -> Tensor:
        logits = (v * self.probability.weight).sum(-1) + self.probability.bias
        return logits if self.lexicon is None else logits + self.lexicon(states.tokens)
