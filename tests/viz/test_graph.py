"""The graph of an extractor's results: merging, saving and drawing it."""

import random
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import pytest

import syngraph
from syngraph.tasks.mention_graph import merge_mentions
from syngraph.viz.graph import GraphView
from tests.support.extractions import LONG, MARKUP, extracted, network


def test_mentions_with_the_same_label_and_spelling_are_one_node():
    twice = [("Café\nUno", "company"), ("Porto", "place"), ("Cafe\u0301 Uno", "company")]
    links = [(0, 1, "based in"), (2, 1, "based in"), (0, 1, "left")]
    documents = [
        extracted("Café\nUno of Porto, or Cafe\u0301 Uno", twice, links, row=1),
        extracted("Nothing", row=2),
        extracted("Porto, porto", [("Porto", "company"), ("porto", "place")], row=3),
        extracted("Café Uno, Porto", [("Café Uno", "company"), twice[1]], links[:1], row=4),
    ]
    graph = merge_mentions(iter(documents))
    assert isinstance(graph, nx.MultiDiGraph)
    assert [list(node.values()) for node in graph.nodes.values()] == [
        ["Café Uno", "company", 3, [1, 4]],
        ["Porto", "place", 2, [1, 4]],
        ["Porto", "company", 1, [3]],
        ["porto", "place", 1, [3]],
    ]
    assert graph.number_of_edges() == 2
    assert dict(graph["Café Uno (company)"]["Porto (place)"]) == {
        "based in": {"label": "based in", "count": 3, "row_numbers": [1, 4]},
        "left": {"label": "left", "count": 1, "row_numbers": [1]},
    }


def test_graphml_has_plain_values_and_an_id_for_each_edge(tmp_path):
    spans = [("a\x00\x1b\ufffe", "x\x01"), ("Porto", "place")]
    odd = extracted("a\x00\x1b\ufffe Porto", spans, [(0, 1, "in\x02"), (0, 0, "is")], row=7)
    graph = merge_mentions([LONG, MARKUP, odd])
    syngraph.write_graphml(graph, tmp_path / "found.graphml")

    read = nx.read_graphml(tmp_path / "found.graphml", force_multigraph=True)
    assert (len(read), read.number_of_edges(), read.is_directed()) == (11, 8, True)
    assert read.nodes["Porto (place)"] == graph.nodes["Porto (place)"] | {"row_numbers": "1 7"}
    assert {"👍🏽 🇫🇷 (😀 &amp;)", r"a\x00\x1b\ufffe (x\x01)"} <= set(read)
    root = ElementTree.parse(tmp_path / "found.graphml")
    assert len({edge.get("id") for edge in root.iterfind(".//{*}edge")}) == 8
    assert {key.get("attr.type") for key in root.iterfind("{*}key")} == {"string", "long"}


@pytest.mark.parametrize("width", [23, 60])
@pytest.mark.parametrize("seed", range(3))
def test_twenty_nodes_are_all_drawn_apart_and_each_arrow_ends_at_its_tail(width, seed):
    view = GraphView(merge_mentions(network(20, 25, random.Random(seed))))
    drawing = view.picture(width)
    boxes = [box for box in drawing.boxes if box.hint]
    assert (len(boxes), view.note()) == (20 + len(view.edges), "")
    assert drawing.width <= width + 1e-6
    for a, b in combinations(boxes, 2):
        (left, right), (upper, lower) = (sorted((a, b), key=lambda x: x.at[i]) for i in (0, 1))
        assert left.at[0] + left.width <= right.at[0] or upper.at[1] + upper.height <= lower.at[1]

    def name_at(point):
        x, y = point
        [box] = (
            each
            for each in boxes
            if -0.01 < x - each.at[0] < each.width + 0.01
            and -0.01 < y - each.at[1] < each.height + 0.01
        )
        return box.hint.split(",")[0].split(":")[0]

    text_of = dict(view.graph.nodes(data="text"))
    drawn = sorted(tuple(map(name_at, line.points)) for line in drawing.lines)
    assert drawn == sorted((text_of[x.head], x.label, text_of[x.tail]) for x in view.edges)


def test_a_large_graph_is_drawn_in_part_with_its_most_frequent_relation():
    documents = network(3_000, 5_000, random.Random(0))
    graph = merge_mentions([*documents, LONG, LONG, LONG])
    written = [text.get_text() for text in syngraph.plot_graph(graph).texts]
    assert len(written) < 90
    assert {"Tidewater Pumps", "owns ×3"} <= set(written)
    assert "30 of 3,007 nodes" in " ".join(written)


def test_an_empty_graph_and_a_loop_can_be_drawn():
    assert "empty" in syngraph.plot_graph(merge_mentions([])).texts[0].get_text()
    loop = merge_mentions([extracted("Porto", [("Porto", "place")], [(0, 0, "near")])])
    assert [x.get_text() for x in syngraph.plot_graph(loop).texts] == ["Porto", "near", "place"]


def test_another_kind_of_graph_is_refused():
    with pytest.raises(syngraph.InputError, match="use plot_tree"):
        syngraph.plot_graph(nx.path_graph(2, nx.DiGraph))
