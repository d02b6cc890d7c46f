"""A picture as plain shapes, which matplotlib and SVG then draw alike.

Lengths are in ems of a word's font, and y grows downward.
"""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from rich.cells import cell_len

from syngraph.tree_paths import Paths
from syngraph.utils.formatting import ellipsize
from syngraph.viz.colours import GREY, INK, PALE, WHITE
from syngraph.viz.emoji import EMOJI

Point = tuple[float, float]

LINE_WIDTH, PHONE_WIDTH = 60.0, 23.0
NODE_HEIGHT = 1.6
SMALL = 0.82  # The size of the type for relations and notes.
THIN_LINE, OUTLINE, HALO = 0.07, 0.14, 0.7

_LONGEST_WORD = 24
_CORNER, _WIDEST_LINE = 0.45, 0.4
_ARROW_LENGTH, _ARROW_HALF_WIDTH = 0.45, 0.2

# A little over DejaVu Sans, which is wider than the fonts that browsers choose.
_LETTER_WIDTHS = {
    **dict.fromkeys("ijlI.,:;'|/ ’‘", 0.34),
    **dict.fromkeys("frt!-()[]", 0.43),
    **dict.fromkeys("mwMW@%—…", 1.0),
}


@dataclass(frozen=True)
class Text:
    """``at`` is the middle of its height, and the point of its width that ``anchor`` names."""

    text: str
    at: Point
    size: float = 1.0
    colour: str = INK
    anchor: Literal["start", "middle", "end"] = "middle"

    def baseline(self) -> Point:
        return _sum(self.at, (0, 0.35 * self.size))

    def moved(self, by: Point) -> Self:
        return replace(self, at=_sum(self.at, by))


@dataclass(frozen=True)
class Box:
    """``at`` is its top left corner. A page shows ``hint`` under the pointer."""

    at: Point
    width: float
    height: float
    colour: str
    hint: str = ""
    outlined: bool = False

    @property
    def corner(self) -> float:
        return min(0.3, self.width / 2, self.height / 2)

    def moved(self, by: Point) -> Self:
        return replace(self, at=_sum(self.at, by))


@dataclass(frozen=True)
class Line:
    """Straight segments with round corners.

    ``strength``, from 0 to 1, gives it a width in its ``colour``, over the thin grey of every
    line. A ``bold`` one has a halo.
    """

    points: list[Point]
    arrow: bool = False
    strength: float = 0.0
    colour: str = GREY
    bold: bool = False

    @property
    def width(self) -> float:
        return _WIDEST_LINE * self.strength

    def moved(self, by: Point) -> Self:
        return replace(self, points=[_sum(point, by) for point in self.points])

    def commands(self) -> Iterator[tuple[str, list[Point]]]:
        """As in an SVG path: move, line, and quadratic curve."""
        points = self.points
        yield "M", points[:1]
        for before, corner, after in zip(points, points[1:], points[2:], strict=False):
            yield "L", [_toward(corner, before)]
            yield "Q", [corner, _toward(corner, after)]
        yield "L", [self._shaft_end() if self.arrow else points[-1]]

    def arrowhead(self) -> list[Point]:
        tip, (x, y) = self.points[-1], self._shaft_end()
        spread = (_ARROW_HALF_WIDTH + self.width / 3) / _ARROW_LENGTH
        across = (spread * (tip[1] - y), spread * (x - tip[0]))
        return [tip, (x + across[0], y + across[1]), (x - across[0], y - across[1])]

    def _shaft_end(self) -> Point:
        return _toward(self.points[-1], self.points[-2], _ARROW_LENGTH)


@dataclass
class Drawing:
    width: float = 0.0
    height: float = 0.0
    boxes: list[Box] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def place(self, other: Self, at: Point) -> None:
        """Add the shapes of ``other``, and grow to hold it."""
        self.boxes += (box.moved(at) for box in other.boxes)
        self.lines += (line.moved(at) for line in other.lines)
        self.texts += (text.moved(at) for text in other.texts)
        self.width = max(self.width, at[0] + other.width)
        self.height = max(self.height, at[1] + other.height)

    def mirrored(self) -> Self:
        """From right to left. Its texts must be anchored at their middles."""

        def across(point: Point, width: float = 0.0) -> Point:
            return self.width - point[0] - width, point[1]

        return replace(
            self,
            boxes=[replace(box, at=across(box.at, box.width)) for box in self.boxes],
            lines=[replace(line, points=list(map(across, line.points))) for line in self.lines],
            texts=[replace(text, at=across(text.at)) for text in self.texts],
        )


