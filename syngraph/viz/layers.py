"""A tree in layers under its root."""

from collections.abc import Sequence
from itertools import zip_longest

import networkx as nx

from syngraph.viz.colours import GREY
from syngraph.viz.drawing import (
    LINE_WIDTH,
    NODE_HEIGHT,
    SMALL,
    Drawing,
    Node,
    Text,
    flowed,
    text_width,
)

_GAP, _TREE_GAP = 0.5, 1.5
_RELATION, _FORK = 1.2, 1.3  # The heights of a relation's label, and of the edges above it.

Outline = list[tuple[float, float]]
"""The left and right end of each layer of a subtree, measured from its root."""


def layers(nodes: Sequence[Node], width: float = LINE_WIDTH) -> Drawing:
    forest: nx.DiGraph[int] = nx.DiGraph()
    forest.add_nodes_from(range(len(nodes)))
    forest.add_edges_from((node.head, at) for at, node in enumerate(nodes) if node.head is not None)
    trees = (_tree(nodes, forest, at) for at, node in enumerate(nodes) if node.head is None)
    return flowed(trees, width, gap=_TREE_GAP, line_gap=_TREE_GAP)


def _tree(nodes: Sequence[Node], forest: "nx.DiGraph[int]", root: int) -> Drawing:
    shifts, outline = _tidy(nodes, forest, root)
    left, right = min(left for left, _ in outline), max(right for _, right in outline)
    step = _RELATION + NODE_HEIGHT + _FORK
    drawing = Drawing(right - left, step * len(outline) - _FORK)
    centres = {root: -left}
    for depth, layer in enumerate(nx.bfs_layers(forest, root)):
        top = depth * step
        for at in layer:
            node = nodes[at]
            if node.head is not None:
                start = centres[node.head]
                end = centres[at] = start + shifts[at]
                fork = top - _FORK / 2
                points = [(start, top - _FORK), (start, fork), (end, fork), (end, top)]
                drawing.lines.append(node.edge(points))
            middle = (centres[at], top + _RELATION / 2)
            drawing.texts.append(Text(node.relation_label, middle, SMALL, GREY))
            node.draw(drawing, centres[at], top + _RELATION)
    return drawing


def _tidy(
    nodes: Sequence[Node], forest: "nx.DiGraph[int]", root: int
) -> tuple[dict[int, float], Outline]:
    """How far each word lies from its head, after Reingold and Tilford (1981).

    Subtrees are pushed together until their outlines touch, and a head is centred over them.
    """
    shifts: dict[int, float] = {}
    outlines: dict[int, Outline] = {}
    for head in nx.dfs_postorder_nodes(forest, root):
        below: Outline = []
        places = {}
        for dependent in sorted(forest[head]):
            outline = outlines.pop(dependent)
            facing = zip(below, outline, strict=False)
            places[dependent] = max((a[1] + _GAP - b[0] for a, b in facing), default=0.0)
            below = _joined(below, _shifted(outline, places[dependent]))
        middle = max(places.values(), default=0.0) / 2
        shifts |= {dependent: place - middle for dependent, place in places.items()}
        half = max(nodes[head].width, text_width(nodes[head].relation_label, SMALL)) / 2
        outlines[head] = [(-half, half), *_shifted(below, -middle)]
    return shifts, outlines[root]


def _shifted(outline: Outline, by: float) -> Outline:
    return [(left + by, right + by) for left, right in outline]


def _joined(left: Outline, right: Outline) -> Outline:
    return [((a or b)[0], (b or a)[1]) for a, b in zip_longest(left, right)]
