"""What --out and --report may replace, and what they must not."""

import json
import shutil
import sys

import pytest
from openpyxl import load_workbook

from syngraph.cli.main import main
from tests.support.samples import write_csv

TEXTS = [("A superb evening",), ("Such a dull hour",)]


@pytest.fixture
def texts(tmp_path):
    return write_csv(tmp_path / "texts.csv", TEXTS, ("text",))


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    for name, (text,) in zip(("a.txt", "b.txt"), TEXTS, strict=True):
        (tmp_path / "inbox" / name).write_text(text, "utf-8")
    return tmp_path / "inbox"


def fill_in(sheet):
    if sheet.suffix == ".csv":
        sheet.write_bytes(sheet.read_bytes().replace(b"evening,", b"evening,positive"))
    else:
        book = load_workbook(sheet)
        book.active["B2"] = "checked"
        book.save(sheet)


@pytest.mark.parametrize("command", ["suggest", "predict"])
@pytest.mark.parametrize("name", ["round.xlsx", "round.csv"])
def test_a_sheet_is_replaced_until_someone_edits_it(run, model, texts, tmp_path, command, name):
    sheet = tmp_path / name
    for _ in range(2):
        run(command, model, texts, "--out", sheet)
    fill_in(sheet)
    edited = sheet.read_bytes()
    assert "--overwrite" in run(command, model, texts, "--out", sheet, status=2).stderr
    assert sheet.read_bytes() == edited
    run(command, model, texts, "--out", sheet, "--overwrite")
    assert sheet.read_bytes() != edited


@pytest.mark.parametrize(
    ("command", "name"), [("audit", "a.csv"), ("summarize", "a.xlsx"), ("explain", "a.jsonl")]
)
def test_no_command_replaces_a_table_of_the_users(run, model, data, tmp_path, command, name):
    (tmp_path / name).write_bytes(b"mine")
    reads = [data / "test.csv"] if command == "audit" else [model, data / "test.csv"]
    assert "already exists" in run(command, *reads, "--out", tmp_path / name, status=2).stderr
    assert (tmp_path / name).read_bytes() == b"mine"


def test_a_file_of_an_input_folder_is_never_replaced(run, model, inbox):
    run("predict", model, inbox, "--out", inbox / "a.txt", status=2)
    run("predict", model, inbox, "--out", inbox / "a.txt", "--overwrite", status=2)
    assert (inbox / "a.txt").read_text("utf-8") == TEXTS[0][0]


def test_results_in_the_input_folder_are_not_read_as_rows(run, model, inbox):
    for _ in range(2):
        run("predict", model, inbox, "--out", inbox / "out.jsonl")
        lines = (inbox / "out.jsonl").read_bytes().splitlines()
        assert [(json.loads(line)["text"],) for line in lines] == TEXTS


def test_redirected_standard_input_is_never_replaced(model, texts, monkeypatch, capsys):
    before = texts.read_bytes()
    with texts.open(encoding="utf-8") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(SystemExit):
            main(["predict", str(model), "-", "--out", str(texts)])
    assert "replace the input" in capsys.readouterr().err
    assert texts.read_bytes() == before


def test_a_report_never_replaces_the_rows(run, model, data, tmp_path):
    rows = shutil.copy(data / "test.csv", tmp_path / "rows.html")
    assert "replace the input" in run("evaluate", model, rows, "--report", rows, status=2).stderr


def test_only_the_report_of_a_model_may_be_replaced(run, model, texts, data, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    for name in ("history.jsonl", "vocabulary.json"):
        refused = run("predict", copy, texts, "--format=jsonl", "--out", copy / name, status=2)
        assert "part of the model" in refused.stderr
    (copy / "report.html").write_bytes(b"old")
    run("evaluate", copy, data, "--report", copy / "report.html", "--no-texts")