@dataclass(frozen=True)
class Node:
    """A word as it is drawn: in a box of some ``colour``, with ``below`` in small type under it.

    The edge from its head may have a ``weight``, and be drawn at a ``strength`` and in a colour.
    A word ``in_target`` is outlined, and a ``bold`` edge is on the path between two targets.
    """

    word: str
    head: int | None
    relation: str
    colour: str = PALE
    below: str = ""
    hint: str = ""
    weight: float | None = None
    strength: float = 0.0
    edge_colour: str = GREY
    in_target: bool = False
    on_path: bool = False
    bold: bool = False

    @cached_property
    def label(self) -> str:
        return ellipsize(self.word, _LONGEST_WORD)

    @cached_property
    def relation_label(self) -> str:
        weight = "" if self.weight is None else f" {self.weight:z.2g}"
        return (ellipsize(self.relation, _LONGEST_WORD) + weight).strip()

    @cached_property
    def width(self) -> float:
        return text_width(self.label) + 0.7

    def edge(self, points: list[Point], arrow: bool = False) -> Line:
        return Line(points, arrow, self.strength, self.edge_colour, self.bold)

    def draw(self, drawing: Drawing, centre: float, top: float) -> None:
        corner = (centre - self.width / 2, top)
        drawing.boxes.append(
            Box(corner, self.width, NODE_HEIGHT, self.colour, self.hint, self.in_target)
        )
        drawing.texts.append(Text(self.label, (centre, top + NODE_HEIGHT / 2)))


def mark_targets(nodes: Sequence[Node], target_mask: np.ndarray) -> list[Node]:
    """With the targets marked, and the path between two."""
    edges = [(node.head, at) for at, node in enumerate(nodes) if node.head is not None]
    path = Paths(len(nodes), edges).between(target_mask).tolist()
    bold = {at for head, at in edges if path[head] and path[at] and target_mask.shape[1] > 1}
    return [
        replace(node, in_target=bool(target_mask[at].any()), on_path=path[at], bold=at in bold)
        for at, node in enumerate(nodes)
    ]


def levels(stretches: Mapping[int, range]) -> dict[int, int]:
    """For each stretch, from 1: it passes outside the shorter ones that it overlaps."""
    taken: dict[int, int] = {}
    found = {}
    for name, stretch in sorted(stretches.items(), key=lambda item: len(item[1])):
        found[name] = 1 + max((taken.get(at, 0) for at in stretch), default=0)
        taken |= dict.fromkeys(stretch, found[name])
    return found


def stacked(drawings: Iterable[Drawing], *, gap: float) -> Drawing:
    whole = Drawing()
    for drawing in drawings:
        whole.place(drawing, (0, whole.height and whole.height + gap))
    return whole


def flowed(drawings: Iterable[Drawing], width: float, *, gap: float, line_gap: float) -> Drawing:
    """Side by side, in as many rows as ``width`` makes them need."""
    rows = [Drawing()]
    for drawing in drawings:
        if rows[-1].width and rows[-1].width + gap + drawing.width > width:
            rows.append(Drawing())
        rows[-1].place(drawing, (rows[-1].width and rows[-1].width + gap, 0))
    return stacked(rows, gap=line_gap)


def padded(drawing: Drawing, margin: float = 0.6) -> Drawing:
    whole = Drawing(drawing.width + 2 * margin, drawing.height + 2 * margin)
    whole.place(drawing, (margin, margin))
    return whole


def caption(text: str, *, size: float = 1.0, colour: str = INK) -> Drawing:
    height = 1.4 * size
    line = Text(text, (0, height / 2), size, colour, "start")
    return Drawing(text_width(text, size), height, texts=[line])


def pill(text: str, hint: str, colour: str = INK) -> Drawing:
    """The label of a line, which hides the lines that pass behind it."""
    width, height = text_width(text, SMALL) + 0.6, 1.4 * SMALL
    label = Text(text, (width / 2, height / 2), SMALL, colour)
    return Drawing(width, height, [Box((0, 0), width, height, WHITE, hint)], texts=[label])


def paragraph(text: str, width: float) -> Drawing:
    lines = textwrap.wrap(text, max(20, int(width / SMALL / 0.6)))
    return stacked((caption(line, size=SMALL, colour=GREY) for line in lines), gap=0)


def text_width(text: str, size: float = 1.0) -> float:
    letters, emoji = EMOJI.subn("", text)
    return size * (sum(map(_letter_width, letters)) + 1.25 * emoji)


def _letter_width(letter: str) -> float:
    if cell_len(letter) != 1:  # A combining accent, or a wide character.
        return 0.58 * cell_len(letter)
    return _LETTER_WIDTHS.get(letter, 0.63 if letter.isascii() and letter.islower() else 0.76)


def _sum(point: Point, by: Point) -> Point:
    return point[0] + by[0], point[1] + by[1]


def _toward(start: Point, end: Point, length: float = _CORNER) -> Point:
    """``length`` from ``start`` on the way to ``end``, but no further than half way."""
    share = length / max(math.dist(start, end), 2 * length)
    return _sum(start, (share * (end[0] - start[0]), share * (end[1] - start[1])))
