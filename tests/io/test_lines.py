"""Lines in a pattern, and tables with another quote character."""

import json
import shlex

import pytest

from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from tests.support.samples import QUICK_OPTIONS, reviews
from tests.support.tables import delimited

ROWS = [
    (f"{text}, at 5 @home" + ", really" * (at % 3), x)
    for at, (text, x) in enumerate(reviews()[:24])
]


def written(pattern, rows=ROWS):
    return "".join(pattern.format(text=text, label=label) + "\n" for text, label in rows)


@pytest.mark.parametrize("name", ["data.txt", "data.csv"])
@pytest.mark.parametrize(
    "pattern",
    ["{label} {text}", "{text}@{label}", "{label} ::: {text}", "{label},{text}", "{text} {label}"],
)
def test_the_refusal_gives_the_line_format_that_fits(read, pattern, name):
    with pytest.raises(InputError, match="are its labels, pass --line-format") as caught:
        read(written(pattern), name)
    [advised] = shlex.split(str(caught.value).rpartition("--line-format")[2].removesuffix("."))
    assert read(written(pattern), name, line_format=advised) == ROWS


def test_prose_is_not_said_to_have_labels(read):
    with pytest.raises(InputError, match="If each line includes its label"):
        read("the lid is bent\nit came late\nall is well\n", "data.txt")


def test_every_field_is_a_column(read):
    content = "<7> a\tx <y> z (web)\n\n<8> b|c\tz (w) (mail)\r\n"
    pattern = r"<{id}> {label}\t{text} ({by})"
    assert read(content, line_format=pattern) == [("x <y> z", "a"), ("z (w)", "b|c")]
    assert read(content, line_format=pattern, label_column="by")[1] == ("z (w)", "mail")
    assert read(content, line_format=pattern, labelled=False) == ["x <y> z", "", "z (w)"]
    assert read('text\n{"a": 1}', line_format="{text}", labelled=False) == ["text", '{"a": 1}']


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"line_format": "{text}@{label}"}, "line 2: 'c d' is not of the form"),
        ({"line_format": "{label}{text}"}, "a separator between fields"),
        ({"line_format": "{label}"}, "needs {text}"),
        ({"quote": "''"}, "--quote takes one mark"),
    ],
)
def test_what_does_not_fit_is_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read("a b@x\nc d\n", **options)


def test_a_remembered_format_applies_only_where_it_finds_known_labels(read):
    model = {"remembered": ReadOptions(line_format="{label} {text}"), "known": ["good", "bad"]}
    assert read("good a b\nBad c d\n", "new", labelled=False, **model) == ["a b", "c d"]
    assert read("good a b\nso c d\n", "new", labelled=False, **model) == ["good a b", "so c d"]
    assert read("text,label\ngood a,bad\n", **model) == [("good a", "bad")]


def test_other_splits_may_be_of_another_format(load):
    files = {"train.txt": "x a b\ny c d\n", "val.csv": "text,label\ne f,x\n", "test.txt": "g h\n"}
    expected = {"train": [("a b", "x"), ("c d", "y")], "val": [("e f", "x")]}
    assert load(files, line_format="{label} {text}") == expected


def test_single_quotes_are_noticed_where_they_hold_the_table_together(read, notes):
    rows = [('it\'s bent; "badly"', "x"), ("late", "y"), ("all fine", "x")]
    content = delimited([("text", "label"), *rows], delimiter=";", quotechar="'")
    assert read(content) == read(content, quote="'") == rows
    assert read(content, labelled=False) == [text for text, _ in rows]
    assert """read with --quote "'", which""" in notes.text


def test_a_quote_that_is_not_needed_must_be_named_or_remembered(read):
    content, single = "text,label\n'a b',x\n", ReadOptions(quote="'")
    assert read(content) == [("'a b'", "x")]
    assert read(content, quote="'") == read(content, remembered=single) == [("a b", "x")]
    assert read("text,label\n\"a, b\",x\n'c',y\n", remembered=single)[0] == ("a, b", "x")
    assert read('text,label\n"a b,x\n"c",y\n', quote="") == [('"a b', "x"), ('"c"', "y")]


def test_a_model_remembers_the_options_of_its_command(run, tmp_path):
    file, model = tmp_path / "rows.txt", tmp_path / "model"
    sides = ["train"] * 20 + ["test"] * 4
    lines = written("{label} {text}").splitlines()
    file.write_text("".join(f"{side}/{line}\n" for side, line in zip(sides, lines, strict=True)))
    reading = ["--line-format={part}/{label} {text}", "--split-column=part", "--learn-none"]
    run("train", file, "--out", model, "--model=textcnn", "--no-report", *reading, *QUICK_OPTIONS)
    assert json.loads(run("evaluate", model, file, "--json", "--include-seen").stdout)["rows"] == 4
    predicted = run("predict", model, file, "--format=jsonl").stdout.splitlines()
    assert [json.loads(line)["text"] for line in predicted] == [text for text, _ in ROWS]
