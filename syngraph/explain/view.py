"""How an explanation is shown: as coloured text, and as attributions on its tree."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from syngraph.data.example import LabelValue
from syngraph.explain.explanation import Explanation, Phrase, WeightedWord
from syngraph.parsing.segments import overlapping, window_starts
from syngraph.tree import crossings
from syngraph.utils.formatting import ellipsize, ellipsize_middle, plural, signed
from syngraph.viz import key
from syngraph.viz.arcs import Underline, arcs
from syngraph.viz.colours import NO_LABEL, label_colours, tint
from syngraph.viz.column import column
from syngraph.viz.drawing import (
    LINE_WIDTH,
    PHONE_WIDTH,
    Drawing,
    Node,
    caption,
    mark_targets,
    paragraph,
    stacked,
)
from syngraph.viz.emoji import whole_emoji

# Without a minimum, a text in which nothing matters would be as colourful as any other.
_MIN_FULL_WEIGHT, _MIN_FULL_ARC = 0.1, 0.5
_NOTABLE = 0.15  # From this share of the full weight, a weight is written out.
_LONG_TEXT_WORDS, _PASSAGE_WORDS, _PASSAGES_DRAWN = 400, 40, 5


class Segment(NamedTuple):
    """A word that the model read, which has a ``colour``, or else the text between such words.

    Attributes:
        unread: The text that truncation left out here.
    """

    text: str
    colour: str | None = None
    weight: float = 0.0
    notable: bool = False
    in_target: bool = False
    unread: str = ""


class ExplanationView:
    """The content that the terminal, a page and a picture all show for an explanation.

    Anything that supports a label has that label's colour.
    """

    def __init__(self, explanation: Explanation) -> None:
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
        # The words of a long text share its log-odds, so each has a smaller weight.
        least = _MIN_FULL_WEIGHT * min(1, _LONG_TEXT_WORDS / max(1, len(self.words)))
        self.full_weight = max([least, *(abs(word.weight) for word in self.words)])

        by_dependent = {arc.dependent: arc.weight for arc in explanation.arcs}
        self._arcs = [by_dependent.get(whole.top, 0.0) for whole in wholes]
        # Beside strong words, arcs that matter little must look it.
        self._full_arc = max([_MIN_FULL_ARC, self.full_weight / 2, *map(abs, self._arcs)])

    def verdict(self) -> str:
        found = self.explanation
        if found.label is None:
            return f"({found.note})"
        note = f" ({found.note})" if found.note else ""
        if found.stage == "student":
            note += " (answered by the student, a linear model)"
        return self.subject() + ", ".join(map(self._scored, found.labels)) + note

    def subject(self) -> str:
        """What the verdict is about, if not the whole text."""
        targets = " → ".join(text for text, _, _ in self.targets)
        return f"{ellipsize(targets, 60)}: " if targets else ""

    def path(self) -> list[str]:
        """The words that join two targets in the tree, and theirs, in the order of the text."""
        is_joined = self.has_tree and any(node.bold for node in self._nodes)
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
        """A sentence on what the model did not read, or nothing if the text was not truncated."""
        text, places = self.explanation.text, []
        for start, end in self.explanation.unread:
            before = " ".join(text[max(0, start - 30) : start].split()[-3:])
            where = f"after “{ellipsize(before, 60)}”" if before else "at the start"
            places.append(f"{plural(end - start, 'character')} {where}")
        return f"Truncated: the model did not read {', or '.join(places)}." if places else ""

    def about_passages(self) -> str:
        if len(self._drawn) == len(self.words):
            return ""
        return (
            "The text is long, so only the passages that matter most are drawn "
            f"({len(self._drawn):,} of {len(self.words):,} words)."
        )

    def about_arcs(self) -> str:
        if not self.explanation.arcs:
            return ""
        if not any(arc.weight for arc in self.explanation.arcs):
            return "The arcs have no effect: removing any one of them leaves the score the same."
        if not any(node.strength for node in self._nodes):
            most = math.ceil(100 * max(abs(arc.weight) for arc in self.explanation.arcs)) / 100
            return f"No arc matters much: none changes the log-odds by more than {most:.2f}."
        return "An arc's weight is how much the log-odds fall without it."

    def notable(self) -> list[WeightedWord]:
        """The words whose weights are worth showing, with the strongest first."""
        return sorted(filter(self._is_notable, self.words), key=lambda word: -abs(word.weight))

    def segments(self) -> Iterator[Segment]:
        """The whole text with single spaces, and an ellipsis for what truncation left out."""
        text, done = self.explanation.text, 0
        pairs = zip(self.words, self._nodes, strict=True)
        targets = {word.start for word, node in pairs if node.in_target}
        for (start, end), (word, *others) in groupby(self.words, lambda w: (w.start, w.end)):
            # The words of a contraction share a span. By occlusion, each has the weight of all.
            if self.explanation.method == "shapley":
                word = word._replace(weight=word.weight + sum(other.weight for other in others))
            yield from self._between(done, start)
            shown, notable = " ".join(text[start:end].split()), self._is_notable(word)
            yield Segment(shown, self._tint(word), word.weight, notable, start in targets)
            done = end
        yield from self._between(done, len(text))

    def tree(self, width: float = LINE_WIDTH) -> Drawing:
        """Arcs over the coloured words, with a line under each phrase."""
        return self._keyed(arcs(self._drawn_nodes, width, self._underlines), width)

    def narrow_tree(self) -> Drawing:
        return self._keyed(column(self._drawn_nodes, self._underlines), PHONE_WIDTH)

    def picture(self, width: float = LINE_WIDTH) -> Drawing:
        legend = [
            key.swatch(f"{meaning} ({sign})", colour)
            for (colour, meaning), sign in zip(self.key(), "+-", strict=False)
        ]
        if legend:
            legend.append(paragraph(f"darkest at ±{self.full_weight:.2f}", width))
        notes = " ".join(
            filter(None, (self.truncation(), self.about_passages(), self.about_arcs()))
        )
        heading = [caption(self.verdict(), size=1.15), key.key(legend, width)]
        return stacked([*heading, self.tree(width), paragraph(notes, width)], gap=0.3)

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
        spans = [(start or 0, end or 0) for _, start, end in self.targets]
        return mark_targets(nodes, overlapping([(w.start, w.end) for w in self.words], spans))

    @cached_property
    def _drawn(self) -> list[int]:
        """The positions of the words to draw. A long text keeps only its strongest passages."""
        count = len(self.words)
        if count <= _PASSAGES_DRAWN * _PASSAGE_WORDS:
            return list(range(count))
        crossing = crossings([word.head for word in self.words])
        breaks = [at for at, crossed in enumerate(crossing) if not crossed]
        edges = pairwise([*window_starts(count, _PASSAGE_WORDS, [breaks]), count])

        def importance(passage: range) -> tuple[bool, float]:
            return max((self._nodes[at].in_target, abs(self.words[at].weight)) for at in passage)

        ranked = sorted((range(*each) for each in edges), key=importance, reverse=True)
        return sorted(at for passage in ranked[:_PASSAGES_DRAWN] for at in passage)

    @cached_property
    def _drawn_nodes(self) -> list[Node]:
        moved: dict[int | None, int] = {at: new for new, at in enumerate(self._drawn)}
        return [
            replace(self._nodes[at], head=moved.get(self._nodes[at].head)) for at in self._drawn
        ]

    def _between(self, start: int, end: int) -> Iterator[Segment]:
        """The text between two words. It includes any sentences that are far from a target."""
        text = self.explanation.text
        for first, last in self.explanation.unread:
            if start <= first and last <= end:
                yield from self._between(start, first)
                yield Segment("…", unread=text[first:last])
                start = last
        gap = re.sub(r"\s+", " ", text[start:end])
        gap = gap if start else gap.lstrip()
        if gap := gap if end < len(text) else gap.rstrip():
            yield Segment(gap)

    def _node(self, word: WeightedWord, arc: float) -> Node:
        weight = signed(word.weight)
        below = weight if self._is_notable(word) else ""
        node = Node(word.text, word.head, word.relation, self._tint(word), below, hint=weight)
        if (strength := abs(arc) / self._full_arc) < _NOTABLE:
            return node
        return replace(node, weight=arc, strength=strength, edge_colour=self.colour(arc))

    def _keyed(self, tree: Drawing, width: float) -> Drawing:
        entries = key.of_weights(self._drawn_nodes)
        if entries:
            entries.append(key.stroke(f"within ±{_NOTABLE * self._full_arc:.2g}"))
        colours = dict.fromkeys(underline.colour for underline in self._underlines)
        entries += [
            key.swatch(f"phrase {ellipsize(meaning, 32)}", colour, height=0.22)
            for colour, meaning in self.key()
            if colour in colours
        ]
        return stacked([tree, key.key(entries + key.of_targets(self._nodes), width)], gap=0.4)

    def _scored(self, label: LabelValue) -> str:
        return f"{self.name(label)} ({self.explanation.scores[label]:.2f})"

    def _is_notable(self, word: WeightedWord) -> bool:
        return abs(word.weight) >= max(_NOTABLE * self.full_weight, 0.005)  # Or it reads 0.00.

    def _tint(self, word: WeightedWord) -> str:
        return tint(self.colour(word.weight), abs(word.weight) / self.full_weight)

    @cached_property
    def _underlines(self) -> list[Underline]:
        found = []
        for phrase in self.phrases:
            inside = self._inside(phrase)
            if places := range(*(bisect_left(self._drawn, x) for x in (inside.start, inside.stop))):
                found.append(Underline(places, self.colour(phrase.weight)))
        return found

    def _inside(self, phrase: Phrase) -> range:
        found = [
            at for at, w in enumerate(self.words) if w.start < phrase.end and phrase.start < w.end
        ]
        return range(found[0], found[-1] + 1)

    def _with_whole_emoji(self, phrase: Phrase) -> Phrase:
        inside = self._inside(phrase)
        start, end = self.words[inside[0]].start, self.words[inside[-1]].end
        return Phrase(self.explanation.text[start:end], start, end, phrase.weight)
