"""Relations as labelled arcs over lines of text. An arc to another line runs along the margin."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from syngraph.viz.colours import GREY, INK, MISTAKE
from syngraph.viz.drawing import Drawing, Line, Point, levels, pill
from syngraph.viz.text_lines import TEXT_HEIGHT, Piece, is_right_to_left, text_lines

_LOWEST, _LEVEL, _BARE_LEVEL, _LINE_GAP = 0.45, 1.35, 0.6, 0.45
_LANE, _MARGIN = 0.6, 3.6  # Lanes move closer where they would need a wider margin.
_LEG = 0.55  # How far from the middle of its head an arc leaves, to clear the arrow that arrives.
_STRENGTH = 0.25


class Link(NamedTuple):
    """``head`` and ``tail`` are positions among the spans."""

    head: int
    tail: int
    label: str
    hint: str
    is_mistake: bool

    @property
    def pill(self) -> Drawing:
        return pill(self.label, self.hint, MISTAKE if self.is_mistake else INK)


def relation_arcs(pieces: Sequence[Piece], links: Sequence[Link], width: float) -> Drawing:
    mirrored = bool(is_right_to_left("".join(x.text for x in pieces if not x.is_label)))
    drawing = _Layout(pieces, links, width, mirrored).drawn()
    return drawing.mirrored() if mirrored else drawing


class _Layout:
    """The lines start at x = 0, and the margin is to their left."""

    def __init__(
        self, pieces: Sequence[Piece], links: Sequence[Link], width: float, mirrored: bool
    ) -> None:
        self.links, self.width = links, width
        self.lines = text_lines(pieces, width, mirrored)
        if len(self.lines) > 1:
            self.width -= min(_MARGIN, _LANE * len(links))
            self.lines = text_lines(pieces, self.width, mirrored)
        self.line_of = {span: at for at, line in enumerate(self.lines) for span in line.anchors}
        self.anchors = {span: at for line in self.lines for span, at in line.anchors.items()}

        ends = ((self.line_of[link.head], self.line_of[link.tail]) for link in links)
        lanes = levels({at: range(min(x), max(x) + 1) for at, x in enumerate(ends) if x[0] != x[1]})
        step = min(_LANE, _MARGIN / max(lanes.values(), default=1))
        self.lanes = {at: -step * lane for at, lane in lanes.items()}

        self.tops: list[float] = []
        self.height = -_LINE_GAP
        self.heights: dict[tuple[int, int], float] = {}  # The y of each link over each line.
        for number, line in enumerate(self.lines):
            rises = self._rises(number)
            above = max((rise + _LEVEL / 2 for rise in rises.values()), default=0)
            self.tops.append(self.height + _LINE_GAP + above + line.padding)
            self.heights |= {(at, number): self.tops[-1] - line.padding - rises[at] for at in rises}
            self.height = self.tops[-1] + TEXT_HEIGHT + line.padding

    def drawn(self) -> Drawing:
        inner = Drawing(height=self.height)
        for line, top in zip(self.lines, self.tops, strict=True):
            inner.place(line.drawing, (0, top))
        for at in range(len(self.links)):
            self._arc(inner, at)
        whole = Drawing()
        whole.place(inner, (-min(self.lanes.values(), default=0), 0))
        return whole

    def _rises(self, line: int) -> dict[int, float]:
        """How far over a line each of its arcs runs. A level that has no label needs less room."""
        stretches, labelled = {}, set()
        for at, link in enumerate(self.links):
            ends = [self.anchors[x].x for x in (link.head, link.tail) if self.line_of[x] == line]
            if self.line_of[link.tail] == line:
                ends += [self._label_x(at) + side * link.pill.width / 2 for side in (-1, 1)]
                labelled.add(at)
            if ends:
                left = self.lanes.get(at, min(ends))
                stretches[at] = range(math.floor(4 * left), math.ceil(4 * max(ends)))
        level_of = levels(stretches)
        with_label = {level_of[at] for at in labelled}
        middles, reached = {}, _LOWEST
        for level in sorted(set(level_of.values())):
            room = _LEVEL if level in with_label else _BARE_LEVEL
            middles[level], reached = reached + room / 2, reached + room
        return {at: middles[level] for at, level in level_of.items()}

    def _label_x(self, at: int) -> float:
        """In the middle of an arc, or near the arrow of one that comes from the margin."""
        link = self.links[at]
        tail, half = self.anchors[link.tail].x, link.pill.width / 2
        wanted = tail - half - 0.7 if at in self.lanes else (self._start(at) + tail) / 2
        return max(half, min(wanted, self.width - half))

    def _start(self, at: int) -> float:
        head, tail = (self.anchors[span].x for span in self.links[at][:2])
        return head + (_LEG if head < tail and at not in self.lanes else -_LEG)

    def _leg(self, at: int, span: int, x: float) -> list[Point]:
        """From a span up to its arc."""
        line = self.line_of[span]
        return [(x, self.tops[line] + self.anchors[span].top), (x, self.heights[at, line])]

    def _arc(self, drawing: Drawing, at: int) -> None:
        link = self.links[at]
        up = self._leg(at, link.head, self._start(at))
        down = self._leg(at, link.tail, self.anchors[link.tail].x)[::-1]
        x, y = self._label_x(at), down[0][1]
        around = [(self.lanes[at], up[1][1]), (self.lanes[at], y)] if at in self.lanes else []
        colour, label = MISTAKE if link.is_mistake else GREY, link.pill
        drawing.lines.append(Line([*up, *around, *down], True, _STRENGTH, colour))
        drawing.place(label, (x - label.width / 2, y - label.height / 2))
