"""How an explanation is shown: as coloured text, and as attributions on its tree."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol

from syngraph.parsing.truncation import Span, overlapping
from syngraph.utils.formatting import ellipsize, ellipsize_middle, signed
from syngraph.viz.arcs import Underline, arcs
from syngraph.viz.colours import AGAINST, FOR, GREY, tint
from syngraph.viz.drawing import LINE_WIDTH, SMALL, Drawing, Node, caption, mark_targets, stacked
from syngraph.viz.weighted import Arc, Phrase, WeightedWord

# Or a text in which nothing matters would be as colourful as any other.
_MIN_FULL_WEIGHT = 0.1
_NOTABLE = 0.15  # From this share of the strongest weight, a word's weight is written out.


class Explained(Protocol):
    """An ``Explanation``, whose class imports this module to show itself."""

    @property
    def text(self) -> str: ...
    @property
    def label(self) -> object: ...
    @property
    def labels(self) -> Sequence[object]: ...
    @property
    def scores(self) -> Mapping[Any, float]: ...
    @property
    def explained(self) -> object: ...
    @property
    def words(self) -> Sequence[WeightedWord]: ...
    @property
    def phrases(self) -> Sequence[Phrase]: ...
    @property
    def note(self) -> str | None: ...
    @property
    def targets(self) -> Sequence[tuple[str, int | None, int | None]] | None: ...
    @property
    def arcs(self) -> Sequence[Arc]: ...
    @property
    def method(self) -> str: ...
    @property
    def unread(self) -> Sequence[Span]: ...
    def to_dict(self) -> dict[str, object]: ...


class Segment(NamedTuple):
    """A word of the text, or with no ``colour`` what lies between two."""

    text: str
    colour: str | None = None
    weight: float = 0.0
    notable: bool = False
    in_target: bool = False


class ExplanationView:
    """What the terminal, a page and a picture all say of an explanation."""

    def __init__(self, explanation: Explained) -> None:
        self.explanation = explanation
        self.words, self.phrases = explanation.words, explanation.phrases
        self.has_tree = any(word.relation for word in self.words)
        self._full_weight = max([_MIN_FULL_WEIGHT, *(abs(word.weight) for word in self.words)])
        self.targets = explanation.targets or ()
        self._nodes = list(map(self._node, self.words))
        if self.targets:
            spans = [(start or 0, end or 0) for _, start, end in self.targets]
            mask = overlapping([(word.start, word.end) for word in self.words], spans)
            self._nodes = mark_targets(self._nodes, mask)

    def verdict(self) -> str:
        found = self.explanation
        if found.label is None:
            return f"({found.note})"
        targets = " → ".join(text for text, _, _ in self.targets)
        about = f"{ellipsize(targets, 60)}: " * bool(targets)
        return about + ", ".join(map(self._scored, found.labels))

    def path(self) -> list[str]:
        """The words that join two targets in the tree, and theirs, in the order of the text."""
        is_joined = self.has_tree and sum(at is not None for _, at, _ in self.targets) > 1
        return [node.word for node in self._nodes if node.on_path and is_joined]

    def legend(self) -> str:
        """What the colours mean."""
        found = self.explanation
        if found.explained is None:
            return ""
        chosen = found.explained in found.labels
        label = self.name(found.explained) if chosen else self._scored(found.explained)
        return f"Blue speaks for {label}, orange against."

    def target_legend(self) -> str:
        path = " Dark arcs join them." * bool(self.path())
        return f"Targets are never deleted, so they have no weight.{path}" * bool(self.targets)

    def notable(self) -> list[WeightedWord]:
        """The strongest first."""
        return sorted(filter(self._is_notable, self.words), key=lambda word: -abs(word.weight))

    def segments(self) -> Iterator[Segment]:
        """The text with single spaces, and an ellipsis for what the model did not read."""
        text, done = self.explanation.text, 0
        targets = {
            w.start for w, node in zip(self.words, self._nodes, strict=True) if node.in_target
        }
        # The words of a contraction share a span, and so they share a weight.
        for (start, end), (word, *_) in groupby(self.words, lambda word: (word.start, word.end)):
            if (gap := text[done:start]).strip() or (gap and done):
                yield Segment(" … " if gap.strip() else " ")
            colour, notable = self._colour(word), self._is_notable(word)
            yield Segment(text[start:end], colour, word.weight, notable, start in targets)
            done = end
        if text[done:].strip():
            yield Segment(" …")

    def tree(self, width: float = LINE_WIDTH) -> Drawing:
        """Arcs over the coloured words, with a line under each phrase."""
        return arcs(self._nodes, width, [*map(self._underline, self.phrases)])

    def picture(self, width: float = LINE_WIDTH) -> Drawing:
        lines = " Lines mark the strongest phrases." * bool(self.phrases)
        notes = [self.legend() + lines, *filter(None, [self.target_legend()])]
        legend = stacked((caption(note, size=SMALL, colour=GREY) for note in notes), gap=0)
        return stacked([caption(self.verdict(), size=1.15), legend, self.tree(width)], gap=0.3)

    def name(self, label: object) -> str:
        return ellipsize_middle(str(label), 60)

    def _scored(self, label: object) -> str:
        return f"{self.name(label)} ({self.explanation.scores[label]:.2f})"

    def _is_notable(self, word: WeightedWord) -> bool:
        return abs(word.weight) >= _NOTABLE * self._full_weight

    def _colour(self, word: WeightedWord) -> str:
        return tint(FOR if word.weight > 0 else AGAINST, abs(word.weight) / self._full_weight)

    def _node(self, word: WeightedWord) -> Node:
        weight = signed(word.weight)
        below = weight if self._is_notable(word) else ""
        return Node(word.text, word.head, word.relation, self._colour(word), below, hint=weight)

    def _underline(self, phrase: Phrase) -> Underline:
        inside = [at for at, w in enumerate(self.words) if phrase.start <= w.start < phrase.end]
        return Underline(range(inside[0], inside[-1] + 1), FOR if phrase.weight > 0 else AGAINST)
