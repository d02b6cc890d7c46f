import json

import pytest

from syngraph.evaluation.bootstrap import PairedBootstrap
from syngraph.evaluation.extraction import ExtractionEvaluation
from syngraph.io.documents import documents_of
from syngraph.tasks.span_metrics import relation_facts, score_facts
from tests.support.documents import OPTIONS, document, documents, write_jsonl
from tests.support.extractions import extracted
from tests.support.samples import HOSTILE, WIDTHS

pytestmark = pytest.mark.xdist_group("extractor")

TEXT = "Norvik makes rope in Oslo. Elm Mills makes wool. Turin is far."
[TRUTH] = documents_of(
    [
        document(
            TEXT,
            [(0, 6, "co"), (13, 17, "good"), (21, 25, "place"), (27, 36, "co"), (43, 47, "good")],
            [(0, 1, "makes"), (0, 2, "in"), (3, 4, "makes")],
        )
    ]
)
FOUND = extracted(
    TEXT,
    [("Norvik", "co"), ("rope", "good"), ("Oslo", "co"), ("Elm", "co"), ("wool", "good")],
    [(0, 1, "makes"), (0, 2, "in"), (3, 4, "makes"), (1, 0, "makes")],
)


def test_a_relation_needs_its_label_its_direction_and_both_spans():
    found = ExtractionEvaluation("relations", [TRUTH], [FOUND]).to_dict()
    spans, relations = found["spans"], found["relations"]
    assert spans["micro"] == pytest.approx({"precision": 3 / 5, "recall": 3 / 5, "f1": 3 / 5})
    assert relations["micro"] == pytest.approx({"precision": 1 / 4, "recall": 1 / 3, "f1": 2 / 7})
    assert relations["macro"]["f1"] == pytest.approx((2 / 5 + 0) / 2)
    assert relations["per_label"]["makes"]["count"] == 2
    kinds = "missed", "spurious", "mislabelled"
    assert [spans[kind] for kind in kinds] == [1, 1, 1]
    assert [relations[kind] for kind in kinds] == [1, 2, 1]


def test_mistakes_are_shown_in_their_sentences():
    first, second = ExtractionEvaluation("relations", [TRUTH], [FOUND]).mistakes
    assert first.annotated([]).spans[2][:5] == (21, 25, "co", "mislabelled", "place")
    shown = second.annotated([])
    assert shown.text == "Elm Mills makes wool."
    assert [(shown.text[x.start : x.end], x.status) for x in shown.spans] == [
        ("Elm", "spurious"),
        ("wool", None),
        ("Elm Mills", "missed"),
    ]
    assert [(x.head, x.status) for x in shown.relations] == [(0, "spurious"), (2, "missed")]


@pytest.mark.parametrize("metric", ["micro-f1", "macro-f1"])
def test_the_bootstrap_counts_facts_under_their_labels(metric):
    truth, worse = [relation_facts(TRUTH)] * 8, [relation_facts(FOUND)] * 7 + [[]]
    found = PairedBootstrap(truth, {"a": [truth], "b": [worse]}).difference("a", "b", metric)
    assert found.difference == pytest.approx(1 - score_facts(truth, worse).f1(metric))
    assert not found.noise


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    wrong = document(f"Norvik makes rope 😀 {HOSTILE}", [(0, 6, "<b>🏭</b>"), (18, 19, "mood")])
    records = [*documents(20, seed=5, sentences=3), wrong]
    return write_jsonl(tmp_path_factory.mktemp("documents") / "test.jsonl", records)


def test_evaluate_prints_scores_and_mistakes(run, extractor_folder, rows):
    result = run("evaluate", extractor_folder, rows)
    assert "Strict relation F1" in result.stdout
    assert "Norvik → makes → rope" in result.stdout
    assert "lack the labels '<b>🏭</b>', 'mood'" in result.stderr
    found = json.loads(run("evaluate", extractor_folder, rows, "--json").stdout)
    for kind in ("spans", "relations"):
        assert {"micro", "macro", "per_label"} <= found[kind].keys()
        assert 0.8 < found[kind]["micro"]["f1"] < 1


@pytest.mark.parametrize("width", WIDTHS)
def test_the_report_shows_mistakes(run, extractor_folder, rows, browse, tmp_path, width):
    run("evaluate", extractor_folder, rows, "--report", tmp_path / "report.html")
    text = browse(tmp_path / "report.html", width).locator("body").text_content()
    for shown in ("mood (missed)", "should be <b>🏭</b>", "makes (spurious)"):
        assert shown in text


def test_training_resumes_and_quotes_no_text_in_the_model(run, extractor_folder, rows, tmp_path):
    data = write_jsonl(tmp_path / "train.jsonl", documents(20))
    run("preprocess", data, "--out", tmp_path / "prepared")
    arguments = "train", tmp_path / "prepared", "--out", tmp_path / "weak", *OPTIONS, "--epochs=1"
    assert "test relation F1" in run(*arguments, "--test", rows).stdout
    assert "nothing to resume" in run(*arguments, "--resume").stderr
    assert "Norvik" in (tmp_path / "weak.mistakes.html").read_text()
    for name in ("report.html", "README.md", "syngraph.json"):
        assert "Norvik" not in (tmp_path / "weak" / name).read_text()
    assert "relations within a sentence" in run("info", tmp_path / "weak").stdout

    against = run("evaluate", extractor_folder, rows, "--against", tmp_path / "weak").stdout
    assert "The new model is better in micro-f1" in against
    assert "rows fixed" in against


def test_compare_gives_intervals_with_and_without_trees(run, rows, tmp_path):
    data = write_jsonl(tmp_path / "train.jsonl", documents(30))
    arguments = "compare", data, "--test", rows, "--out", tmp_path / "out", "--seeds=1", *OPTIONS
    found = json.loads(run(*arguments, "--epochs=5", "--json").stdout)
    [pair] = found["differences"]
    assert {pair["first"], pair["second"]} == {
        "syntax-bert-capsule",
        "syntax-bert-capsule+no-trees",
    }
    assert pair["low"] <= pair["difference"] <= pair["high"]
    again = run(*arguments, "--epochs=5")
    assert "Reusing 2 finished runs" in again.stderr
    assert "Micro-f1 of relations" in again.stdout
    assert "between real and no trees" in again.stdout


def test_suggest_lists_documents_without_annotations(run, extractor_folder, put):
    path = put("text\nOslo makes Norvik.\nElm Mills makes rope.\nElm Mills makes rope.\n")
    lines = run("suggest", extractor_folder, path, "--json").stdout.splitlines()
    found = {x["row"]: x for x in map(json.loads, lines)}
    assert found.keys() == {1, 2}
    assert "Elm Mills → makes → rope" in found[2]["suggested"]


def test_what_makes_no_sense_says_so(run, extractor_folder, model, rows, data):
    for arguments, message in (
        (("audit", rows), "audit checks the labels of texts or targets"),
        (("evaluate", model, rows), ""),
        (("evaluate", extractor_folder, data / "test.csv"), "spans"),
        (("predict", extractor_folder, rows, "--min-score=0.5"), "--threshold"),
    ):
        assert message in run(*arguments, status=2).stderr
