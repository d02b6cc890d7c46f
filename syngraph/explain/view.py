"""How an explanation is shown: as coloured text, and as attributions on its tree."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, Protocol

from syngraph.explain.weighted import Arc, Phrase, WeightedWord
from syngraph.parsing.segments import overlapping
from syngraph.parsing.sentences import Span
from syngraph.utils.formatting import ellipsize, ellipsize_middle, plural, signed
from syngraph.viz import key
from syngraph.viz.arcs import Underline, arcs
from syngraph.viz.colours import NO_LABEL, label_colours, tint
from syngraph.viz.column import column
from syngraph.viz.drawing import (
    LINE_WIDTH,
    Drawing,
    Node,
    caption,
    mark_targets,
    paragraph,
    stacked,
)
from syngraph.viz.emoji import whole_emoji

# Or a text in which nothing matters would be as colourful as any other.
_MIN_FULL_WEIGHT, _MIN_FULL_ARC = 0.1, 0.5
_NOTABLE = 0.15  # From this share of the full weight, a weight is written out.
_NARROW = 23.0  # The ems across a phone.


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
    """A word of the text, or with no ``colour`` what lies between two, which may be ``unread``."""

    text: str
    colour: str | None = None
    weight: float = 0.0
    notable: bool = False
    in_target: bool = False
    unread: str = ""


class ExplanationView:
    """What the terminal, a page and a picture all say of an explanation.

    Whatever speaks for a label has that label's colour.
    """

    def __init__(self, explanation: Explained) -> None:
        self.explanation = explanation
        self.targets = explanation.targets or ()
        self.colour_of = label_colours(explanation.scores)

        given = explanation.words
        wholes = whole_emoji([word.text for word in given], [word.head for word in given])
        self.words = [
            WeightedWord(
                text,
                given[pieces[0]].start,
                given[pieces[-1]].end,
                head,
                given[top].relation,
                sum(given[at].weight for at in pieces),
            )
            for text, pieces, top, head in wholes
        ]
        self.phrases = list(map(self._with_whole_emoji, explanation.phrases))
        self.has_tree = any(word.relation for word in self.words)
        self.full_weight = max([_MIN_FULL_WEIGHT, *(abs(word.weight) for word in self.words)])

        by_dependent = {arc.dependent: arc.weight for arc in explanation.arcs}
        self._arcs = [by_dependent.get(whole.top, 0.0) for whole in wholes]
        # Beside strong words, arcs that matter little must look it.
        self._full_arc = max([_MIN_FULL_ARC, self.full_weight / 2, *map(abs, self._arcs)])

    def verdict(self) -> str:
        found = self.explanation
        if found.label is None:
            return f"({found.note})"
        note = f" ({found.note})" * bool(found.note)
        return self.subject() + ", ".join(map(self._scored, found.labels)) + note

    def subject(self) -> str:
        """What the verdict is about, if not the whole text."""
        targets = " → ".join(text for text, _, _ in self.targets)
        return f"{ellipsize(targets, 60)}: " * bool(targets)

    def path(self) -> list[str]:
        """The words that join two targets in the tree, and theirs, in the order of the text."""
        is_joined = self.has_tree and sum(at is not None for _, at, _ in self.targets) > 1
        return [node.word for node in self._nodes if node.on_path] if is_joined else []

    def key(self) -> list[tuple[str, str]]:
        """The colour of positive weights and that of negative ones, each with what it means."""
        found = self.explanation
        if found.explained is None:
            return []
        chosen = found.explained in found.labels
        label = self.name(found.explained) if chosen else self._scored(found.explained)
        against = "against it" if self._rival is None else f"for {self.name(self._rival)}"
        return [(self.colour(1), f"for {label}"), (self.colour(-1), against)]

    def colour(self, weight: float) -> str:
        label = self.explanation.explained if weight > 0 else self._rival
        return NO_LABEL if label is None else self.colour_of[str(label)]

    def truncation(self) -> str:
        """What the model did not read, and where. Empty if it read all."""
        text, places = self.explanation.text, []
        for start, end in self.explanation.unread:
            before = " ".join(text[max(0, start - 30) : start].split()[-3:])
            where = f"after “{ellipsize(before, 60)}”" if before else "at the start"
            places.append(f"{plural(end - start, 'character')} {where}")
        return f"Truncated: the model did not read {', or '.join(places)}." * bool(places)

    def about_arcs(self) -> str:
        if not self.explanation.arcs:
            return ""
        if not any(arc.weight for arc in self.explanation.arcs):
            return "The arcs play no part: without any one of them, the score is the same."
        if not any(node.strength for node in self._nodes):
            most = math.ceil(100 * max(abs(arc.weight) for arc in self.explanation.arcs)) / 100
            return f"No arc matters much: none moves the log-odds by more than {most:.2f}."
        return "An arc's weight is how far the log-odds fall without it."

    def notable(self) -> list[WeightedWord]:
        """The strongest first."""
        return sorted(filter(self._is_notable, self.words), key=lambda word: -abs(word.weight))

    def segments(self) -> Iterator[Segment]:
        """The text with single spaces, and an ellipsis for what the model did not read."""
        text, done = self.explanation.text, 0
        pairs = zip(self.words, self._nodes, strict=True) if self.targets else ()
        targets = {word.start for word, node in pairs if node.in_target}
        for (start, end), (word, *others) in groupby(self.words, lambda w: (w.start, w.end)):
            # The words of a contraction share a span. By occlusion, each has the weight of all.
            if self.explanation.method == "shapley":
                word = word._replace(weight=word.weight + sum(other.weight for other in others))
            if (gap := text[done:start]).strip():
                yield Segment(" … ", unread=gap)
            elif gap and done:
                yield Segment(" ")
            shown, notable = " ".join(text[start:end].split()), self._is_notable(word)
            yield Segment(shown, self._tint(word), word.weight, notable, start in targets)
            done = end
        if text[done:].strip():
            yield Segment(" …", unread=text[done:])

    def tree(self, width: float = LINE_WIDTH) -> Drawing:
        """Arcs over the coloured words, with a line under each phrase."""
        return self._keyed(arcs(self._nodes, width, self._underlines()), width)

    def narrow_tree(self) -> Drawing:
        return self._keyed(column(self._nodes, self._underlines()), _NARROW)

    def picture(self, width: float = LINE_WIDTH) -> Drawing:
        colours = [
            key.swatch(f"{meaning} ({sign})", colour)
            for (colour, meaning), sign in zip(self.key(), "+-", strict=False)
        ]
        scale = [paragraph(f"deepest at ±{self.full_weight:.2f}", width)] * bool(colours)
        notes = paragraph(f"{self.truncation()} {self.about_arcs()}".strip(), width)
        heading = [caption(self.verdict(), size=1.15), key.key(colours + scale, width)]
        return stacked([*heading, self.tree(width), notes], gap=0.3)

    def name(self, label: object) -> str:
        return ellipsize_middle(str(label), 60)

    @cached_property
    def _rival(self) -> object:
        """The label that gains all that the explained one loses, if there is one."""
        scores = self.explanation.scores
        if len(scores) == 2 and math.isclose(sum(scores.values()), 1, abs_tol=1e-6):
            return next(label for label in scores if label != self.explanation.explained)
        return None

    @cached_property
    def _nodes(self) -> list[Node]:
        nodes = list(map(self._node, self.words, self._arcs))
        if not self.targets:
            return nodes
        spans = [(start or 0, end or 0) for _, start, end in self.targets]
        return mark_targets(nodes, overlapping([(w.start, w.end) for w in self.words], spans))

    def _node(self, word: WeightedWord, arc: float) -> Node:
        weight = signed(word.weight)
        below = weight if self._is_notable(word) else ""
        node = Node(word.text, word.head, word.relation, self._tint(word), below, hint=weight)
        if (strength := abs(arc) / self._full_arc) < _NOTABLE:
            return node
        return replace(node, weight=arc, strength=strength, edge_colour=self.colour(arc))

    def _keyed(self, tree: Drawing, width: float) -> Drawing:
        entries = key.of_weights(self._nodes)
        if entries:
            entries.append(key.stroke(f"within ±{_NOTABLE * self._full_arc:.2g}"))
        colours = dict.fromkeys(underline.colour for underline in self._underlines())
        entries += [
            key.swatch(f"phrase {ellipsize(meaning, 32)}", colour, height=0.22)
            for colour, meaning in self.key()
            if colour in colours
        ]
        return stacked([tree, key.key(entries + key.of_targets(self._nodes), width)], gap=0.4)

    def _scored(self, label: object) -> str:
        return f"{self.name(label)} ({self.explanation.scores[label]:.2f})"

    def _is_notable(self, word: WeightedWord) -> bool:
        return abs(word.weight) >= _NOTABLE * self.full_weight

    def _tint(self, word: WeightedWord) -> str:
        return tint(self.colour(word.weight), abs(word.weight) / self.full_weight)

    def _underlines(self) -> list[Underline]:
        return [Underline(self._inside(x), self.colour(x.weight)) for x in self.phrases]

    def _inside(self, phrase: Phrase) -> range:
        found = [
            at for at, w in enumerate(self.words) if w.start < phrase.end and phrase.start < w.end
        ]
        return range(found[0], found[-1] + 1)

    def _with_whole_emoji(self, phrase: Phrase) -> Phrase:
        inside = self._inside(phrase)
        start, end = self.words[inside[0]].start, self.words[inside[-1]].end
        return Phrase(self.explanation.text[start:end], start, end, phrase.weight)
