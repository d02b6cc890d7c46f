"""A prediction with its reasons."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Literal, NamedTuple

from syngraph.data.example import Example, LabelValue
from syngraph.data.targets import Target
from syngraph.parsing.sentences import Span
from syngraph.viz.html import render

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Method = Literal["shapley", "occlusion"]
DEFAULT_METHOD: Method = "shapley"


class WeightedWord(NamedTuple):
    """``head`` is a position among the words, or ``None`` for a root."""

    text: str
    start: int
    end: int
    head: int | None
    relation: str
    weight: float


class Phrase(NamedTuple):
    """A word together with all the words that depend on it."""

    text: str
    start: int
    end: int
    weight: float


class Arc(NamedTuple):
    """An edge of the tree. ``head`` and ``dependent`` are positions among the words."""

    head: int
    dependent: int
    weight: float


@dataclass(frozen=True)
class Explanation:
    """A prediction, with how much each word and a few phrases support one label.

    Weights are in that label's log-odds. With the method ``shapley``, a weight is the words' share
    of the log-odds. With ``occlusion``, it is how much they fall when the words are deleted.

    Attributes:
        labels: The predicted labels, with the top one first. It is empty if the text got no label.
        explained: The label that the weights are about.
        words: The words that the model read. With targets, these may be only some sentences.
        phrases: The phrases that matter most, with the strongest first. They do not overlap.
        targets: The targets, if the model takes any. Each has ``text``, ``start`` and ``end``.
            Their words are never deleted, so their weight is 0.
        arcs: The edges of the tree. A weight is how much the log-odds fall without the edge.
        unread: The ``(start, end)`` of each part of the text that truncation left out.
        stage: In an export with shortcuts, what answered and is explained: the ``student`` or the
            ``model``.
        familiarity: How like the training texts it is, from 0 to 1, if that was measured.
    """

    text: str
    labels: tuple[LabelValue, ...]
    scores: Mapping[LabelValue, float]
    explained: LabelValue | None
    words: tuple[WeightedWord, ...]
    phrases: tuple[Phrase, ...]
    note: str | None = None
    targets: tuple[Target, ...] | None = None
    arcs: tuple[Arc, ...] = ()
    method: Method = DEFAULT_METHOD
    unread: tuple[Span, ...] = ()
    stage: str | None = None
    familiarity: float | None = None

    @property
    def label(self) -> LabelValue | None:
        return self.labels[0] if self.labels else None

    def to_dict(self) -> dict[str, object]:
        """The same keys as a line of ``syngraph explain --json``, except ``row``."""
        unread = [{"start": start, "end": end} for start, end in self.unread]
        return {
            "text": self.text,
            **({} if self.targets is None else {"targets": [x._asdict() for x in self.targets]}),
            "label": self.label,
            "labels": list(self.labels),
            "scores": dict(self.scores),
            **({} if self.familiarity is None else {"familiarity": self.familiarity}),
            **({"stage": self.stage} if self.stage else {}),
            **({"note": self.note} if self.note else {}),
            "explained": self.explained,
            "words": [word._asdict() for word in self.words],
            "phrases": [phrase._asdict() for phrase in self.phrases],
            "arcs": [arc._asdict() for arc in self.arcs],
            "method": self.method,
            **({"unread": unread} if unread else {}),
        }

    def to_html(self) -> str:
        """Self-contained HTML that shows the coloured text, and the weights on its tree."""
        from syngraph.explain.view import ExplanationView

        return render("fragment.html", part="explanation", shown=ExplanationView(self))

    _repr_html_ = to_html

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the weights on the tree."""
        from syngraph.explain.view import ExplanationView
        from syngraph.viz.canvas import plot_drawing

        return plot_drawing(ExplanationView(self).picture, ax)


def unread_spans(example: Example) -> tuple[Span, ...]:
    """The spans that truncation left out of an instance, without the spaces at their ends."""
    first, last = example.extent or (0, len(example.text))
    edges = [first, *chain(*example.parsed.spans), last]
    spans = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        gap = example.text[start:end]
        if example.parsed.cut and gap.strip():
            spans.append((start + len(gap) - len(gap.lstrip()), start + len(gap.rstrip())))
    return tuple(spans)
