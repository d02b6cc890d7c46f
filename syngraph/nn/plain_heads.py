"""Heads without capsules, which end in a logit for each label."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from syngraph.nn.losses import logit_loss
from syngraph.nn.states import States
from syngraph.nn.windows import convolved


class LogitHead(nn.Module):
    """Scores and cross-entropy: a softmax, or a sigmoid for each label if ``multi_label``.

    Shapes:
        ``States (texts, positions, width)`` -> ``(texts, labels)``, each in [0, 1]
    """

    def __init__(self, *, multi_label: bool) -> None:
        super().__init__()
        self.competing = not multi_label

    def logits(self, states: States) -> Tensor:
        raise NotImplementedError

    def forward(self, states: States) -> Tensor:
        logits = self.logits(states).to(states.x.dtype)
        return logits.softmax(-1) if self.competing else logits.sigmoid()

    def loss(self, states: States, targets: Tensor) -> Tensor:
        return logit_loss(self.logits(states), targets, independent=not self.competing)


class CnnHead(LogitHead):
    """Kim 2014: convolutions of several widths, the maximum over positions, a linear layer."""

    def __init__(
        self,
        *,
        width: int,
        labels: int,
        multi_label: bool,
        ngrams: Sequence[int],
        feature_maps: int,
        dropout: float,
    ) -> None:
        super().__init__(multi_label=multi_label)
        self.convolutions = nn.ModuleList(nn.Linear(size * width, feature_maps) for size in ngrams)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(len(ngrams) * feature_maps, labels)

    def logits(self, states: States) -> Tensor:
        mask = states.mask[..., None]
        maps = [
            convolved(states.x, states.mask, cast(nn.Linear, layer)) for layer in self.convolutions
        ]
        # After ReLU nothing is below zero, so zeroed padding never raises a maximum.
        pooled = (torch.cat(maps, dim=-1).relu() * mask).amax(1)
        logits: Tensor = self.output(self.dropout(pooled))
        return logits


class LinearHead(LogitHead):
    """A linear layer on the ``[CLS]`` state, or on the mean state where there is none."""

    def __init__(self, *, width: int, labels: int, multi_label: bool, dropout: float) -> None:
        super().__init__(multi_label=multi_label)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(width, labels)

    def logits(self, states: States) -> Tensor:
        logits: Tensor = self.output(self.dropout(states.whole_text()))
        return logits
