"""Every model is three slots in a row: features, context and head."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Protocol, Self, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot
from torch_geometric.data import Batch

from syngraph.data.batching import collate
from syngraph.data.featurizer import Graph
from syngraph.data.tokenization import TreeTokenizer
from syngraph.models.prototypes import PrototypeClassifier
from syngraph.tasks.base import EMBEDDING, FAMILIARITY, LOGITS, TAG_LOGITS
from syngraph.utils.cache import CacheMode


@dataclass(frozen=True)
class HiddenStates:
    """What one slot hands to the next: a vector for each position of each text.

    Attributes:
        x: ``(texts, positions, width)``. At padding it is finite, but means nothing.
        mask: ``(texts, positions)``, false at padding.
        cpu_mask: Shapes come from this copy, so that a step never waits for a GPU.
        cls: ``(texts, width)``, where the features have a state for the whole text.
        unmarked: Where rows have targets, the features without their positions, for a head's use.
        summary: ``(texts, width)``, an encoder's last layer, pooled. No context changes it.
    """

    x: Tensor
    mask: Tensor
    cpu_mask: Tensor
    cls: Tensor | None = None
    unmarked: Tensor | None = None
    summary: Tensor | None = None

    @classmethod
    def pad(cls, rows: Tensor, counts: Tensor) -> Self:
        """From PyG's layout, in which each text's ``counts`` rows follow the last text's."""
        # At least one position, so that a batch of texts without words still has a shape.
        longest = cast(int, counts.max().clamp(min=1))  # int() would fix it in an exported graph.
        mask = torch.arange(longest) < counts[:, None]
        x = rows.new_zeros(mask.numel(), *rows.shape[1:])
        x.index_copy_(0, _row_index(mask, rows.device), rows)
        return cls(x.view(*mask.shape, *rows.shape[1:]), to_device(mask, rows.device), mask)

    def with_x(self, x: Tensor, cls: Tensor | None = None) -> Self:
        """Other vectors for the same positions. An earlier ``cls`` would bypass them, and goes."""
        return replace(self, x=x, cls=cls)

    def with_extra_features(self, graphs: Batch) -> Self:
        """Joined with any ``x`` that a transform has made, such as each word's degree."""
        if graphs.x is None:
            return self
        extra = self.pad(graphs.x.view(len(graphs.x), -1), graphs.word_count).x
        return self.with_x(torch.cat([self.x, extra.to(self.x.dtype)], dim=-1))

    def row_index(self) -> Tensor:
        """Where each row of PyG's layout lies in ``x.flatten(0, 1)``."""
        return _row_index(self.cpu_mask, self.x.device)

    def pooled(self) -> Tensor:
        """``(texts, width)``: ``cls``, or else the mean over positions."""
        if self.cls is not None:
            return self.cls
        mask = self.mask[..., None]
        return (self.x * mask).sum(1) / mask.sum(1).clamp(min=1)


class Features(Protocol):
    """Makes a vector of about this ``length`` for each word or token."""

    width: int
    length: float
    vocabulary_size: int

    @property
    def tokenizer(self) -> TreeTokenizer: ...

    @property
    def token_vectors(self) -> Tensor:
        """``(vocabulary, any width)``: a vector for each token id, without any context."""

    def __call__(self, graphs: Batch) -> HiddenStates: ...

    def with_cached_states(self, graphs: Sequence[Graph], cache: CacheMode) -> Sequence[Graph]:
        """With whatever can be computed once, and not in every epoch."""

    def with_states(self, graphs: Sequence[Graph]) -> Sequence[Graph]:
        """Likewise for a few graphs that will pass through the network again, with no cache."""

    def lr_factors(self) -> dict[nn.Parameter, float]:
        """The share of the learning rate for each parameter that takes less than all."""

    def fingerprint(self) -> str:
        """A hash of what they are before training."""

    def save(self, folder: Path) -> None:
        """Write all but the weights that the network stores."""


