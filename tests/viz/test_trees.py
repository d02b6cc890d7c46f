from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
import torch
from matplotlib import pyplot
from matplotlib.colors import to_hex
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import AddSelfLoops, ToUndirected

import syngraph
from syngraph.viz.arcs import arcs
from syngraph.viz.colours import NEGATIVE, POSITIVE
from syngraph.viz.trees import nodes_of
from tests.support.samples import HOSTILE, tree_of

LONG = (
    "Although the film drags badly in its second half and the dialogue often sounds like a first "
    "draft, the two leads bring so much warmth and wit to their roles that I left the theatre "
    "smiling, and would happily see it again."
)
SEVERAL = "It rained. We left early, before the last act began. WHAT A WASTE OF MONEY! " * 3
STYLES = ["layers", "arcs"]


def assert_readable(ax, *, points):
    ax.figure.canvas.draw()
    texts = [text for text in ax.texts if text.get_text()]
    assert min(text.get_fontsize() for text in texts) >= points
    boxes = [text.get_window_extent().padded(-0.5) for text in texts]
    assert not [(a, b) for a, b in combinations(boxes, 2) if a.overlaps(b)]
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_to_networkx_has_an_edge_from_each_head():
    graph = syngraph.parse("The monkey eats an apple").to_networkx()
    assert nx.is_arborescence(graph)
    assert sorted(graph.edges(data="relation")) == [
        (1, 0, "det"),
        (2, 1, "nsubj"),
        (2, 4, "dobj"),
        (4, 3, "det"),
    ]
    assert graph.nodes[4] == dict(word="apple", relation="dobj", tag="NOUN", start=19, end=24)  # noqa: C408


def test_a_datasets_graph_gives_what_its_tree_gives(prepared):
    graphs = syngraph.GraphDataset(prepared, vectors="learned")
    ours, theirs = (syngraph.to_networkx(each) for each in (graphs[3], graphs.tree(3)))
    assert sorted(ours.edges(data=True)) == sorted(theirs.edges(data=True))
    assert list(ours.nodes(data="word")) == list(theirs.nodes(data="word"))
    assert nodes_of(graphs[3]) == nodes_of(AddSelfLoops()(graphs[3])) == nodes_of(graphs.tree(3))
    assert nodes_of(Batch.from_data_list([graphs[2], graphs[3]])[1]) == nodes_of(graphs[3])


def test_any_other_graph_is_drawn_with_numbers():
    graph = Data(edge_index=torch.tensor([[1], [0]]), edge_type=torch.tensor([7]), num_nodes=3)
    assert {text.get_text() for text in syngraph.plot_tree(graph).texts} == {"0", "1", "2", "7", ""}


def test_what_is_no_tree_is_refused():
    graph = Data(edge_index=torch.tensor([[1], [0]]), num_nodes=2)
    for wrong, message in (
        (ToUndirected()(graph), "not a tree"),
        (tree_of("a b", [1, 0]), "not a tree"),
        (Batch.from_data_list([graph]), "batch.0."),
        ("a text", "syngraph.parse"),
    ):
        with pytest.raises(syngraph.InputError, match=message):
            syngraph.plot_tree(wrong)
    with pytest.raises(syngraph.InputError, match="Did you mean 'arcs'"):
        syngraph.plot_tree(graph, style="arc")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("text", [LONG, SEVERAL], ids=["long", "several"])
def test_labels_stay_readable(text, style):
    tree = syngraph.parse(text)
    assert len(tree) > 40
    ax = syngraph.plot_tree(tree, style=style)
    assert_readable(ax, points=8)
    assert ax.figure.get_figwidth() < 12
    written = [text.get_text() for text in ax.texts]
    assert sorted(each.partition(" of ")[0] for each in written) == sorted(
        tree.words + tree.relations
    )


@pytest.mark.parametrize("style", STYLES)
def test_it_fits_the_axes_that_it_is_given(style):
    _, (ax, other) = pyplot.subplots(2, figsize=(11, 11))
    assert syngraph.plot_tree(syngraph.parse(LONG), ax, style=style) is ax
    assert_readable(ax, points=5.5)
    assert not other.texts


def test_a_layer_is_a_depth():
    ax = syngraph.plot_tree(tree_of("a b c d e", [1, 2, None, 4, 2]))
    x, y = ({t.get_text(): t.get_position()[axis] for t in ax.texts} for axis in (0, 1))
    assert y["c"] < y["b"] == y["e"] < y["a"] == y["d"]
    assert ax.yaxis_inverted()
    assert x["a"] == x["b"] < x["c"] < x["e"] == x["d"]


