"""A retrained model beside the old one."""

import json

import numpy as np
import pytest

import syngraph
from syngraph.evaluation.diff import diff_models
from syngraph.evaluation.evaluate import Answer
from tests.support.samples import HOSTILE, QUICK_OPTIONS, reviews, write_csv

OPTIONS = ["--model=textcnn", "--no-report", *QUICK_OPTIONS]
SEEN = "--include-seen"


@pytest.fixture(scope="module")
def old(run, tmp_path_factory):
    """It has one word wrong, spells the labels otherwise, and has rows enough to calibrate."""
    folder = tmp_path_factory.mktemp("old")
    rows = [(text, "Positive" if "dull" in text else label.title()) for text, label in reviews()]
    file = write_csv(folder / "rows.csv", rows)
    run("train", file, "--out", folder / "model", "--set=training.validation_share=0.25", *OPTIONS)
    return folder / "model"


def test_a_better_model_is_called_better_with_the_rows_that_it_fixed(run, model, old, tmp_path):
    file = write_csv(tmp_path / "test.csv", reviews())
    found = json.loads(run("evaluate", model, file, "--against", old, "--json", SEEN).stdout)
    before = json.loads(run("evaluate", old, file, "--json", SEEN).stdout)
    accuracy = found["against"]["figures"]["accuracy"]
    assert (accuracy["old"], accuracy["new"]) == pytest.approx(
        (before["accuracy"], found["accuracy"])
    )
    assert 0 < accuracy["low"] < accuracy["difference"] < accuracy["high"]
    assert list(found["against"]["per_label"]) == ["negative", "positive"]
    fixed = {row["row"] for row in found["against"]["changed"] if row["change"] == "fixed"}
    assert fixed == {row for row, (text, _) in enumerate(reviews(), 1) if "dull" in text}

    piped = run("evaluate", old, "-", "--against", model, SEEN, stdin=file.read_bytes()).stdout
    assert piped.startswith("The new model is worse")
    assert "30 rows broken" in piped


def test_only_a_significantly_worse_model_fails(run, model, old, tmp_path):
    file, options = write_csv(tmp_path / "test.csv", reviews()), ["--fail-if-worse", "--json", SEEN]
    for new, earlier, status in ((old, model, 3), (model, old, 0), (model, model, 0)):
        ran = run("evaluate", new, file, "--against", earlier, *options, status=status)
        assert json.loads(ran.stdout)["against"]["is_worse"] == bool(status)
    assert "needs --against" in run("evaluate", model, file, *options, status=2).stderr


def test_a_model_against_itself_is_not_significant(run, model, prepared):
    said = run("evaluate", model, prepared, "--against", model).stdout
    assert "is not significant" in said
    assert said.endswith("No row changed.\n")


def test_the_report_shows_coverage_and_changed_rows(run, model, old, tmp_path, browse):
    file = write_csv(tmp_path / "test.csv", [(f"dull dull dull {HOSTILE}", "negative"), *reviews()])
    arguments = ["evaluate", model, file, "--against", old, "--report", tmp_path / "report.html"]
    run(*arguments, SEEN)
    page = browse(tmp_path / "report.html")
    assert "better" in page.inner_text("#against")
    assert "100.0%" in page.inner_text("#coverage")
    assert "was dull" in page.text_content("body")
    run(*arguments, "--no-texts")
    assert "dull" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_calibrated_scores_are_stored_and_the_raw_ones_stay(run, old):
    model, texts = syngraph.load(old), ["The film was great.", "the film"]
    slope = json.loads((old / "syngraph.json").read_bytes())["calibration"]["slope"]
    powers = model.raw_scores(texts) ** slope
    np.testing.assert_allclose(model.predict_proba(texts), powers / powers.sum(1, keepdims=True))
    assert slope != pytest.approx(1)
    line = json.loads(
        run("predict", old, "--text", texts[1], "--format=jsonl", "--raw-scores").stdout
    )
    assert list(line["raw_scores"].values()) == pytest.approx(model.raw_scores(texts)[1], abs=1e-5)


@pytest.mark.parametrize("stray_is_new", [True, False])
def test_both_macro_averages_cover_the_same_labels(stray_is_new):
    """One answer is a label that no row has, and that the other model never gives."""
    truth = ["a"] * 10 + ["b"] * 10

    def answers(labels):
        pairs = enumerate(zip(truth, labels, strict=True))
        return [Answer(row, f"text {row}", (x,), (y,), 1.0) for row, (x, y) in pairs]

    both, expected = [answers(truth), answers(["c", *truth[1:]])], [1, (18 / 19 + 1) / 2]
    order = 1 if stray_is_new else -1
    change = diff_models(*both[::order], "macro-f1", exact_labels=True).figures["macro-f1"]
    assert [change.old, change.new] == pytest.approx(expected[::order])
