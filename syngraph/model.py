"""Every model is three slots in a row: features, context and head."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from torch import Tensor, nn
from torch.nn.functional import one_hot
from torch_geometric.data import Batch

from syngraph import config
from syngraph.nn.attention import SelfAttention
from syngraph.nn.context import FusedContext
from syngraph.nn.routed_head import RoutedCapsuleHead
from syngraph.nn.states import States
from syngraph.nn.syntax import SyntaxConvolution
from syngraph.tree import Tree


class Features(Protocol):
    """Makes a vector for each word, in two halves so that the vectors can be trained."""

    width: int
    typical_length: float

    def attach(self, trees: Sequence[Tree]) -> Iterator[dict[str, Tensor]]:
        """What never changes about each text, as attributes for its ``Data``."""

    def __call__(self, graphs: Batch) -> States:
        """``(texts, words, width)``, from those attributes."""


class Context(Protocol):
    def __call__(self, states: States, graphs: Batch) -> States:
        """States of the same shape, which have seen their neighbours and their tree."""


class Head(Protocol):
    def __call__(self, states: States) -> Tensor:
        """``(texts, labels)``: a score for each label, from 0 to 1."""

    def loss(self, states: States, targets: Tensor) -> Tensor:
        """A scalar, given ``(texts, labels)`` of 0s and 1s."""


class Network(nn.Module):
    """A batch of graphs in, ``(texts, labels)`` of scores out."""

    def __init__(self, features: Features, context: Context, head: Head, *, labels: int) -> None:
        super().__init__()
        self.features = features
        self.context = context
        self.head = head
        self.labels = labels

    def forward(self, graphs: Batch) -> Tensor:
        return self.head(self._states(graphs))

    def loss(self, graphs: Batch) -> Tensor:
        targets = one_hot(graphs.y, self.labels) if graphs.y.dim() == 1 else graphs.y
        return self.head.loss(self._states(graphs), targets.float())

    def _states(self, graphs: Batch) -> States:
        return self.context(self.features(graphs), graphs)


def build_network(settings: config.Config, features: Features, *, labels: int) -> Network:
    head = RoutedCapsuleHead(
        width=features.width,
        labels=labels,
        input_length=features.typical_length,
        **settings.head.model_dump(exclude={"kind"}),
    )
    return Network(features, _context(settings.context, features.width), head, labels=labels)


def _context(settings: config.FusedContext, width: int) -> Context:
    attention = syntax = None
    if settings.attention:
        attention = SelfAttention(width=width, heads=settings.heads)
    if settings.syntax:
        syntax = SyntaxConvolution(
            width=width, direction=settings.direction, self_loops=settings.self_loops
        )
    return FusedContext(attention=attention, syntax=syntax, positions=settings.positions)
