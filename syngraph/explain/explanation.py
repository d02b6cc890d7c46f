"""A prediction with its reasons."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Literal

from syngraph.data.example import Example, LabelValue
from syngraph.data.targets import Target
from syngraph.explain.view import ExplanationView
from syngraph.explain.weighted import Arc, Phrase, WeightedWord
from syngraph.parsing.sentences import Span
from syngraph.viz.html import render

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Method = Literal["shapley", "occlusion"]
DEFAULT_METHOD: Method = "shapley"


@dataclass(frozen=True)
class Explanation:
    """A prediction, and how far each word and a few phrases speak for one label.

    A weight is in that label's log-odds. By the ``method`` ``shapley`` it is the words' share of
    them, and by ``occlusion`` how much they fall when the words are deleted.

    Attributes:
        labels: Those that were chosen, the top one first. A blank text or an abstention has none.
        explained: The label that the weights are about.
        phrases: The strongest first. They do not overlap.
        targets: Each with ``text``, ``start`` and ``end``, if the model takes targets. Their words
            are never deleted, and so weigh 0.
        arcs: Each edge of the tree, with how much the log-odds fall without it.
        unread: The ``(start, end)`` of each stretch of the text that truncation left out.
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

    @property
    def label(self) -> LabelValue | None:
        return self.labels[0] if self.labels else None

    def to_dict(self) -> dict[str, object]:
        """A line of ``syngraph explain --json``, but for its ``row``."""
        unread = [{"start": start, "end": end} for start, end in self.unread]
        return {
            "text": self.text,
            **({} if self.targets is None else {"targets": [x._asdict() for x in self.targets]}),
            "label": self.label,
            "labels": list(self.labels),
            "scores": dict(self.scores),
            **({"note": self.note} if self.note else {}),
            "explained": self.explained,
            "words": [word._asdict() for word in self.words],
            "phrases": [phrase._asdict() for phrase in self.phrases],
            "arcs": [arc._asdict() for arc in self.arcs],
            "method": self.method,
            **({"unread": unread} if unread else {}),
        }

    def to_html(self) -> str:
        """A fragment that needs no other file: the coloured text, and the weights on its tree."""
        return render("fragment.html", view=ExplanationView(self))

    _repr_html_ = to_html

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the weights on the tree."""
        from syngraph.viz.canvas import plot_drawing

        return plot_drawing(ExplanationView(self).picture, ax)


def unread_spans(example: Example) -> tuple[Span, ...]:
    """What lies between the words of a truncated text, without the spaces at its ends."""
    first, last = example.extent or (0, len(example.text))
    edges = [first, *chain(*example.parsed.spans), last]
    spans = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        gap = example.text[start:end]
        if example.parsed.cut and gap.strip():
            spans.append((start + len(gap) - len(gap.lstrip()), start + len(gap.rstrip())))
    return tuple(spans)
