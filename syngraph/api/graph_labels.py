"""The labels of a dataset's graphs: those of a text, of each word, or of spans and their links."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from syngraph.data.example import Example
from syngraph.data.python_labels import IGNORED, label_names
from syngraph.parsing.segments import overlapping_ranges
from syngraph.tasks.label_space import LabelSpace
from syngraph.tree import Tree


@dataclass
class TextLabels:
    """``values`` are the labels as the user gave them, in the order of their ids."""

    values: list[Any]
    multi_label: bool = False

    def __post_init__(self) -> None:
        self.names = list(label_names([tuple(self.values)]).values())

    def y(self, example: Example) -> Tensor | None:
        if not (example.labels or self.multi_label):
            return None
        space = LabelSpace(self.names, not self.multi_label, self.multi_label)
        return torch.from_numpy(space.encode(example.labels))

    def finish(self, data: Data, example: Example, word_ids: Tensor) -> None:
        """After any transform. ``word_ids`` has each node's word from 1, or 0 for an added one."""
        # On a short text, PyG takes y for an attribute of nodes or edges.
        if isinstance(data.y, Tensor) and data.y.shape[:1] not in ((), (1,)):
            data.y = data.y if (y := self.y(example)) is None else y


class WordLabels(TextLabels):
    """An example has a span for each word. Its label is empty if the word has none."""

    def y(self, example: Example) -> Tensor | None:
        if example.spans is None:
            return None
        ids = {name: at for at, name in enumerate(self.names)}
        return torch.tensor([ids.get(span.label, IGNORED) for span in example.spans])

    def finish(self, data: Data, example: Example, word_ids: Tensor) -> None:
        if isinstance(data.y, Tensor) and data.y.shape == word_ids.shape:
            data.y = data.y.masked_fill(word_ids == 0, IGNORED)


@dataclass
class SpanLabels(WordLabels):
    """A word's label is its BIO tag."""

    span_labels: list[str] = field(default_factory=list)
    edge_labels: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, *splits: Iterable[Example], earlier: TextLabels | None = None) -> Self:
        """Labels that only a later split has come last."""
        spans, edges = (list(getattr(earlier, x, ())) for x in ("span_labels", "edge_labels"))
        for rows in map(list, splits):
            spans += sorted({x.label for row in rows for x in row.spans or ()} - set(spans))
            edges += sorted({x.label for row in rows for x in row.relations} - set(edges))
        tags = ["O", *(f"{prefix}-{label}" for label in spans for prefix in "BI")]
        return cls(tags, span_labels=spans, edge_labels=edges)

    def y(self, example: Example) -> Tensor:
        y = torch.zeros(len(example.parsed), dtype=torch.long)
        spans = zip(_words(example), example.spans or (), strict=True)
        # Of spans that overlap, the longest stands.
        for words, span in sorted(spans, key=lambda pair: -len(pair[0])):
            if words and not y[words].any():
                begin = 1 + 2 * self.span_labels.index(span.label)
                y[words], y[words[0]] = begin + 1, begin
        return y

    def finish(self, data: Data, example: Example, word_ids: Tensor) -> None:
        """The spans come only now, since a transform would not renumber their nodes."""
        super().finish(data, example, word_ids)
        nodes = {word - 1: node for node, word in enumerate(word_ids.tolist())}
        spans = {}
        for at, (words, span) in enumerate(zip(_words(example), example.spans or (), strict=True)):
            if words and all(word in nodes for word in words):
                marked = words[0], words[-1], _root(example.parsed, words)
                spans[at] = *(nodes[word] for word in marked), self.span_labels.index(span.label)
        links = [
            (spans[head][2], spans[tail][2], self.edge_labels.index(label))
            for head, tail, label in example.relations
            if head in spans and tail in spans
        ]
        columns = torch.tensor(list(spans.values()), dtype=torch.long).view(-1, 4).T.contiguous()
        data.span_index, data.span_root_index, data.span_label = columns[:2], *columns[2:]
        columns = torch.tensor(links, dtype=torch.long).view(-1, 3).T.contiguous()
        data.edge_label_index, data.edge_label = columns[:2], columns[2]


def _words(example: Example) -> list[range]:
    """Those that each span touches."""
    spans = [span[:2] for span in example.spans or ()]
    return list(
        map(range, *map(np.ndarray.tolist, overlapping_ranges(spans, example.parsed.spans)))
    )


def _root(tree: Tree, words: Sequence[int]) -> int:
    """The last word whose head lies outside them, as in ``SpanEncoder``."""
    return max(word for word in words if tree.heads[word] not in words)