class Context(Protocol):
    def update(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        """States of the same positions, which have seen their neighbours or their tree."""


class Head(Protocol):
    def logits(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        """``(texts, labels)``"""

    def loss(self, hidden: HiddenStates, graphs: Batch, targets: Tensor) -> Tensor:
        """``(texts,)``, given ``(texts, labels)`` of 0s and 1s."""


class PositionFeatures(Protocol):
    def __call__(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        """The features, with where each word lies from the targets."""


class Tagger(Protocol):
    def __call__(self, features: HiddenStates) -> Tensor:
        """``(texts, words, 3)``: the logits of the BIO tags that mark targets."""

    def loss(self, features: HiddenStates, graphs: Batch) -> Tensor:
        """``(texts,)``"""


class BaseNetwork(nn.Module, ABC):
    """What the trainer, the back end and the exporter need of any network."""

    def __init__(self, features: Features, context: Context) -> None:
        super().__init__()
        self.features = features
        self.context = context

    @property
    @abstractmethod
    def output_names(self) -> list[str]:
        """Those that an export has."""

    @abstractmethod
    def outputs(self, graphs: Batch, names: Sequence[str]) -> dict[str, Tensor]:
        """Each has a row for each text, and the features are computed once for all."""

    @abstractmethod
    def loss(self, graphs: Batch) -> Tensor:
        """``(texts,)``"""

    def lr_factors(self) -> dict[nn.Parameter, float]:
        """The features', and the context's if it has any."""
        return self.features.lr_factors() | getattr(self.context, "lr_factors", dict)()

    def trainable_state(self) -> dict[str, Tensor]:
        """All that training can change, which leaves out frozen features."""
        return {
            name: tensor.detach()
            for name, tensor in self.state_dict(keep_vars=True).items()
            if tensor.requires_grad or not name.startswith("features.")
        }


class Network(BaseNetwork):
    """A classifier: a batch of graphs in, ``(texts, labels)`` of logits out.

    Where rows have targets, ``marks`` adds position features, and ``finder`` may tag spans.
    Stored weights have these two names.
    """

    def __init__(
        self,
        features: Features,
        context: Context,
        head: Head,
        labels: int,
        embedding_width: int,
        marks: PositionFeatures | None = None,
        finder: Tagger | None = None,
    ) -> None:
        super().__init__(features, context)
        self.head = head
        self.marks = marks
        self.finder = finder
        self.labels = labels
        self.embedding_width = embedding_width

    def forward(self, graphs: Batch) -> Tensor:
        return self.head.logits(self.hidden_states(graphs), graphs)

    def loss(self, graphs: Batch) -> Tensor:
        targets = one_hot(graphs.y, self.labels) if graphs.y.dim() == 1 else graphs.y
        features = self.features(graphs)
        loss = self.head.loss(self._in_context(features, graphs), graphs, targets.float())
        if self.finder is not None:
            loss = graphs.has_label * loss + self.finder.loss(features, graphs)
        return loss

    def hidden_states(self, graphs: Batch) -> HiddenStates:
        return self._in_context(self.features(graphs), graphs)

    def outputs(self, graphs: Batch, names: Sequence[str]) -> dict[str, Tensor]:
        features, found = self.features(graphs), {}
        if LOGITS in names:
            found[LOGITS] = self.head.logits(self._in_context(features, graphs), graphs)
        if FAMILIARITY in names and self.prototypes is not None and features.summary is not None:
            found[FAMILIARITY] = self.prototypes.familiarity(features.summary)
        if TAG_LOGITS in names and self.finder is not None:
            found[TAG_LOGITS] = self.finder(features)
        if EMBEDDING in names:
            found[EMBEDDING] = self._embedding(features, graphs)
        return found

    @property
    def output_names(self) -> list[str]:
        return [LOGITS, *compress((FAMILIARITY, TAG_LOGITS), (self.prototypes, self.finder))]

    @property
    def prototypes(self) -> PrototypeClassifier | None:
        """The few-shot classifier that the head adds to, if there is one."""
        return getattr(self.head, "prototypes", None)

    def context_input(self, features: HiddenStates, graphs: Batch) -> HiddenStates:
        hidden = features.with_extra_features(graphs)
        return hidden if self.marks is None else self.marks(hidden, graphs)

    def _in_context(self, features: HiddenStates, graphs: Batch) -> HiddenStates:
        return self.context.update(self.context_input(features, graphs), graphs)

    def _embedding(self, features: HiddenStates, graphs: Batch) -> Tensor:
        """An encoder's own vector for each text, or else the mean of what the head reads.

        What training adds to an encoder's states suits its labels, and clusters far worse. With
        targets, their mean features follow, so that the rows of one text differ.
        """
        text = features.summary
        text = self._in_context(features, graphs).pooled() if text is None else text
        if self.marks is None:
            return text
        return torch.cat([normalize(text), normalize(target_means(features.x, graphs))], dim=1)


def target_means(x: Tensor, graphs: Batch) -> Tensor:
    """``(texts, targets * width)``: each target's mean of ``x``, side by side."""
    mask = HiddenStates.pad(graphs.target_mask, graphs.word_count).x.to(x.dtype)
    return ((mask / mask.sum(1, keepdim=True).clamp(min=1)).mT @ x).flatten(1)


def to_batch(graphs: Sequence[Graph], device: torch.device) -> Batch:
    """As a PyG batch. The counts decide shapes, and so stay on the CPU."""
    tensors = {name: torch.from_numpy(array) for name, array in collate(graphs).items()}
    moved = {k: v if k.endswith("_count") else to_device(v, device) for k, v in tensors.items()}
    return Batch(**moved)


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """From pinned memory, a GPU gets it while it still works on the last batch."""
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _row_index(mask: Tensor, device: torch.device) -> Tensor:
    return to_device(mask.flatten().nonzero().squeeze(1), device)
