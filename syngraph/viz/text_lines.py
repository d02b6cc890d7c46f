"""Highlighted words, wrapped into lines that run in the text's own direction."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import regex

from syngraph.utils.formatting import printable
from syngraph.viz.colours import tint
from syngraph.viz.drawing import SMALL, Box, Drawing, Text, text_width

TEXT_HEIGHT = 1.3

_SPACE, _MARGIN = 0.3, 0.2  # The margin is inside each end of a highlight.
_LABEL_HEIGHT, _PADDING, _DEEPEST = 1.15, 0.2, 4
_WORD = regex.compile(r"(\s*)((?:(?!\s)\X){0,14})")
_LETTER = regex.compile(r"(\p{bc=R}|\p{bc=AL})|\p{bc=L}")


class Highlight(NamedTuple):
    """``span`` is a position among the spans. A ``level`` is over those of the spans inside."""

    span: int
    colour: str
    level: int
    hint: str
    is_mistake: bool

    @property
    def fill(self) -> str:
        return tint(self.colour, 0.3)

    @property
    def padding(self) -> float:
        return _PADDING * min(self.level, _DEEPEST)


class Piece(NamedTuple):
    """Text ``within`` some spans, from the outermost. Or else the label of the last of them."""

    text: str
    within: tuple[Highlight, ...]
    is_label: bool = False


class Anchor(NamedTuple):
    """Where arcs meet a span: above its middle, or above its label if it holds other spans."""

    x: float
    top: float


class TextLine(NamedTuple):
    """The top of the words is at y = 0, and the highlights reach ``padding`` beyond them."""

    drawing: Drawing
    anchors: dict[int, Anchor]
    padding: float


class _Word(NamedTuple):
    piece: Piece
    width: float
    space: float  # Before it.


def is_right_to_left(text: str) -> bool | None:
    """By its first letter, as a browser decides. It is ``None`` if there are no letters."""
    found = _LETTER.search(text)
    return bool(found[1]) if found else None


def text_lines(pieces: Sequence[Piece], width: float, mirrored: bool) -> list[TextLine]:
    """If ``mirrored``, they are to be shown in a mirror, where the text runs from the right."""
    lines = _wrapped(list(_words(pieces)), width)
    return [_drawn(list(_in_visual_order(line, mirrored))) for line in lines]


def _words(pieces: Sequence[Piece]) -> Iterator[_Word]:
    """A very long word comes in parts, as does a script that has no spaces."""
    space = 0.0
    before: set[Highlight] = set()
    for piece in pieces:
        if piece.is_label:
            yield _Word(piece, text_width(piece.text, SMALL) + 0.6, _SPACE)
            space, before = _MARGIN, set(piece.within)
            continue
        for gap, text in _WORD.findall(piece.text):
            space += _SPACE if gap else 0
            if text := printable(text):
                space += _MARGIN if set(piece.within) - before else 0
                yield _Word(piece._replace(text=text), text_width(text), space)
                space, before = 0.0, set(piece.within)


def _wrapped(words: list[_Word], width: float) -> Iterator[list[_Word]]:
    start = 0
    while start < len(words):
        used, costs = 2 * _MARGIN - words[start].space, {start + 1: math.inf}
        for end in range(start + 1, len(words) + 1):
            used += words[end - 1].space + words[end - 1].width
            if used > width:
                break
            cost = _break_cost(words[end - 1], words[end]) if end < len(words) else 0
            costs[end] = cost - used / width
        end = min(costs, key=costs.__getitem__)
        yield words[start:end]
        start = end


def _break_cost(before: _Word, after: _Word) -> float:
    """The share of a line that is better left empty than broken between these two."""
    if after.piece.is_label:
        return 2.0
    in_span = not set(before.piece.within).isdisjoint(after.piece.within)
    return (0.5 if in_span else 0.0) + (0.0 if after.space >= _SPACE else 0.4)


def _in_visual_order(line: list[_Word], mirrored: bool) -> Iterator[_Word]:
    """Words that run against the line, such as an English name in Arabic, become one."""

    def run_of(word: _Word) -> object:
        is_against = is_right_to_left(word.piece.text) == (not mirrored)
        return (is_against or not word.space) and not word.piece.is_label and [word.piece.within]

    for is_run, group in groupby(line, run_of):
        first, *others = words = list(group)
        if is_run:
            text = first.piece.text + "".join(
                (" " if x.space else "") + x.piece.text for x in others
            )
            width = first.width + sum(word.space + word.width for word in others)
            yield _Word(first.piece._replace(text=text), width, first.space)
        else:
            yield from words


def _drawn(line: list[_Word]) -> TextLine:
    words, right = Drawing(), _MARGIN - line[0].space
    extents: dict[Highlight, tuple[float, float]] = {}
    labels: dict[Highlight, float] = {}
    for piece, width, space in line:
        left, right = right + space, right + space + width
        for span in piece.within:
            extents[span] = extents.get(span, (left - _MARGIN,))[0], right + _MARGIN
        middle = (left + width / 2, TEXT_HEIGHT / 2)
        words.texts.append(Text(piece.text, middle, SMALL if piece.is_label else 1))
        if piece.is_label:
            span, corner = piece.within[-1], (left, (TEXT_HEIGHT - _LABEL_HEIGHT) / 2)
            words.boxes.append(Box(corner, width, _LABEL_HEIGHT, span.colour, span.hint))
            labels[span] = middle[0]

    drawing, anchors = Drawing(right + _MARGIN), {}
    for span, (start, end) in sorted(extents.items(), key=lambda item: -item[0].level):
        height, corner = TEXT_HEIGHT + 2 * span.padding, (start, -span.padding)
        drawing.boxes.append(
            Box(corner, end - start, height, span.fill, span.hint, span.is_mistake)
        )
        if span in labels:
            x = labels[span] if span.level > 1 else (start + end) / 2
            over = max(each.padding for each, (a, b) in extents.items() if a <= x <= b)
            anchors[span.span] = Anchor(x, -over)
    drawing.place(words, (0, 0))
    return TextLine(drawing, anchors, max((span.padding for span in extents), default=0))
