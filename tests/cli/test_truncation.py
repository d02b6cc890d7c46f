"""Every output says which rows were truncated, and says it of no others."""

import csv
import io
import json
from unittest.mock import Mock

import openpyxl
import pytest

from syngraph.cli.output import rows as row_output
from tests.support.samples import QUICK_OPTIONS, THINGS, reviews, write_csv
from tests.support.tiny_encoders import SMALL_BERT

LONG, SHORT = "The plot was dull" + " and then it went on" * 4, "A superb evening"
OPTIONS = ["--model=textcnn", "--max-words=12", *QUICK_OPTIONS]
FORMATS = ["table", "csv", "xlsx", "jsonl"]


@pytest.fixture(scope="module")
def model(run, prepared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("short") / "model"
    run("train", prepared, "--out", folder, "--no-report", *OPTIONS)
    return folder


@pytest.fixture(scope="module")
def aspects(run, tmp_path_factory):
    """It reads one sentence for each target."""
    folder = tmp_path_factory.mktemp("aspects")
    rows = [(x, next(w for w in x.split() if w in THINGS), label) for x, label in reviews()[:120]]
    file = write_csv(folder / "rows.csv", rows, ("text", "aspect", "label"))
    options = [*OPTIONS, "--target-column=aspect", "--epochs=8", "--no-report"]
    run("train", file, "--out", folder / "model", *options)
    return folder / "model"


@pytest.fixture
def texts(tmp_path):
    return write_csv(tmp_path / "texts.csv", [(SHORT,), (LONG,)], ("text",))


@pytest.fixture
def noted(run, tmp_path):
    """Run a command. For each row of its output, give the first two words if it is truncated."""

    def noted(*arguments, form):
        out = tmp_path / f"out.{form}"
        run(*arguments, "--format", form, "--out", out)
        if form == "table":
            lines = (x.partition("(")[2] for x in out.read_text("utf-8").splitlines()[1:])
            pairs = [line.rpartition(") ")[::2] for line in lines]
        else:
            if form == "xlsx":
                header, *cells = openpyxl.load_workbook(out).active.values
                rows = [dict(zip(header, row, strict=True)) for row in cells]
            elif form == "csv":
                rows = csv.DictReader(io.StringIO(out.read_text("utf-8-sig")))
            else:
                rows = map(json.loads, out.read_bytes().splitlines())
            pairs = [(row.get("note") or "", row["text"]) for row in rows]
        return [" ".join(text.split()[:2]) if "truncated" in note else None for note, text in pairs]

    return noted


@pytest.mark.parametrize("form", FORMATS)
def test_predict_and_suggest(noted, model, texts, form):
    for options in ([], ["--min-score=1"]):
        assert noted("predict", model, texts, *options, form=form) == [None, "The plot"]
    assert set(noted("suggest", model, texts, form=form)) == {None, "The plot"}


def test_a_sheet_of_suggestions_with_notes_can_be_trained_on(run, model, tmp_path):
    file = write_csv(tmp_path / "new.csv", [(1, SHORT), (2, LONG)], ("id", "what they said"))
    sheet = tmp_path / "sheet.csv"
    run("suggest", model, file, "--out", sheet, "--text-column=what they said")
    header, *rows = csv.reader(io.StringIO(sheet.read_text("utf-8-sig")))
    write_csv(sheet, [(*row[:2], x, *row[3:]) for x, row in zip("ab", rows, strict=True)], header)
    said = run("preprocess", sheet, "--out", tmp_path / "prepared").stderr
    assert "text in 'what they said', 2 labels in 'label'" in said


@pytest.mark.parametrize(
    ("form", "options"),
    [
        *((form, OPTIONS) for form in FORMATS),
        ("jsonl", ["--max-words=12", f"--encoder={SMALL_BERT}"]),
    ],
)
def test_audit(noted, tmp_path, form, options):
    file = write_csv(tmp_path / "rows.csv", [*reviews()[:11], (LONG, "negative")])
    found = noted("audit", file, "--folds=2", "--top=12", *options, form=form)
    assert (len(found), list(filter(None, found))) == (12, ["The plot"])


def test_explain_and_summarize(run, model, texts, tmp_path):
    asked = ["explain", model, texts, "--method=occlusion"]
    short, long = run(*asked).stdout.split("\n\n")
    assert ("(truncated" in short, "(truncated" in long) == (False, True)
    for name in ("a.jsonl", "a.html", "a.svg"):
        run(*asked, "--out", tmp_path / name)
        assert (tmp_path / name).read_text("utf-8").count("truncated: the model read") == 1

    assert json.loads(run("summarize", model, texts, "--json").stdout)["truncated"] == 1
    assert "The model truncated 1 long text." in run("summarize", model, texts).stdout


@pytest.mark.parametrize("options", [[], ["--no-texts"]])
def test_evaluate(run, model, tmp_path, options):
    labels = [x["label"] for x in _predict(run, model, SHORT, LONG)]
    wrong = ["negative" if label == "positive" else "positive" for label in labels]
    file = write_csv(tmp_path / "rows.csv", zip((SHORT, LONG), wrong, strict=True))
    result = run("evaluate", model, file, "--json", "--report", tmp_path / "r.html", *options)
    assert json.loads(result.stdout)["truncated_rows"] == 1
    top, *rows = (tmp_path / "r.html").read_text("utf-8").split('class="mistake"')
    assert "truncated 1 long text" in top
    assert sorted(("Row 2" in row, "(truncated" in row) for row in rows) == [
        (False, False),
        (True, True),
    ]


@pytest.mark.parametrize("form", FORMATS)
def test_a_text_that_was_not_searched_to_its_end(noted, aspects, monkeypatch, form):
    monkeypatch.setattr("syngraph.tasks.target_finding.DOCUMENT_WORDS", 20)
    texts = ["--text=The plot was dull.", f"--text={'The film was great. ' * 10}"]
    whole, *cut = noted("predict", aspects, *texts, "--find-targets", form=form)
    assert (whole, set(cut)) == (None, {"The film"})


def test_the_sentences_around_a_target_are_plain_text_and_not_truncated(run, aspects, tmp_path):
    text = "The film was great. The plot was dull. I left early."
    asked = ["explain", aspects, "--text", text, "--target=plot"]
    printed = run(*asked).stdout
    assert printed.splitlines()[1] == text.replace("plot", "[plot]")
    line = json.loads(run(*asked, "--json", "--out", tmp_path / "a.html").stdout)
    assert [word["text"] for word in line["words"]] == ["The", "plot", "was", "dull", "."]
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "The film was great. <span" in page
    assert "</span> I left early." in page
    assert "did not read" not in printed + page


def test_a_text_with_many_targets_is_formatted_once(run, aspects, monkeypatch):
    text = "The film was great. " * 50
    for name in ("json_line", "ellipsize"):
        monkeypatch.setattr(row_output, name, Mock(wraps=getattr(row_output, name)))
    found = _predict(run, aspects, text, options=["--find-targets"])
    assert [line["text"] for line in found] == [text] * 50
    assert len(run("predict", aspects, "--text", text, "--find-targets").stdout.splitlines()) == 51
    calls = row_output.json_line.mock_calls + row_output.ellipsize.mock_calls
    assert sum(text in str(call.args[0]) for call in calls) == 1


def _predict(run, model, *texts, options=()):
    result = run(
        "predict", model, *(f"--text={text}" for text in texts), "--format=jsonl", *options
    )
    return list(map(json.loads, result.stdout.splitlines()))
