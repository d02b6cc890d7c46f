import csv
import io
import json
from datetime import datetime

import numpy as np
import openpyxl
import pytest

from syngraph.parsing.spacy_download import find_spacy_model
from syngraph.utils.cache import cache_folder
from tests.support.samples import write_csv
from tests.support.tables import workbook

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


@pytest.mark.parametrize("blanks", ["\n  \n", "text,label\n,a\n  ,b\n"])
def test_only_blanks_give_rows_without_labels(run, model, blanks):
    lines = run("predict", model, "-", "--format=jsonl", stdin=blanks).stdout.splitlines()
    assert [json.loads(line)["label"] for line in lines] == [None, None]


def test_no_network_and_a_home_that_cannot_be_written_change_no_score(
    run, model, tmp_path, monkeypatch
):
    command = ("predict", model, "--text=not bad", "--format=jsonl")
    expected, parser = run(*command).stdout, find_spacy_model("en_core_web_sm")
    (tmp_path / "file").touch()
    for name in ("HOME", "SYNGRAPH_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "file" / "home"))
    assert run(*command, f"--parser=spacy:{parser}").stdout == expected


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


def test_a_spreadsheet_goes_out_as_one_with_its_types(run, model, tmp_path):
    header = ("id", "when", "paid", "text")
    rows = [(7, datetime(2024, 3, 1, 9, 30), True, "The café was awful."), ("007", None, 1.5, "")]
    (tmp_path / "in.xlsx").write_bytes(workbook(A=[header, *rows]))
    run("predict", model, tmp_path / "in.xlsx", "--out", tmp_path / "out.xlsx")
    names, first, blank = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert names[:6] == (*header, "predicted_label", "score")
    assert first[:5] == (*rows[0], "negative")
    assert first[5] + first[7] == pytest.approx(1)
    assert blank == (*rows[1][:3], *[None] * 5, "blank text")
    run("predict", model, "--text=a", "--format=xlsx", status=2)


def test_xlsx_has_no_formula_and_says_what_it_cannot_hold(run, model, tmp_path):
    texts = ["=1+1", "{=1+1}", "http://a.example", "<r><t>a</r>", "long " * 7_000]
    result = run("predict", model, *(f"--text={t}" for t in texts), "--out", tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"][1:]
    assert [cell.value.strip() for cell in cells] == [text[:32_767] for text in texts]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    assert "Truncated 1 cell" in result.stderr


def test_nested_json_keeps_its_numbers_in_csv(run, model):
    line = '{"text": "a", "by": {"id": 7}, "spans": [{"at": 1.5}]}'
    [row] = csv_rows(run("predict", model, "-", "--format=csv", stdin=line))
    assert (row["by.id"], row["spans"]) == ("7", '{"at": 1.5}')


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


def test_an_unsure_text_gets_no_label_and_keeps_its_scores(run, model):
    def predict(*options):
        return run("predict", model, "--text=The film was great.", "--text=qzx", *options).stdout

    scores = [max(json.loads(x)["scores"].values()) for x in predict("--format=jsonl").splitlines()]
    least = f"--min-score={np.mean(scores)}"
    sure, unsure = map(json.loads, predict(least, "--format=jsonl").splitlines())
    assert (sure["label"], unsure["label"], unsure["labels"]) == ("positive", None, [])
    assert unsure["note"].startswith("unsure")
    _, row = csv.DictReader(io.StringIO(predict(least, "--format=csv")))
    assert (row["predicted_label"], row["score"]) == ("", f"{scores[1]:.4f}")
    assert "the top label is" in row["note"]
    assert "(unsure)" in predict(least)
