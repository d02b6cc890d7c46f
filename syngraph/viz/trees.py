"""Plots of a ``Tree`` or a PyG ``Data``, by way of a networkx graph."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import networkx as nx
import numpy as np
from matplotlib.axes import Axes

from syngraph.errors import InputError
from syngraph.tree import Tree
from syngraph.utils.formatting import did_you_mean, plural
from syngraph.viz import key
from syngraph.viz.arcs import arcs
from syngraph.viz.canvas import plot_drawing
from syngraph.viz.colours import NEGATIVE, POSITIVE
from syngraph.viz.drawing import Drawing, Node, mark_targets, stacked
from syngraph.viz.emoji import name_pieces, whole_emoji
from syngraph.viz.heatmap import Axis, heat_map
from syngraph.viz.layouts import layers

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

    Without ``ax``, a new figure takes the size that the tree needs. In a given one, the
    lines wrap and the type shrinks to fit. A graph's targets are outlined, and the path between
    two is lit.

    Args:
        edge_weights: One for each column of ``edge_index``, as an explainer's edge mask has,
            or for each word of a ``Tree`` that has a head. Each is written beside its relation,
            and sets its line's width: blue if positive, and orange if negative. A key below
            the tree gives the scale.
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
    """As :meth:`Tree.to_networkx`, and for a PyG graph too.

    A graph's nodes have only ``word`` and ``relation``, from its lists ``words`` and
    ``relations``. Without those, numbers stand in: the node's own, and its ``edge_type``.
    """
    if isinstance(tree, Tree):
        return tree.to_networkx()

    from torch_geometric.data import Batch, Data

    if not isinstance(tree, Data) or isinstance(tree, Batch):
        raise InputError(
            f"Give a Tree or one PyG Data, not a {type(tree).__name__}. "
            "syngraph.parse(text) makes the first, and batch[0] the second."
        )
    graph: nx.DiGraph[int] = nx.DiGraph()
    words, relations = tree.get("words"), tree.get("relations")
    for at in range(tree.num_nodes):
        word = str(words[at] if words else at)
        graph.add_node(at, word=word, relation=relations[at] if relations else "")
    edges = [] if tree.edge_index is None else tree.edge_index.T.tolist()
    kinds = tree.edge_type.tolist() if "edge_type" in tree and not relations else []
    for number, (head, dependent) in enumerate(edges):
        if number < len(kinds):
            graph.nodes[dependent]["relation"] = str(kinds[number])
        graph.add_edge(head, dependent, relation=graph.nodes[dependent]["relation"])
    return graph


def nodes_of(tree: "Tree | Data", edge_weights: Iterable[float] | None = None) -> list[Node]:
    """What a layout places."""
    graph = to_networkx(tree)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    if graph and not nx.is_branching(graph):
        raise InputError(
            "This graph is no tree: a word has two heads, or is its own ancestor. "
            "Draw it before a transform such as ToUndirected, or with plot_adjacency."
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
            f"and has shape {weights.shape}."
        )
    return {at: x for (head, at), x in zip(edges, weights.tolist(), strict=True) if head != at}
