"""The forms in which people write down their labels."""

import json

import pytest

from syngraph.errors import InputError
from syngraph.io.label_names import read_label_names
from tests.support.tables import delimited, frame, workbook

DESCRIBED = {"question": "asks how, or why", "fault": "a broken part"}
ROWS, HEADER = list(DESCRIBED.items()), ("Label", "Description")
OBJECTS = [{"id": at, "name": x, "description": y} for at, (x, y) in enumerate(ROWS)]
ODD = ["#urgent", "-1", "C#", "+1", "1.5", "1. FC Ulm", "[spam]", "Arts, crafts", "order # lost"]


def listed(*markers):
    return "".join(f"{marker}{x}: {y}\n" for marker, (x, y) in zip(markers, ROWS, strict=True))


WITH_DESCRIPTIONS = {
    "header.csv": delimited([HEADER, *ROWS]),
    "header.txt": delimited([HEADER, *ROWS], delimiter="\t"),
    "bare.csv": delimited(ROWS),
    "bare.txt": delimited(ROWS),
    "semicolons.csv": "sep=;\n" + delimited(ROWS, delimiter=";"),
    "unquoted.csv": "Team,Description\n" + "".join(f"{x}, {y}\n" for x, y in ROWS),
    "wide.csv": "Our teams\n\n"
    + delimited([[*OBJECTS[0]][::-1], *([*x.values()][::-1] for x in OBJECTS)]),
    "lines.csv": listed("", ""),
    "header.xlsx": workbook(Rows=[("text",), ("a b",)], Labels=[("Teams",), HEADER, *ROWS]),
    "bare.xlsx": workbook(A=[(None, *row) for row in ROWS]),
    "table.parquet": frame([HEADER, *ROWS]).to_parquet(),
    "table.md": "| label | meaning |\n|---|---|\n" + "".join(f"| {x} | {y} |\n" for x, y in ROWS),
    "object.json": json.dumps(DESCRIBED, indent=1),
    "objects.json": json.dumps({"version": 1, "labels": OBJECTS}),
    "objects.jsonl": "\n".join(map(json.dumps, OBJECTS)),
    "nested.json": json.dumps({x: {"description": y} for x, y in ROWS}),
    "pairs.json": json.dumps(ROWS),
    "bullets.txt": "Our teams:\n" + listed("  - ", "  - "),
    "word.txt": listed("•\t", "•\t"),
    "numbers.txt": listed("9. ", "10. "),
    "bold.md": "## Teams\n* **question**: asks how,\n  or why\n* **fault:** a broken part\n",
    "comments.txt": "# teams, by size\n#\n" + listed("", "// old\n"),
}
NAMES_ALONE = {
    "header.txt": "label\nquestion\nfault\n",
    "header.csv": "name\nquestion\nfault\n",
    "title.csv": "Our teams\n\nlabel\nquestion\nfault\n",
    "bare.csv": "question,\nfault,\n",
    "counts.csv": "count,category\n4,question\n9,fault\n",
    "bare.xlsx": workbook(A=[("question",), ("fault",)]),
    "list.json": '[\n "question",\n "fault"\n]',
    "python.txt": "['question', 'fault']",
    "ids.json": '{"question": 0, "fault": 1}',
    "comment.txt": "question  # since May\nfault\n",
}


@pytest.mark.parametrize("name", WITH_DESCRIPTIONS)
def test_names_with_descriptions(put, name):
    assert read_label_names(put(WITH_DESCRIPTIONS[name], name)) == DESCRIBED


@pytest.mark.parametrize("name", NAMES_ALONE)
def test_names_alone(put, name):
    assert read_label_names(put(NAMES_ALONE[name], name)) == {x: x for x in DESCRIBED}


def test_names_that_look_like_markup_are_kept(put):
    for name, content in {
        "lines.txt": "\n".join(ODD),
        "bullets.txt": "".join(f"- {x}\n" for x in ODD),
        "bare.csv": delimited(zip(ODD)),
        "header.csv": "\n".join(["label", *ODD]),
        "list.json": json.dumps(ODD),
    }.items():
        assert list(read_label_names(put(content, name))) == ODD, name
    assert list(read_label_names(put("+\tgood\n-\tbad\n", "signs.txt"))) == ["+", "-"]
    assert list(read_label_names(put("label\ntopic\nname\n", "own.txt"))) == ["topic", "name"]


def test_a_name_describes_itself_unless_words_follow(put):
    lines = '\ufeffcard_arrival\r\n\r\nDESC:why: asks: why\r\n"a: b": both\r\nc\twords\r\nd:\r\n'
    assert read_label_names(put(lines, "names.txt")) == {
        "card_arrival": "card_arrival",
        "DESC:why": "asks: why",
        "a: b": "both",
        "c": "words",
        "d": "d",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "is empty"),
        ("a\n: words\n", "line 2: it has no name"),
        ("a: x\na: y", "named twice"),
        ("label,description\n,words\n", "row 1: it has no name"),
        ('["a",\n"b"', "not valid JSON"),
        ("- a\n  - b\n- c\n", "line 2: .* not at the level"),
        (workbook(A=[("a",)], B=[("b",)]), "Call the one with the names 'labels'"),
    ],
    ids=range(7),
)
def test_a_faulty_file_of_names_is_refused(put, content, message):
    with pytest.raises(InputError, match=message):
        read_label_names(put(content, "names.txt"))
