import csv
import json

import openpyxl
import pytest

from tests.support.samples import QUICK_OPTIONS, reviews, write_csv

OPTIONS = ["--model=textcnn", "--folds=3", *QUICK_OPTIONS]
OTHER = {"positive": "negative", "negative": "positive"}
FLIPPED = {10, 50, 90, 130}


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    rows = [("", "positive"), *reviews()]
    rows = [
        (f"=id{row}", text, OTHER[label] if row in FLIPPED else label)
        for row, (text, label) in enumerate(rows, start=1)
    ]
    return write_csv(tmp_path_factory.mktemp("noisy") / "rows.csv", rows, ("row", "text", "label"))


def test_flipped_labels_come_first(run, noisy):
    issues = list(map(json.loads, run("audit", noisy, "--json", *OPTIONS).stdout.splitlines()))
    assert {each["row"] for each in issues[:4]} == FLIPPED
    assert list(issues[0]) == ["row", "text", "label", "suggested", "score"]
    assert all(each["suggested"] == OTHER[each["label"]] for each in issues)
    scores = [each["score"] for each in issues]
    assert scores == sorted(scores, reverse=True)


def test_a_sheet_keeps_the_input_columns(run, noisy, tmp_path):
    run("audit", noisy, "--top=7", "--out", tmp_path / "out.xlsx", *OPTIONS)
    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert header == ("row", "text", "label", "row_2", "suggested", "score")
    assert [row[0] for row in rows] == [f"=id{row[3]}" for row in rows]
    assert len(rows) == 7


def test_several_files_are_audited_together_and_a_later_one_corrects(run, tmp_path):
    rows = [(x, OTHER[y] if at in (10, 50, 90) else y) for at, (x, y) in enumerate(reviews(), 1)]
    first = write_csv(tmp_path / "first.csv", rows[:80])
    second = write_csv(tmp_path / "second.csv", [*rows[80:], reviews()[49]])
    ran = run("audit", first, second, "--format=csv", "--top=2", *OPTIONS)
    found = {(x["file"], x["row"], x["text"]) for x in csv.DictReader(ran.stdout.splitlines())}
    assert found == {(str(first), "10", rows[9][0]), (str(second), "10", rows[89][0])}
    refused = run("audit", first, second, "--out", second, "--overwrite", status=2)
    assert "replace the input" in refused.stderr


def test_a_missing_label_is_found_among_several(run, tmp_path):
    rows = [(text, label + "|sure" * ("really" in text)) for text, label in reviews()]
    at = next(at for at, (text, _) in enumerate(rows) if "really" in text)
    rows[at] = reviews()[at]
    found = run("audit", write_csv(tmp_path / "rows.csv", rows), "--json", "--top=1", *OPTIONS)
    issue = json.loads(found.stdout)
    assert issue["row"] == at + 1
    assert set(issue["suggested"].split("|")) == {rows[at][1], "sure"}


def test_prepared_data_is_audited_by_split(run, prepared):
    found = run("audit", prepared, "--split=val", "--top=99", "--format=csv", *OPTIONS)
    header, *rows = found.stdout.splitlines()
    assert (header, len(rows)) == ("text,label,row,suggested,score", 40)


def test_what_cannot_be_done_is_refused(run, noisy, tmp_path):
    assert "replace the input" in run("audit", noisy, "--out", noisy, status=2).stderr
    few = write_csv(tmp_path / "few.csv", [("a", "x"), ("b", "x"), ("c", "y")])
    assert "Lower --folds" in run("audit", few, *OPTIONS, "--folds=4", status=2).stderr
    assert "When one fold is held out" in run("audit", few, *OPTIONS, status=2).stderr
