"""The head slot: from a text's hidden states to a logit for each label, and a loss."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cosine_similarity,
    cross_entropy,
    embedding,
)
from torch_geometric.data import Batch

from syngraph.config import ClassCapsuleConfig, CnnConfig, LinearConfig, RoutedConfig
from syngraph.models.network import HiddenStates
from syngraph.models.prototypes import PrototypeClassifier
from syngraph.nn import ClassCapsules, RoutedCapsules, margin_loss
from syngraph.nn.losses import hinge_loss
from syngraph.nn.windows import ngram_conv

# Stored models rely on both.
_MAX_LEXICON_WEIGHTS = 1 << 23
_LEXICON_GAIN = 4.0  # A token is in few batches, so at the others' rate it would hardly move.


class ClassCapsuleHead(ClassCapsules):
    """With cross-entropy, or the hinge loss ``J + U`` of Wang et al. 2018.

    ``J`` asks that the true label's capsule alone be active, and ``U`` that its reconstruction
    ``r_i = p_i v_i`` alone resemble the whole text's state ``v_s``::

        J = max(0, 1 + sum_i y_i p_i)    U = max(0, 1 + sum_i y_i v_s . r_i)

    As printed, ``y_i`` is -1 for the true label and 1 for the others. With many labels the
    others outweigh it, and every capsule stays inactive. So ``"hinge"`` shares one unit of
    weight among them, and bounds ``v_s . r_i`` as ``p_i cos(v_s, v_i)``.

    Both are linear in ``p``, so on skewed labels they first drive every text to the commonest,
    until the sigmoids saturate and pass no gradient back. ``logit_penalty`` keeps them from that.

    With ``prototypes``, the capsules add to their logits. The prototypes overfit their own
    rows, so a training row brings its out-of-fold ``prototype_logit``.
    """

    def __init__(
        self,
        config: ClassCapsuleConfig,
        width: int,
        labels: int,
        multi_label: bool,
        vocabulary: int,
        prototypes: PrototypeClassifier | None = None,
    ) -> None:
        super().__init__(width, labels, config.dropout, zero_init=config.loss == "cross-entropy")
        self.config = config
        self.multi_label = multi_label
        self.prototypes = prototypes
        self.lexicon = Lexicon(vocabulary, labels) if config.lexicon else None
        if config.lexicon:  # Checkpoints number the parameters, with the lexicon's first.
            self._modules = {"lexicon": self.lexicon} | self._modules

    def logits(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        return self._logits(self._capsules(hidden.x, hidden.mask), hidden, graphs)

    def loss(self, hidden: HiddenStates, graphs: Batch, targets: Tensor) -> Tensor:
        v = self._capsules(hidden.x, hidden.mask)
        logits, smoothing = self._logits(v, hidden, graphs), self.config.smoothing
        if self.config.loss == "cross-entropy":
            return smoothed_cross_entropy(logits, targets, smoothing, self.multi_label)
        p, v_s = logits.sigmoid(), hidden.pooled()[:, None]
        if self.config.loss == "hinge":
            wrong_weight, similarity = 1 / (self.num_classes - 1), cosine_similarity(v_s, v, dim=-1)
        else:
            wrong_weight, similarity = 1.0, (v_s * v).sum(-1)
        j, u = (hinge_loss(a, targets, wrong_weight=wrong_weight) for a in (p, p * similarity))
        return j + u + self.config.logit_penalty * logits.square().mean(-1)

    def _logits(self, capsules: Tensor, hidden: HiddenStates, graphs: Batch) -> Tensor:
        logits = self._classify(capsules)
        if "prototype_logit" in graphs:
            logits = logits + graphs.prototype_logit
        elif self.prototypes is not None:
            assert hidden.summary is not None
            logits = logits + self.prototypes.logits(hidden.summary)
        return logits if self.lexicon is None else logits + self.lexicon(graphs)


class Lexicon(nn.Module):
    """A weight for each token and label, summed over a text's ``n`` tokens and divided by ``√n``.

    A frozen encoder blurs the rare words that give a label away, and this keeps them apart.
    With so many labels that the table would outgrow the rest of a model, tokens share rows.
    """

    def __init__(self, vocabulary: int, labels: int) -> None:
        super().__init__()
        rows = min(vocabulary, _MAX_LEXICON_WEIGHTS // labels)
        self.weight = nn.Parameter(torch.zeros(rows, labels))

    def forward(self, graphs: Batch) -> Tensor:
        rows = embedding(graphs.token_id % len(self.weight), self.weight)
        padded = HiddenStates.pad(rows, graphs.token_count)
        counts = padded.mask.sum(1, keepdim=True).clamp(min=1)
        return _LEXICON_GAIN * padded.x.sum(1) * counts.float().rsqrt()


class RoutedCapsuleHead(RoutedCapsules):
    """With the margin loss. A label's raw score is the length of its capsule."""

    def __init__(self, config: RoutedConfig, width: int, labels: int, *, input_norm: float) -> None:
        sizes = config.model_dump(exclude={"kind", "absent_weight", "capsule_width", "rounds"})
        sizes.update(capsule_channels=config.capsule_width, iterations=config.rounds)
        super().__init__(width, labels, input_norm=input_norm, **sizes)
        self.absent_weight = config.absent_weight

    def logits(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        return torch.logit(self(hidden.x, mask=hidden.mask), eps=1e-7)

    def loss(self, hidden: HiddenStates, graphs: Batch, targets: Tensor) -> Tensor:
        return margin_loss(self(hidden.x, mask=hidden.mask), targets, self.absent_weight, "none")


class CrossEntropyHead(nn.Module):
    """The base of the heads without capsules."""

    def __init__(self, *, multi_label: bool) -> None:
        super().__init__()
        self.multi_label = multi_label

    def logits(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        logits: Tensor = self(hidden)
        return logits

    def loss(self, hidden: HiddenStates, graphs: Batch, targets: Tensor) -> Tensor:
        return _cross_entropy(self.logits(hidden, graphs), targets, self.multi_label)


class CnnHead(CrossEntropyHead):
    """Kim 2014: convolutions of several widths, the maximum over positions, a linear layer."""

    def __init__(self, config: CnnConfig, width: int, labels: int, *, multi_label: bool) -> None:
        super().__init__(multi_label=multi_label)
        maps = config.feature_maps
        self.convolutions = nn.ModuleList(nn.Linear(size * width, maps) for size in config.ngrams)
        self.dropout = nn.Dropout(config.dropout)
        self.output = nn.Linear(len(config.ngrams) * maps, labels)

    def forward(self, hidden: HiddenStates) -> Tensor:
        maps = [ngram_conv(hidden.x, hidden.mask, cast(nn.Linear, c)) for c in self.convolutions]
        # After ReLU nothing is below zero, so zeroed padding never raises a maximum.
        pooled = (torch.cat(maps, dim=-1).relu() * hidden.mask[..., None]).amax(1)
        logits: Tensor = self.output(self.dropout(pooled))
        return logits


class LinearHead(CrossEntropyHead):
    """A linear layer on the ``[CLS]`` state, or on the mean state where there is none."""

    def __init__(self, config: LinearConfig, width: int, labels: int, *, multi_label: bool) -> None:
        super().__init__(multi_label=multi_label)
        self.dropout = nn.Dropout(config.dropout)
        self.output = nn.Linear(width, labels)

    def forward(self, hidden: HiddenStates) -> Tensor:
        logits: Tensor = self.output(self.dropout(hidden.pooled()))
        return logits


def smoothed_cross_entropy(
    logits: Tensor, targets: Tensor, smoothing: float, multi_label: bool
) -> Tensor:
    smoothed = (1 - smoothing) * targets + smoothing / logits.size(1)
    return _cross_entropy(logits, smoothed, multi_label)


def _cross_entropy(logits: Tensor, targets: Tensor, multi_label: bool) -> Tensor:
    """``(texts,)``: binary for each label and summed, or else over a softmax."""
    if multi_label:
        return binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(-1)
    return cross_entropy(logits, targets, reduction="none")
