import csv
import io
import json

import pytest

from syngraph.disk.cache import cache_folder
from tests.support.samples import write_csv

HOSTILE = ["=1+1", " @SUM(A1)", "-5", "-5 stars", "[red]<script>", "\x1b[2J\x9b\u202e"]


def csv_rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_jsonl_has_one_row_for_each_line_with_blanks_marked(run, model):
    result = run(
        "predict", model, "-", "--format", "jsonl", stdin="The film was great.\n   \nbad\n\n"
    )
    first, blank, third, last = map(json.loads, result.stdout.splitlines())
    assert list(first) == ["row", "text", "label", "labels", "scores"]
    assert (first["row"], first["label"], first["labels"]) == (1, "positive", ["positive"])
    assert sum(first["scores"].values()) == pytest.approx(1)
    assert (blank["text"], blank["label"], blank["labels"]) == ("   ", None, [])
    assert (third["row"], last["row"], last["note"]) == (3, 4, "blank text")


def test_csv_keeps_every_input_column(run, model, tmp_path):
    header = ("row", "label", "Score", "text")
    rows = [("007", "mine", "1.10", "The café was awful."), ("008", "", "", "")]
    run(
        "predict",
        model,
        write_csv(tmp_path / "in.csv", rows, header),
        "--out",
        tmp_path / "out.csv",
    )
    written = (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert written.startswith("\ufeffrow,label,Score,text,predicted_label,score_2,runner_up,")
    _, first, blank = csv.reader(io.StringIO(written))
    assert (*first[:5], first[6]) == (*rows[0], "negative", "positive")
    assert blank == [*rows[1], "", "", "", "", "blank text"]


def test_the_input_is_never_replaced(run, model, tmp_path):
    file = write_csv(tmp_path / "in.csv", [("fine",)], ("text",))
    run("predict", model, file, "--out", file, status=2)
    assert file.read_bytes() == b"text\r\nfine\r\n"


def test_users_text_stays_text(run, model):
    command = ["predict", model, *(f"--text={text}" for text in HOSTILE)]
    guarded = [row["text"] for row in csv_rows(run(*command, "--format", "csv"))]
    assert guarded[:4] == ["'=1+1", "' @SUM(A1)", "-5", "'-5 stars"]
    assert [row["text"] for row in csv_rows(run(*command, "--format", "csv", "--raw"))] == HOSTILE

    table, lines = run(*command).stdout, run(*command, "--format", "jsonl").stdout
    assert [json.loads(line)["text"] for line in lines.splitlines()] == HOSTILE
    assert "[red]<script>" in table
    assert "\\x1b[2J\\x9b\\u202e" in table
    assert not set(table + lines) & set("\x1b\x9b\u202e")


def test_the_batch_size_changes_no_score(run, model, data):
    def scores(size):
        result = run("predict", model, data / "test.csv", "--format=jsonl", "--batch-size", size)
        return [json.loads(line)["scores"]["positive"] for line in result.stdout.splitlines()]

    alone, together = scores(1), scores(64)
    assert len(alone) == 40
    assert alone == pytest.approx(together, abs=1e-5)


def test_predicting_writes_nothing_to_the_cache(run, model):
    def state():
        return {path: path.stat().st_mtime_ns for path in cache_folder().rglob("*")}

    before = state()
    run("predict", model, "--text", "A sentence that no other test has parsed")
    assert state() == before
