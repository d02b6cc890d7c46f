"""A picture of an extractor's graph: its most frequent relations, and then its other spans."""

import heapq
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import networkx as nx

from syngraph.errors import InputError
from syngraph.utils.formatting import ellipsize, ellipsize_middle, plural
from syngraph.viz import key
from syngraph.viz.colours import GREY, label_colours, tint
from syngraph.viz.drawing import (
    LINE_WIDTH,
    NODE_HEIGHT,
    PHONE_WIDTH,
    Drawing,
    Line,
    Node,
    Point,
    flowed,
    paragraph,
    pill,
    stacked,
)
from syngraph.viz.placement import place_boxes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NODES, _MOST_ON_PHONE = 30, 20
_EDGES_PER_NODE = 1.5
_THINNEST = 0.2


class Edge(NamedTuple):
    head: str
    tail: str
    label: str
    mentions: int
    row_numbers: tuple[int, ...]


def plot_graph(
    graph: "nx.MultiDiGraph[str]", ax: "Axes | None" = None, *, max_nodes: int = 30
) -> "Axes":
    """Draw the graph that ``Extractor.graph`` returns, or a subgraph of it.

    If it has more than ``max_nodes`` nodes, only its most frequent relations are drawn, and a
    note under the picture says so.
    """
    from syngraph.viz.canvas import plot_drawing

    if not isinstance(graph, nx.DiGraph) or not all("count" in x for x in graph.nodes.values()):
        raise InputError(
            "plot_graph draws the graph that Extractor.graph returns. For a dependency tree, use "
            "plot_tree."
        )
    return plot_drawing(GraphView(graph, max_nodes).picture, ax)


class GraphView:
    def __init__(self, graph: "nx.MultiDiGraph[str]", max_nodes: int = _MOST_NODES) -> None:
        self.graph, self.max_nodes = graph, max_nodes
        labels = {node["label"] for node in graph.nodes.values()}
        self.colour_of = label_colours(graph.graph.get("span_labels", ()), labels)

    @cached_property
    def edges(self) -> list[Edge]:
        """The most frequent first. Among equals, those between frequent spans come first."""
        edges = (
            Edge(head, tail, each["label"], each["count"], tuple(each["row_numbers"]))
            for head, tail, each in self.graph.edges(data=True)
        )
        return sorted(edges, key=lambda x: (-x.mentions, -sum(map(self._mentions, x[:2]))))

    def frequent_nodes(self, count: int) -> list[str]:
        return heapq.nlargest(count, self.graph, key=self._mentions)

    def picture(self, width: float = LINE_WIDTH) -> Drawing:
        nodes, edges = self._shown
        joined: nx.Graph[str | Edge] = nx.Graph()
        joined.add_nodes_from(nodes)
        joined.add_edges_from((edge, end) for edge in edges for end in edge[:2])
        parts = sorted(nx.connected_components(joined), key=len, reverse=True)
        # In the graph's own order, since that of a set changes from one run to the next.
        ordered = ([each for each in joined if each in part] for part in parts)
        drawn = flowed((self._part(joined, x, width) for x in ordered), width, gap=2, line_gap=1.5)
        labels = sorted({self.graph.nodes[name]["label"] for name in nodes})
        entries = [key.swatch(ellipsize_middle(x, 24), self._fill(x)) for x in labels]
        legend = stacked([key.key(entries, width), paragraph(self.note(), width)], gap=0.3)
        return stacked([drawn, legend], gap=1)

    def narrow_picture(self) -> Drawing:
        return GraphView(self.graph, min(self.max_nodes, _MOST_ON_PHONE)).picture(PHONE_WIDTH)

    def note(self) -> str:
        """What the picture leaves out, if anything."""
        nodes, edges = self._shown
        if not self.graph:
            return "The graph is empty, because no spans were found."
        if len(nodes) == len(self.graph) and len(edges) == len(self.edges):
            return ""
        relations = f" and {len(edges):,} of {plural(len(self.edges), 'edge')}" if edges else ""
        return (
            f"Only the most frequent part of the graph is drawn: {len(nodes):,} of "
            f"{plural(len(self.graph), 'node')}{relations}."
        )

    @cached_property
    def _shown(self) -> tuple[list[str], list[Edge]]:
        nodes: dict[str, None] = {}
        edges: list[Edge] = []
        for edge in self.edges[: int(_EDGES_PER_NODE * self.max_nodes)]:
            if len(more := nodes | dict.fromkeys(edge[:2])) > self.max_nodes:
                break
            nodes = more
            edges.append(edge)
        nodes |= dict.fromkeys(self.frequent_nodes(self.max_nodes))
        return list(nodes)[: self.max_nodes], edges

    def _part(
        self, joined: "nx.Graph[str | Edge]", members: list[str | Edge], width: float
    ) -> Drawing:
        """An edge's label is laid out like a node, so that it gets room of its own."""
        boxes = [self._label(x) if isinstance(x, Edge) else self._node(x) for x in members]
        sizes = [(box.width, box.height) for box in boxes]
        distances = nx.floyd_warshall_numpy(joined.subgraph(members), members)
        middles = dict(zip(members, place_boxes(distances, sizes, width), strict=True))
        size_of = dict(zip(members, sizes, strict=True))

        drawing = Drawing()
        for box, (x, y) in zip(boxes, middles.values(), strict=True):
            drawing.place(box, (x - box.width / 2, y - box.height / 2))
        for edge in (each for each in members if isinstance(each, Edge)):
            via = middles[edge]
            points = [middles[edge.head], via, _border(middles[edge.tail], size_of[edge.tail], via)]
            strength = _THINNEST + 0.4 * (edge.mentions - 1) / self.edges[0].mentions
            drawing.lines.append(Line(points, True, strength, GREY))
        return drawing

    def _node(self, name: str) -> Drawing:
        each = self.graph.nodes[name]
        hint = f"{ellipsize(each['text'], 80)}: {each['label']}, {plural(each['count'], 'mention')}"
        node = Node(each["text"], None, "", self._fill(each["label"]), hint=hint)
        node.draw(drawing := Drawing(node.width, NODE_HEIGHT), node.width / 2, 0)
        return drawing

    def _label(self, edge: Edge) -> Drawing:
        times = f" ×{edge.mentions:,}" if edge.mentions > 1 else ""
        hint = f"{edge.label}, {plural(edge.mentions, 'mention')}"
        return pill(ellipsize_middle(edge.label, 24) + times, hint)

    def _fill(self, label: str) -> str:
        return tint(self.colour_of[label], 0.55)

    def _mentions(self, name: str) -> int:
        return int(self.graph.nodes[name]["count"])


def _border(middle: Point, size: Point, toward: Point) -> Point:
    """Where the line from the middle of a box leaves it."""
    dx, dy = toward[0] - middle[0], toward[1] - middle[1]
    share = 1 / max(2 * abs(dx) / size[0], 2 * abs(dy) / size[1], 1)
    return middle[0] + share * dx, middle[1] + share * dy
