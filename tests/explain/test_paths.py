"""Relations on their trees, given made-up results."""

import random

import networkx as nx
import numpy as np
import pytest

import syngraph
from syngraph.cli.output.paths import print_paths
from syngraph.explain.extraction import ExtractionExplanation
from syngraph.explain.extraction_view import ExtractionView
from syngraph.tree_paths import Paths
from tests.support.extractions import LONG, MARKUP, extracted
from tests.support.pages import assert_legible
from tests.support.samples import WIDTHS

SHORT = extracted(
    "Oslo slept. The pump was made in Porto.",
    [("Oslo", "place"), ("The pump", "product"), ("Porto", "place")],
    [(1, 2, "made in")],
)


def explained(found, reads_trees=True, **options):
    return ExtractionExplanation(found, syngraph.parse(found.text, **options), reads_trees)


@pytest.mark.parametrize("seed", range(20))
def test_a_path_is_the_shortest_that_networkx_finds(seed):
    chance = random.Random(seed)
    heads = [None, *(chance.randrange(at) for at in range(1, 15))]
    graph = nx.Graph(list(enumerate(heads))[1:])
    sources, goals = (chance.sample(range(15), 2) for _ in range(2))
    path = Paths.of(heads).shortest(*(np.isin(range(15), x) for x in (sources, goals)))
    shortest = [nx.shortest_path(graph, a, b) for a in sources for b in goals]
    assert path in shortest
    assert len(path) == min(map(len, shortest))


def test_json_has_the_words_from_the_head_to_the_tail():
    record = explained(SHORT).to_dict()
    [relation] = record["relations"]
    assert [record["words"][at]["text"] for at in relation["path"]] == "pump made in Porto".split()


def test_a_path_from_a_span_to_one_inside_it_starts_at_its_own_words():
    assert ExtractionView(explained(LONG)).trees[0].route() == "of ─pobj→ Lisbon"


def test_the_terminal_marks_the_spans_and_the_path_and_claims_no_more(capsys):
    print_paths([ExtractionView(explained(SHORT, reads_trees=False))])
    shown = capsys.readouterr().out
    assert "The pump → Porto: made in (0.75)" in shown
    assert "path: pump ←nsubjpass─ made ─prep→ in ─pobj→ Porto" in shown
    lines = [" ".join(line.split()[1:]) for line in shown.splitlines()]
    assert {"The det [product]", "was auxpass", "in prep on the path"} <= set(lines)
    assert "Oslo nsubj [place]" in lines
    assert "does not measure what the model relied on. This model does not read trees." in shown


@pytest.mark.parametrize("width", WIDTHS)
def test_a_page_lights_the_path(show, width):
    page = show(explained(SHORT), width)
    tree = page.locator("details svg:visible").first
    assert tree.locator(".path").count() == 3 + 1
    assert tree.locator(".target title").all_text_contents() == ["product", "product", "place"]
    for found in (LONG, MARKUP):
        page = show(explained(found), width)
        assert_legible(page.locator("details[open] svg:visible text"), width)
        assert not page.locator("b, u, hr").count()


def test_without_a_parser_no_path_is_made_up():
    found = explained(SHORT, parser="words")
    assert found.paths == [[]]
    assert "there are no trees" in found.to_html()


def test_only_the_first_trees_of_many_are_drawn():
    many = extracted(SHORT.text, [(x.text, x.label) for x in SHORT.spans], [(1, 2, "in")] * 50)
    assert explained(many).to_html().count("<details") == 20
    assert "Only the first 20 trees" in explained(many).to_html()
