"""One attention capsule for each class."""

import math

import torch
from torch import Tensor, nn

from syngraph.nn.checks import check_sizes
from syngraph.nn.lazy import lazy
from syngraph.nn.padding import to_padded


@lazy("attention.weight")
class ClassCapsules(nn.Module):
    """The capsules of RNN-Capsule (Wang et al. 2018), which Guo's BERT-Capsule and syngraph's
    default model end in. For each class ``i``, over the nodes ``H`` of a graph::

        v_i = softmax(H w_i)^T H
        logit_i = u_i . dropout(v_i) + b_i

    Args:
        zero_init: Initialize the weights to zero. Training then starts from mean pooling and
            equal scores, and does not have to undo random weights.

    Shapes:
        ``x (nodes, in_channels)``, ``batch (nodes,)`` -> logits ``(graphs, num_classes)``

    Example:
        logits = ClassCapsules(in_channels=300, num_classes=2)(data.x, data.batch)
    """

    def __init__(
        self, in_channels: int, num_classes: int, dropout: float = 0.3, zero_init: bool = True
    ) -> None:
        super().__init__()
        check_sizes(in_channels=in_channels, num_classes=num_classes)
        self.in_channels = in_channels
        self.num_classes = num_classes
        self.zero_init = zero_init
        self.attention = nn.Linear(in_channels, num_classes, bias=False)
        self.probability = nn.Linear(in_channels, num_classes)
        self.dropout = nn.Dropout(dropout)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if self.zero_init:
            nn.init.zeros_(self.attention.weight)
            nn.init.zeros_(self.probability.weight)
            nn.init.constant_(self.probability.bias, -math.log(max(1, self.num_classes - 1)))
        else:
            self.attention.reset_parameters()
            self.probability.reset_parameters()

    def forward(self, x: Tensor, batch: Tensor | None = None, mask: Tensor | None = None) -> Tensor:
        return self._classify(self._capsules(*to_padded(x, batch, mask, self.in_channels)))

    def attention_weights(
        self, x: Tensor, batch: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """``(graphs, num_classes, nodes)``, padded. Each row sums to 1."""
        return self._attend(*to_padded(x, batch, mask, self.in_channels))

    def _attend(self, x: Tensor, mask: Tensor, bias: Tensor | None = None) -> Tensor:
        logits: Tensor = self.attention(x.to(self.attention.weight.dtype))
        if bias is not None:
            logits = logits + bias
        # Not minus infinity, which would give an empty graph NaN.
        logits = logits.masked_fill(~mask[..., None], torch.finfo(logits.dtype).min)
        return (logits.softmax(1) * mask[..., None]).mT

    def _capsules(self, x: Tensor, mask: Tensor) -> Tensor:
        """-> (graphs, num_classes, in_channels)"""
        with torch.autocast(x.device.type, enabled=False):  # Too narrow to gain from bf16.
            weights = self._attend(x, mask)
            capsules: Tensor = self.dropout(weights @ x.to(weights.dtype))
            return capsules

    def _classify(self, capsules: Tensor) -> Tensor:
        return (capsules * self.probability.weight).sum(-1) + self.probability.bias
