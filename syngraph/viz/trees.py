"""Plots of a ``Tree`` or a PyG ``Data``, by way of a networkx graph."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import networkx as nx
import numpy as np
from matplotlib.axes import Axes

from syngraph.errors import InputError
from syngraph.tree import Tree, as_tree
from syngraph.utils.formatting import did_you_mean, plural
from syngraph.viz import key
from syngraph.viz.arcs import arcs
from syngraph.viz.canvas import plot_drawing
from syngraph.viz.colours import NEGATIVE, POSITIVE
from syngraph.viz.drawing import Drawing, Node, mark_targets, stacked
from syngraph.viz.emoji import name_pieces, whole_emoji
from syngraph.viz.heatmap import Axis, heat_map
from syngraph.viz.layers import layers

if TYPE_CHECKING:
    from torch_geometric.data import Data

LAYOUTS = {"layers": layers, "arcs": arcs}


def plot_tree(
    tree: "Tree | Data",
    ax: Axes | None = None,
    *,
    style: Literal["layers", "arcs"] = "layers",
    edge_weights: Iterable[float] | None = None,
) -> Axes:
    """Draw a tree in layers under its root, or as labelled arcs over its sentence.

    Without ``ax``, it makes a figure of the size that the tree needs. With ``ax``, the lines wrap
    and the font shrinks to fit. Targets are outlined, and the path between two is highlighted.

    Args:
        edge_weights: One weight for each column of ``edge_index``, such as an explainer's edge
            mask. For a ``Tree``, give one for each word that has a head. A weight is written next
            to its relation and sets the width of its line. The line is blue for a positive weight
            and orange for a negative one. A legend below the tree shows the scale.
    """
    if style not in LAYOUTS:
        raise InputError(f"There is no style {style!r}. {did_you_mean(str(style), LAYOUTS)}")
    nodes = nodes_of(tree, edge_weights)
    entries = key.of_weights(nodes) + key.of_targets(nodes)

    def lay_out(width: float) -> Drawing:
        drawn = LAYOUTS[style](nodes, width)
        return stacked([drawn, key.key(entries, width)], gap=0.8) if entries else drawn

    return plot_drawing(lay_out, ax)


def plot_adjacency(tree: "Tree | Data", ax: Axes | None = None) -> Axes:
    """Draw the matrix that has a 1 in each head's row, at the column of its dependent."""
    graph = to_networkx(tree)
    words = name_pieces([node["word"] for node in graph.nodes.values()])
    rows, columns = Axis("the head word", words), Axis("the word that depends on it", words)
    return heat_map(nx.to_numpy_array(graph), rows, columns, ax, title="Adjacency matrix")


def to_networkx(tree: "Tree | Data") -> "nx.DiGraph[int]":
    """Like :meth:`Tree.to_networkx`, but it also accepts a PyG graph or a spaCy ``Doc``.

    A PyG graph's nodes have only ``word`` and ``relation``, from its lists ``words`` and
    ``relations``. An edge's ``relation`` is the name of its ``edge_type``. Numbers stand in for
    any names that the graph lacks. Of parallel edges, only the first is kept.
    """
    if (given := as_tree(tree)) is not None:
        return given.to_networkx()

    from torch_geometric.data import Batch, Data

    if not isinstance(tree, Data) or isinstance(tree, Batch):
        raise InputError(
            f"Give a Tree, a parsed spaCy Doc or one PyG Data, not a {type(tree).__name__}. "
            "Use syngraph.parse(text) to get a Tree, or batch[0] to get one Data from a batch."
        )
    graph: nx.DiGraph[int] = nx.DiGraph()
    words, relations = tree.get("words"), tree.get("relations")
    for at in range(tree.num_nodes):
        word = str(words[at] if words else at)
        graph.add_node(at, word=word, relation=relations[at] if relations else "")
    edges = [] if tree.edge_index is None else tree.edge_index.T.tolist()
    for (head, dependent), name in zip(edges, _edge_names(tree, edges), strict=True):
        if not graph.has_edge(head, dependent):
            graph.add_edge(head, dependent, relation=name)
            if not relations and head != dependent:
                graph.nodes[dependent]["relation"] = name
    return graph


def _edge_names(data: "Data", edges: list[list[int]]) -> list[str]:
    kinds = data.edge_type.tolist() if "edge_type" in data else []
    names, dependents = dict(enumerate(data.get("relation_names", ()))), [at for _, at in edges]
    # A word's own relation is its edge's only if it has one head.
    if not names and data.get("relations") and len(set(dependents)) == len(edges):
        return [data.relations[at] for at in dependents]
    if len(kinds) != len(edges):  # A transform that was called by hand may leave the types behind.
        return [""] * len(edges)
    return [names.get(kind, str(kind)) for kind in kinds]


def nodes_of(tree: "Tree | Data", edge_weights: Iterable[float] | None = None) -> list[Node]:
    """The tree's words as nodes for a layout."""
    tree = tree if (given := as_tree(tree)) is None else given
    graph = to_networkx(tree)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    if graph and not nx.is_branching(graph):
        raise InputError(
            "This graph is not a tree: a word has two heads, or is its own ancestor. "
            "Draw it before a transform such as AddReverseEdges, or use plot_adjacency."
        )
    nodes = [
        Node(node["word"], next(graph.predecessors(at), None), node["relation"])
        for at, node in graph.nodes.items()
    ]
    mask = getattr(tree, "target_mask", None)
    if mask is not None:
        nodes = mark_targets(nodes, mask.cpu().numpy())
    weights = {} if edge_weights is None else _by_dependent(tree, edge_weights)
    largest = max(map(abs, weights.values()), default=0) or 1
    for at, weight in weights.items():
        nodes[at] = replace(nodes[at], weight=weight)
        if weight:
            colour = POSITIVE if weight > 0 else NEGATIVE
            nodes[at] = replace(nodes[at], strength=abs(weight) / largest, edge_colour=colour)
    wholes = whole_emoji([node.word for node in nodes], [node.head for node in nodes])
    return [replace(nodes[whole.top], word=whole.text, head=whole.head) for whole in wholes]


def _by_dependent(tree: "Tree | Data", edge_weights: Any) -> dict[int, float]:
    if isinstance(tree, Tree):
        edges = [(head, at) for at, head in enumerate(tree.heads) if head is not None]
    else:
        edges = [] if tree.edge_index is None else tree.edge_index.T.tolist()
    # As a list, since NumPy takes no tensor that has a gradient or lies on a GPU.
    values = edge_weights.tolist() if hasattr(edge_weights, "tolist") else list(edge_weights)
    weights = np.array(values, dtype=float)
    if weights.shape != (len(edges),) or not np.isfinite(weights).all():
        raise InputError(
            f"edge_weights must be {plural(len(edges), 'finite number')}, one for each edge, "
            f"but it has shape {weights.shape}."
        )
    return {at: x for (head, at), x in zip(edges, weights.tolist(), strict=True) if head != at}
