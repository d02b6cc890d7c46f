"""A score is about rows that the model has not seen."""

import json
import shutil

from syngraph.data.checks import row_digest
from syngraph.data.example import Example
from syngraph.storage.manifest import LABELLED, MODEL
from tests.support.samples import reviews, write_csv


def test_the_training_file_gets_no_score(run, model, data):
    refused = run("evaluate", model, data / "train.csv", status=2)
    assert "--include-seen" in refused.stderr
    assert not refused.stdout


def test_seen_rows_are_left_out_of_the_score(run, model, tmp_path):
    """Of the five new rows, one has the wrong label."""
    rows = [*reviews()[150:170], *reviews()[200:204], ("The set was really dull.", "positive")]
    file = write_csv(tmp_path / "rows.csv", rows)
    found = json.loads(run("evaluate", model, file, "--json").stdout)
    assert (found["rows"], found["accuracy"], found["left_out_rows"]) == (5, 0.8, 20)
    assert "leave out 20 of 25 rows" in found["notes"][0]
    headline = run("evaluate", model, file, "--include-seen").stdout.splitlines()[0]
    assert "96.0% on 25 rows" in headline
    assert "On the 5 new rows, the accuracy is 80.0%" in headline


def test_a_split_that_is_named_is_scored_and_marked(run, model, prepared):
    found = json.loads(run("evaluate", model, prepared, "--split=val", "--json").stdout)
    assert (found["rows"], found["seen_rows"], found["left_out_rows"]) == (40, 40, 0)
    assert "All of these rows were used" in found["notes"][0]


def test_two_models_are_compared_on_rows_that_neither_has_seen(run, model, prepared, tmp_path):
    old, info = shutil.copytree(model, tmp_path / "old"), MODEL.read_manifest(model)
    digests = [row_digest(Example(1, text)) for text, _ in reviews()[200:210]]
    (old / LABELLED).write_text(json.dumps(digests), "utf-8")
    MODEL.write_manifest(old, info)
    found = json.loads(run("evaluate", model, prepared, "--against", old, "--json").stdout)
    assert found["rows"] == found["against"]["rows"] == 30
