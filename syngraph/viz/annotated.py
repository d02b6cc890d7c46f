"""A text with its spans highlighted and labelled, and its relations as arcs."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from syngraph.parsing.sentences import sentences
from syngraph.utils.formatting import ellipsize, ellipsize_middle, plural
from syngraph.viz.colours import label_colours
from syngraph.viz.drawing import LINE_WIDTH, Drawing, levels, paragraph, stacked
from syngraph.viz.html import render
from syngraph.viz.relation_arcs import Link, relation_arcs
from syngraph.viz.text_lines import Highlight, Piece

Status = Literal["missed", "spurious", "mislabelled"]

_MOST_CHARACTERS, _MOST_SPANS, _MOST_ARCS = 50_000, 2_000, 30


class ShownSpan(NamedTuple):
    """``expected`` is the right label of a ``mislabelled`` span."""

    start: int
    end: int
    label: str
    status: Status | None = None
    expected: str | None = None
    score: float | None = None


class ShownRelation(NamedTuple):
    """``head`` and ``tail`` are positions in the spans. The rest is as in a span."""

    head: int
    tail: int
    label: str
    status: Status | None = None
    expected: str | None = None
    score: float | None = None


class Passage(NamedTuple):
    """A sentence that has relations, or else a run of sentences that have none."""

    pieces: list[Piece]
    links: list[Link]
    description: str

    def drawing(self, width: float) -> Drawing:
        return relation_arcs(self.pieces, self.links, width)


@dataclass(frozen=True)
class AnnotatedText:
    """A page shows it with the macro ``annotated`` of ``parts.html``.

    Spans may be in any order, and may nest, cross or coincide. A span or a relation with a
    ``status`` is drawn as a mistake, and its label says which: ``place (missed)``,
    ``place (spurious)`` or ``place (should be company)``. A very long text is shown only in part,
    and ``notes`` says so.

    Attributes:
        span_labels: All of a model's span labels, so that each has one colour in every text.
        note: Shown under the text.
    """

    text: str
    spans: Sequence[ShownSpan] = ()
    relations: Sequence[ShownRelation] = ()
    span_labels: Sequence[str] = ()
    note: str | None = None

    def to_html(self) -> str:
        return render("fragment.html", part="annotated", shown=self)

    def picture(self, width: float = LINE_WIDTH) -> Drawing:
        drawn = [passage.drawing(width) for passage in self.passages]
        return stacked([*drawn, *(paragraph(note, width) for note in self.notes)], gap=0.8)

    @cached_property
    def passages(self) -> list[Passage]:
        starts = self._starts
        spans, relations = defaultdict(list), defaultdict(list)
        for at, span in enumerate(self.spans):
            spans[bisect_right(starts, span.start) - 1].append(at)
        for each in self.relations:
            relations[bisect_right(starts, self.spans[each.head].start) - 1].append(each)

        passages = []
        for _, run in groupby(range(len(starts) - 1), lambda at: at in relations and at + 1):
            own = list(run)
            start, end = starts[own[0]], starts[own[-1] + 1]
            pieces = list(self._pieces(start, end, [at for each in own for at in spans[each]]))
            ranked = sorted(
                relations.get(own[0], ()), key=lambda x: (not x.status, -(x.score or 0))
            )
            links = list(map(self._link, ranked[:_MOST_ARCS]))
            hints = (f"{link.hint}." for link in links)
            passages.append(
                Passage(pieces, links, " ".join([*self.text[start:end].split(), *hints]))
            )
        return passages

    @cached_property
    def notes(self) -> list[str]:
        notes = [f"Note: {self.note}."] if self.note else []
        if (shown := self._starts[-1]) < len(self.text):
            notes.append(f"Only the first {shown:,} of {len(self.text):,} characters are shown.")
        in_view = sum(self.spans[each.head].start < shown for each in self.relations)
        if hidden := in_view - sum(len(passage.links) for passage in self.passages):
            notes.append(
                f"A sentence shows at most {_MOST_ARCS} arcs, so the picture leaves out "
                f"{plural(hidden, 'relation')}."
            )
        return notes

    @cached_property
    def _starts(self) -> list[int]:
        """Of each sentence that is shown, and then the end. No span or relation is cut."""
        starts = sorted(span.start for span in self.spans)
        limit = min([_MOST_CHARACTERS, *starts[_MOST_SPANS : _MOST_SPANS + 1]])
        pairs = [(self.spans[each.head], self.spans[each.tail]) for each in self.relations]
        stretches = [(min(a.start, b.start), max(a.end, b.end)) for a, b in pairs]
        stretches += [(span.start, span.end) for span in self.spans]
        stretches += sentences(self.text[: 2 * _MOST_CHARACTERS])
        found, reached = [], 0
        for start, end in sorted(stretches):
            if start >= reached:
                found.append(start)
                if start > limit and len(found) > 1:
                    return found
            reached = max(reached, end)
        return [*found, len(self.text)]

    @cached_property
    def _colour_of(self) -> dict[str, str]:
        return label_colours(self.span_labels, {span.label for span in self.spans})

    def _pieces(self, start: int, end: int, spans: list[int]) -> Iterator[Piece]:
        """The text, cut at the edges of the spans. Each span's label follows its last word."""
        level_of = levels({at: range(*self.spans[at][:2]) for at in spans})
        opening, closing = defaultdict(list), defaultdict(list)
        for at, level in level_of.items():
            span = self.spans[at]
            hint = _hint(ellipsize(self.text[span.start : span.end], 80) + ":", span)
            highlight = Highlight(at, self._colour_of[span.label], level, hint, bool(span.status))
            opening[span.start].append(highlight)
            closing[span.end].append(highlight)

        within: list[Highlight] = []
        end = max([start + len(self.text[start:end].rstrip()), *closing])
        for first, last in pairwise(sorted({start, end, *opening, *closing})):
            within = sorted([*within, *opening[first]], key=lambda each: -each.level)
            yield Piece(_single_spaced(self.text[first:last]), tuple(within))
            for highlight in closing[last]:
                within.remove(highlight)
                name = _name(self.spans[highlight.span])
                yield Piece(name, (*within, highlight), is_label=True)

    def _link(self, relation: ShownRelation) -> Link:
        ends = (self.spans[relation.head], self.spans[relation.tail])
        words = " → ".join(ellipsize(self.text[span.start : span.end], 40) for span in ends)
        hint = _hint(f"{words}:", relation)
        return Link(relation.head, relation.tail, _name(relation), hint, bool(relation.status))


def _name(shown: ShownSpan | ShownRelation) -> str:
    if shown.status is None:
        return ellipsize_middle(shown.label, 24)
    mistake = (
        f"should be {ellipsize_middle(shown.expected, 13)}" if shown.expected else shown.status
    )
    return f"{ellipsize_middle(shown.label, 13 if shown.expected else 20)} ({mistake})"


def _hint(words: str, shown: ShownSpan | ShownRelation) -> str:
    score = None if shown.score is None else f"score {shown.score:.2f}"
    expected = shown.expected and f"should be {shown.expected}"
    return f"{words} " + ", ".join(filter(None, (shown.label, shown.status, expected, score)))


def _single_spaced(text: str) -> str:
    return re.sub(r"\s+", lambda found: "\n" if "\n" in found[0] else " ", text)
