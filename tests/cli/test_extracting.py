"""predict, explain and graph with a trained extractor."""

import csv
import json

import networkx as nx
import pytest

import syngraph
from tests.support import documents
from tests.support.pages import assert_legible
from tests.support.samples import EMOJI, HOSTILE, WIDTHS

pytestmark = pytest.mark.xdist_group("extractor")

TEXTS = ["Norvik makes rope. Norvik is based in Oslo.", "", "Norvik makes rope."]
ASKED = [f"--text={text}" for text in TEXTS]


def lines(result):
    return list(map(json.loads, result.stdout.splitlines()))


def test_the_rows_the_file_of_the_graph_and_python_agree(run, extractor, extractor_folder, put):
    folder = put({f"{at}.txt": text for at, text in enumerate(TEXTS)}, "reports")
    rows = csv.DictReader(
        run("predict", extractor_folder, folder, "--format=csv").stdout.splitlines()
    )
    assert [(x["file"], x["head"], x["relation"], x["tail"], x["note"]) for x in rows] == [
        ("0.txt", "Norvik", "makes", "rope", ""),
        ("0.txt", "Norvik", "based in", "Oslo", ""),
        ("1.txt", "", "", "", "blank text"),
        ("2.txt", "Norvik", "makes", "rope", ""),
    ]
    run("predict", extractor_folder, folder, "--out", out := folder.with_suffix(".graphml"))
    graph, saved = extractor.graph(TEXTS), nx.read_graphml(out)
    ends = "Norvik (company)", "rope (product)"
    assert graph.edges[*ends, "makes"] == {"label": "makes", "count": 2, "row_numbers": [1, 3]}
    assert (saved.edges[ends]["row_numbers"], list(saved)) == ("1 3", list(graph))


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("command", ["predict", "explain"])
def test_pages_keep_markup_as_text(run, extractor_folder, tmp_path, browse, command, width):
    hostile = f"--text={HOSTILE} {' '.join(EMOJI)}. Norvik makes paint."
    run(command, extractor_folder, *ASKED, hostile, "--out", tmp_path / "found.html")
    page = browse(tmp_path / "found.html", width)
    last = page.locator("article").last
    assert "makes" in last.locator("svg:visible").first.text_content()
    assert all(each in last.text_content() for each in ("<script>", *EMOJI))
    assert_legible(page.locator("article").first.locator("svg:visible text"), width)


def test_explain_gives_the_answers_of_predict_with_paths(
    run, extractor, extractor_folder, tmp_path
):
    predicted = lines(run("predict", extractor_folder, *ASKED, "--format=jsonl"))
    picture = tmp_path / "why.svg"
    explained = lines(run("explain", extractor_folder, *ASKED, "--json", "--out", picture))
    assert [each["spans"] for each in explained] == [each["spans"] for each in predicted]
    words, second = explained[0]["words"], explained[0]["relations"][1]
    assert [words[at]["text"] for at in second["path"]] == ["Norvik", "based", "in", "Oslo"]
    assert extractor.explain(TEXTS[0]).paths[1] == second["path"]
    assert "Norvik → Oslo: based in" in picture.read_text("utf-8")
    assert "path: Norvik ←nsubjpass─ based" in run("explain", extractor_folder, *ASKED).stdout


def test_a_model_of_spans_without_trees(run, tmp_path):
    settings = documents.SETTINGS | {"context.syntax": False, "training.epochs": 6}
    model = syngraph.Extractor(vectors="learned", settings=settings)
    model.fit([each | {"relations": []} for each in documents.documents(80)]).save(tmp_path / "m")
    header, first, *_ = run("predict", tmp_path / "m", *ASKED).stdout.splitlines()
    assert header.split() == ["row", "span", "span_label", "score", "sentence"]
    assert first.split()[:3] == ["1", "Norvik", "company"]
    shown = " ".join(run("explain", tmp_path / "m", *ASKED).stdout.split())
    assert "Oslo pobj [place]" in shown
    assert "This model does not read trees." in shown
    assert model.graph(TEXTS).nodes["Norvik (company)"]["count"] == 3


@pytest.mark.parametrize(
    ("command", "option", "message"),
    [
        ("predict", "--find-targets", "--find-targets applies only to a classifier"),
        ("predict", "--target=rope", "--target applies only to a classifier"),
        ("predict", "--min-score=0.5", "Use --threshold instead"),
        ("predict", "--format=graphml", "needs --out FILE.graphml"),
        ("explain", "--method=shapley", "--method applies only to a classifier"),
        ("explain", "--label=makes", "--label applies only to a classifier"),
    ],
)
def test_options_that_do_not_suit_an_extractor(run, extractor_folder, command, option, message):
    assert message in run(command, extractor_folder, *ASKED, option, status=2).stderr


@pytest.mark.parametrize("name", ["found.graphml", "found.html"])
def test_a_classifier_writes_no_graph(run, model, tmp_path, name):
    refused = run("predict", model, *ASKED, "--out", tmp_path / name, status=2)
    assert "this model is a classifier" in refused.stderr
    assert not list(tmp_path.iterdir())
