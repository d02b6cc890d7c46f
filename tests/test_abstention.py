"""--min-score and --min-familiarity: saved in an export, given in Python, and evaluated."""

import csv
import json

import numpy as np
import pytest
from sklearn.base import clone

import syngraph
from tests.released.common import HERE, json_lines
from tests.support.samples import reviews, write_csv

pytestmark = pytest.mark.xdist_group("abstention")

MODEL = HERE / "69c40e9" / "models" / "default"
ROWS = [(f"{text} Really.", label) for text, label in reviews()[:40]]
TEXTS, LABELS = map(np.array, zip(*ROWS, strict=True))


@pytest.fixture(scope="module")
def measured():
    """Each text's top score and familiarity, by the name of its threshold."""
    model = syngraph.load(MODEL)
    scores = model.predict_proba(TEXTS).max(1)
    return {"min_score": scores, "min_familiarity": model.familiarity(TEXTS)}


@pytest.fixture(scope="module")
def thresholds(measured):
    """Each is in a wide gap near the bottom, so that rounding decides nothing."""
    lowest = {name: np.sort(values)[3:15] for name, values in measured.items()}
    return {name: float(x[np.diff(x).argmax() :][:2].mean()) for name, x in lowest.items()}


@pytest.fixture(scope="module")
def answered(measured, thresholds):
    return np.all([measured[name] >= least for name, least in thresholds.items()], axis=0)


def flags(thresholds):
    return [f"--{name.replace('_', '-')}={value}" for name, value in thresholds.items()]


@pytest.fixture(scope="module")
def export(run, thresholds, tmp_path_factory):
    folder = tmp_path_factory.mktemp("abstention") / "export"
    run("export", MODEL, "--out", folder, *flags(thresholds))
    return folder


def has_label(model):
    return [label is not None for label in model.predict(TEXTS)]


def test_python_applies_given_and_saved_thresholds(export, measured, thresholds, answered):
    assert 0 < answered.sum() < len(TEXTS)
    model = syngraph.load(MODEL, **thresholds)
    assert has_label(model) == has_label(syngraph.load(export)) == answered.tolist()
    assert clone(model).get_params().items() >= thresholds.items()
    familiar = measured["min_familiarity"] >= thresholds["min_familiarity"]
    assert has_label(syngraph.load(export, min_score=0)) == familiar.tolist()
    assert all(has_label(model.set_params(min_score=None, min_familiarity=None)))


def test_the_command_applies_saved_thresholds_and_writes_familiarity(
    run, export, measured, answered, tmp_path
):
    file = write_csv(tmp_path / "rows.csv", ROWS)
    rows = list(csv.DictReader(run("predict", export, file, "--format=csv").stdout.splitlines()))
    assert [bool(row["predicted_label"]) for row in rows] == answered.tolist()
    expected = pytest.approx(measured["min_familiarity"], abs=1e-3)
    assert [float(row["familiarity"]) for row in rows] == expected

    off = "--min-score=0", "--min-familiarity=0"
    lines = json_lines(run("predict", export, file, "--format=jsonl", *off).stdout)
    assert all(line["label"] for line in lines)
    assert [line["familiarity"] for line in lines] == expected
    assert "min-familiarity" in run("info", export).stdout


def test_evaluate_scores_the_answered_rows_apart(run, export, thresholds, answered, tmp_path):
    labels = np.where(np.arange(len(TEXTS)) % 4, LABELS, "negative")
    file = write_csv(tmp_path / "rows.csv", zip(TEXTS, labels, strict=True))
    right = syngraph.load(MODEL).predict(TEXTS) == labels
    expected = thresholds | {"answered_rows": answered.sum(), "accuracy": right[answered].mean()}
    for arguments in ([MODEL, file, *flags(thresholds)], [export, file]):
        found = json.loads(run("evaluate", *arguments, "--json").stdout)
        assert found["abstention"] == pytest.approx(expected)
        assert found["accuracy"] == pytest.approx(right.mean())
    assert "labels 0 of 40 rows" in run("evaluate", export, file, "--min-score=1").stdout


@pytest.mark.parametrize("value", [-0.1, 5, float("nan"), "0.5"])
def test_a_threshold_must_be_from_0_to_1(export, value):
    with pytest.raises(syngraph.InputError, match="min_score= takes a number from 0 to 1"):
        syngraph.load(export, min_score=value)


def test_a_threshold_that_cannot_apply_is_not_saved(run, model, extractor, tmp_path):
    out = tmp_path / "export"
    said = run("export", model, "--out", out, "--min-familiarity=0.05", status=2).stderr
    assert "cannot tell which texts are familiar" in said
    with pytest.raises(syngraph.InputError, match="An extractor scores each span"):
        extractor.export(out, min_score=0.5)
    assert not out.exists()
