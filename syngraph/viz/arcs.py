"""A tree as labelled arcs over its sentence, wrapped into lines like any text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syngraph.tree import crossings
from syngraph.viz.colours import GREY
from syngraph.viz.drawing import (
    LINE_WIDTH,
    NODE_HEIGHT,
    SMALL,
    Box,
    Drawing,
    Line,
    Node,
    Point,
    Text,
    stacked,
    text_width,
)

_GAP, _LEVEL, _LOWEST = 0.3, 1.4, 0.1
_LEG = 0.4  # How far from the middle of its head an arc leaves, to clear the arrow that arrives.
_INSET = 0.35  # From the dependent's end of an arc to its label.
_ABOVE, _BAR, _BELOW = 0.65, 0.22, 0.95
_MIN_FILL = 0.6


class Underline(NamedTuple):
    words: range
    colour: str


def arcs(
    nodes: Sequence[Node], width: float = LINE_WIDTH, underlines: Sequence[Underline] = ()
) -> Drawing:
    centres = _centres(nodes)
    rows = (_Row(nodes, centres, words) for words in _wrapped(nodes, centres, width))
    return stacked((row.drawn(underlines) for row in rows), gap=0.8)


def _centres(nodes: Sequence[Node]) -> list[float]:
    """On one endless line: as close as the words, and the labels of their arcs, allow."""
    least: list[list[tuple[int, float]]] = [[] for _ in nodes]
    for at, node in enumerate(nodes):
        if at:
            least[at].append((at - 1, (_slot_width(nodes[at - 1]) + _slot_width(node)) / 2 + _GAP))
        if node.head is not None:
            left, right = sorted((at, node.head))
            least[right].append((left, _reach(node.relation_label) + _LEG))
    centres: list[float] = []
    for distances in least:
        centres.append(max((centres[left] + apart for left, apart in distances), default=0.0))
    return centres


def _wrapped(nodes: Sequence[Node], centres: list[float], width: float) -> Iterator[range]:
    """The words of each line. A line ends where few arcs cross, best between sentences."""
    crossing = crossings([node.head for node in nodes])
    start = 0
    while start < len(nodes):
        left = centres[start] - _slot_width(nodes[start]) / 2
        costs = {start + 1: float("inf")}
        for end in range(start + 1, len(nodes) + 1):
            fill = (centres[end - 1] + _slot_width(nodes[end - 1]) / 2 - left) / width
            if fill > 1:
                break
            if fill >= _MIN_FILL or not crossing[end]:
                costs[end] = crossing[end] - fill
        end = min(costs, key=costs.__getitem__)
        yield range(start, end)
        start = end


class _Row:
    """One line of words. It is drawn with their tops at y = 0, and then moved into view."""

    def __init__(self, nodes: Sequence[Node], centres: list[float], words: range) -> None:
        self.nodes, self.centres, self.words = nodes, centres, words
        self.heads = {at: head for at in words if (head := nodes[at].head) is not None}
        self.beyond, self.drawing = self._leaving(), Drawing()
        self.heights = dict.fromkeys(range(words.start, words.stop + 1), 0.0)  # Before each word.

        ends = [centres[at] + side * _slot_width(nodes[at]) for at in words for side in (-0.5, 0.5)]
        for at, head in self.heads.items():
            ends.append(centres[at] + _side(at, head) * _reach(self._label(at)))
        ends += [centres[head] + _side(head, at) * 3 * _LEG for head, at in self.beyond]
        self.left, self.right = min(ends), max(ends)

    def drawn(self, underlines: Sequence[Underline]) -> Drawing:
        edges = sorted(self.beyond) + [(head, at) for at, head in self.heads.items()]
        for head, dependent in sorted(edges, key=lambda edge: len(self._gaps(*edge))):
            self._arc(head, dependent)
        for at in self.words:
            self._word(at)
        for underline in underlines:
            self._underline(underline)

        top = max((_ABOVE - text.at[1] for text in self.drawing.texts if text.at[1] < 0), default=0)
        has_weights = any(self.nodes[at].below for at in self.words)
        bottom = NODE_HEIGHT + _BELOW + (_ABOVE if has_weights else 0)
        top = max(top, *self.heights.values())
        row = Drawing(self.right - self.left, top + bottom)
        row.place(self.drawing, (-self.left, top))
        return row

    def _leaving(self) -> dict[tuple[int, int], list[int]]:
        """One arc from a head to the margin stands for all of its dependents beyond."""
        before, after = self.words.start - 1, self.words.stop
        beyond: dict[tuple[int, int], list[int]] = {}
        for at, node in enumerate(self.nodes):
            if node.head is not None and node.head in self.words and at not in self.words:
                beyond.setdefault((node.head, before if at <= before else after), []).append(at)
        return beyond

    def _gaps(self, head: int, dependent: int) -> range:
        first, last = sorted((head, dependent))
        return range(max(first + 1, self.words.start), min(last, self.words.stop) + 1)

    def _label(self, at: int) -> str:
        """An arc that comes from another line names its head, since no eye could follow it."""
        node = self.nodes[at]
        if node.head is None or node.head in self.words:
            return node.relation_label
        return f"{node.relation_label} of {self.nodes[node.head].label}"

    def _arc(self, head: int, dependent: int) -> None:
        gaps, side = self._gaps(head, dependent), _side(dependent, head)
        height = max(_LOWEST, *map(self.heights.__getitem__, gaps)) + _LEVEL
        self.heights |= dict.fromkeys(gaps, height)
        points = [*self._leg(head, height, -side * _LEG), *self._leg(dependent, height, 0)[::-1]]
        if dependent not in self.words:
            beyond = (self.nodes[at] for at in self.beyond[head, dependent])
            self.drawing.lines.append(max(beyond, key=lambda x: (x.bold, x.strength)).edge(points))
        else:
            self.drawing.lines.append(self.nodes[dependent].edge(points, arrow=True))
            at = (self.centres[dependent] + side * _INSET, -height - _ABOVE)
            label = Text(self._label(dependent), at, SMALL, GREY, "start" if side > 0 else "end")
            self.drawing.texts.append(label)

    def _leg(self, at: int, height: float, shift: float) -> list[Point]:
        """From a word up to an arc. For a word on another line, the arc's end at the margin."""
        if at in self.words:
            return [(self.centres[at] + shift, y) for y in (0, -height)]
        return [(self.left if at < self.words.start else self.right, -height)]

    def _word(self, at: int) -> None:
        node, centre = self.nodes[at], self.centres[at]
        node.draw(self.drawing, centre, 0)
        if node.below:
            self.drawing.texts.append(Text(node.below, (centre, NODE_HEIGHT + _BELOW), SMALL, GREY))
        if node.head is None and node.relation:
            height = max(_LOWEST, self.heights[at], self.heights[at + 1]) + _LEVEL
            self.drawing.lines.append(Line([(centre, -height), (centre, 0)], arrow=True))
            label = Text(node.relation_label, (centre, -height - _ABOVE), SMALL, GREY)
            self.drawing.texts.append(label)

    def _underline(self, underline: Underline) -> None:
        if shown := [at for at in underline.words if at in self.words]:
            start = self.centres[shown[0]] - self.nodes[shown[0]].width / 2
            end = self.centres[shown[-1]] + self.nodes[shown[-1]].width / 2
            corner = (start, NODE_HEIGHT + _BAR / 2)
            self.drawing.boxes.append(Box(corner, end - start, _BAR, underline.colour))


def _side(word: int, other: int) -> int:
    return 1 if other > word else -1


def _slot_width(node: Node) -> float:
    """The width of a word, or of what is written over or under its middle."""
    over = node.relation_label if node.head is None else ""
    return max(node.width, text_width(over, SMALL), text_width(node.below, SMALL))


def _reach(label: str) -> float:
    """How far a label extends from the middle of its word."""
    return text_width(label, SMALL) + 2 * _INSET