def test_each_arrow_runs_from_a_head_to_its_dependent_also_where_arcs_cross():
    tree = tree_of("a b c d e", [2, 3, None, 2, 1])
    drawing = arcs(nodes_of(tree))
    centres = np.array([text.at[0] for text in drawing.texts if text.text in tree.words])
    ends = [(line.points[0][0], line.points[-1][0]) for line in drawing.lines]
    found = {tuple(np.abs(centres - x).argmin() for x in pair) for pair in ends}
    assert found == {*tree.to_networkx().edges, (2, 2)}


@pytest.mark.parametrize("style", STYLES)
def test_extreme_trees_are_drawn(style):
    for tree in (
        tree_of(""),
        tree_of("one"),
        tree_of(["w" * 5_000, "\u200b"]),
        tree_of("a " * 1_100),
    ):
        ax = syngraph.plot_tree(tree, style=style)
        assert len(ax.texts) == 2 * len(tree)


def test_the_adjacency_matrix_has_heads_in_its_rows():
    ax = syngraph.plot_adjacency(tree_of("a b c", [1, None, 1]))
    assert ax.images[0].get_array().tolist() == [[0, 0, 0], [1, 0, 1], [0, 0, 0]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b", "c"]


def test_words_stay_text_in_plots():
    tree = tree_of(HOSTILE)
    tree = replace(tree, relations=tree.words)
    for plot in (syngraph.plot_tree, syngraph.plot_adjacency):
        ax = plot(tree)
        ax.figure.canvas.draw()
        written = {text.get_text() for text in (*ax.texts, *ax.get_xticklabels())}
        assert {"$x_{$", "[red]", "\\x1b[31m"} <= written


def test_the_command_prints_a_tree(run):
    assert run("tree", "The monkey eats an apple").stdout.splitlines() == [
        "               relation  head    tag",
        "   ┌── The     det       monkey  DET",
        " ┌─┴── monkey  nsubj     eats    NOUN",
        "╶┼──── eats    ROOT              VERB",
        " │ ┌── an      det       apple   DET",
        " └─┴── apple   dobj      eats    NOUN",
    ]
    assert "\x1b" not in run("tree", HOSTILE).stdout
    assert "was truncated" in run("tree", "a b c", "--max-words", 2).stderr


def test_the_command_writes_svg_and_png(run, tmp_path):
    run("tree", f"{HOSTILE} 映画", "--style", "arcs", "--out", tmp_path / "tree.SVG")
    svg = ElementTree.parse(tmp_path / "tree.SVG")
    assert {"映画", "<"} <= {element.text for element in svg.iterfind(".//{*}text")}
    assert svg.find(".//{*}script") is None
    result = run("tree", "a \U0010fffd", "--out", tmp_path / "tree.png")
    assert pyplot.imread(tmp_path / "tree.png").min() < 0.5
    assert "no font" in result.stderr
    assert ".svg or .png" in run("tree", "a", "--out", tmp_path / "tree.doc", status=2).stderr
    assert "blank" in run("tree", " ", status=2).stderr


@pytest.mark.parametrize("style", ["layers", "arcs"])
def test_edge_weights_follow_the_columns_of_edge_index(style):
    data = Data(edge_index=torch.tensor([[1, 1, 1], [2, 1, 0]]), num_nodes=3)
    data.words, data.relations = ["very", "good", "film"], ["advmod", "ROOT", "dobj"]
    weights = torch.tensor([0.5, 9.0, -2.0], requires_grad=True)  # The second is a self-loop's.
    ax = syngraph.plot_tree(data, style=style, edge_weights=weights)
    assert {"dobj 0.5", "ROOT", "advmod -2", "arc of weight -2"} <= {x.get_text() for x in ax.texts}
    _, _, thin, its_sample, thick, _ = ax.patches
    assert its_sample.get_linewidth() == thin.get_linewidth()
    assert thick.get_linewidth() == pytest.approx(4 * thin.get_linewidth())
    assert [to_hex(x.get_edgecolor()) for x in (thin, thick)] == [POSITIVE, NEGATIVE]


def test_edge_weights_of_a_tree_are_those_of_its_words_with_a_head():
    tree = tree_of("a b c", [1, None, 1])
    labels = [text.get_text() for text in syngraph.plot_tree(tree, edge_weights=[0, 0.25]).texts]
    assert [labels[labels.index(word) - 1] for word in "ac"] == ["dep 0", "dep 0.25"]
    for wrong in ([1, 2, 3], [1, float("nan")]):
        with pytest.raises(syngraph.InputError, match="edge_weights must be 2 finite numbers"):
            syngraph.plot_tree(tree, edge_weights=wrong)
