"""The forms that labels take in a cell and across columns, and rows that have none."""

import json

import pytest

from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.table_reader import read_file
from tests.support.tables import delimited


@pytest.fixture
def labels(read):
    def labels(*cells, header=("label",), **options):
        rows = [("a b", *([cell] if isinstance(cell, str) else cell)) for cell in cells]
        return [found for _, found in read(delimited([("text", *header), *rows]), **options)]

    return labels


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["[1.0, 1.0, 0.0]", "[0.0, 0.0, 0.0]", ""], ["0|1", "(none)", ""]),
        (["[1. 0. 1.]", "[False, True, False]", "[true, false, false]"], ["0|2", "1", "0"]),
        (["[2.0, 5.0]", "[3.0]"], ["2|5", "3"]),
        (["[a, b c]", "[a]", "[]"], ["a|b c", "a", ""]),
        (["{a,b}", "{a}"], ["a|b", "a"]),
        (["[a, b]", "a", "b"], ["a|b", "a", "b"]),
        (["[Other, misc]", "a"], ["[Other, misc]", "a"]),
        (["(0, 5)", "(5, 9)"], ["(0, 5)", "(5, 9)"]),
        (["[np.str_('a'), np.str_('b')]", "[np.int64(3)]"], ["a|b", "3"]),
        (["array(['a', 'b'], dtype=object)", 'c("a", "b")'], ["a|b", "a|b"]),
        (["[red]", "[blue]"], ["[red]", "[blue]"]),
        (["[a, b] and c", "[a]"], ["[a, b] and c", "[a]"]),
        ([json.dumps(["café", "a, b"]), "[['a'], ['b']]"], ["café|a, b", "a|b"]),
        (['{"choices": ["a", "b"]}', '[{"id": 7, "name": "a"}]'], ["a|b", "a"]),
    ],
)
def test_several_labels_in_a_cell(labels, cells, expected):
    assert labels(*cells) == expected


def test_brackets_are_no_part_of_a_label_whatever_the_separator(labels, load):
    assert labels("[a, b]", "[a]", label_separator=",") == ["a|b", "a"]
    assert labels("[a; b]", "[a]", label_separator=";") == ["a|b", "a"]
    files = {"train.csv": 'text,label\nx y,"[a, b]"\n', "test.csv": "text,label\nx z,[a]\n"}
    assert load(files)["test"] == [("x z", "a")]


def test_lists_in_a_list_give_their_items(read):
    records = [{"text": "x y", "label": [["a", "b"]]}, {"text": "x z", "label": ["a b"]}]
    assert read(json.dumps(records)) == [("x y", "a|b"), ("x z", "a b")]


@pytest.mark.parametrize("cell", [[{"start": 0, "end": 2, "label": "PART"}], [[0, 2, "PART"]]])
def test_spans_do_not_become_classes(put, cell):
    records = json.dumps([{"text": "xx y", "label": cell}])
    table = delimited([("text", "label"), ("xx y", json.dumps(cell))])
    for path in (put(records, "a.json"), put(table, "a.csv")):
        [row] = read_file(path, ReadOptions(), labelled=True).examples
        assert (row.labels, row.spans) == ((), ((0, 2, "PART"),))


@pytest.mark.parametrize(
    "cell",
    [
        [{"label": "a", "score": 0.9}, {"label": "b", "score": 0.1}],
        [{"name": "a", "value": True}, {"name": "b", "value": False}],
        [["a", 0.9], ["b", 0.1]],
    ],
)
def test_scores_do_not_become_classes(read, labels, cell):
    message = "'label' holds spans, scores or objects that name no label"
    with pytest.raises(InputError, match=message):
        read(json.dumps([{"text": "x y", "label": cell}]))
    with pytest.raises(InputError, match=message):
        labels(json.dumps(cell))


def test_a_cell_that_only_looks_like_a_list_can_be_kept_whole(labels, notes):
    assert labels("[Lee, A]") == ["Lee|A"]
    assert "--label-separator '' keeps it as one" in notes.text
    with pytest.raises(InputError, match="--label-separator '' takes each cell"):
        labels("[0.5, 1.5]")
    assert labels("[Lee, A]", "[0.5, 1.5]", label_separator="") == ["[Lee, A]", "[0.5, 1.5]"]


@pytest.mark.parametrize(("form", "typed"), [("{};{}", ";"), ("{}\n{}", r"\n"), ("({}, {})", ",")])
def test_lists_are_noted_though_no_label_comes_alone(labels, notes, form, typed):
    cells = [form.format(*pair) for pair in ("ab", "bc", "ca")]
    assert labels(*cells) == cells
    assert f"--label-separator '{typed}'" in notes.text
    assert labels(*cells, label_separator=typed) == ["a|b", "b|c", "c|a"]


@pytest.mark.parametrize("separator", ["#", "/", " "])
def test_the_separator_that_a_note_suggests_works(labels, notes, separator):
    cells = ["a", "b", f"a{separator}b"]
    assert labels(*cells) == cells
    assert f"--label-separator {separator!r}" in notes.text
    assert labels(*cells, label_separator=separator) == ["a", "b", "a|b"]


@pytest.mark.parametrize("start", ["__label__a, __label__b", "__label__a,__label__b;"])
def test_fasttext_labels_lose_their_commas(read, start):
    assert read(f"{start} x, y\n__label__a z w\n") == [("x, y", "a|b"), ("z w", "a")]


def test_zeros_say_that_no_label_applies_and_empty_cells_say_nothing(labels):
    rows, header = [("1.0e+00", "0E-01"), (0, 0), (0, "")], ("a", "b")
    assert labels(*rows, header=header) == ["a", "(none)", ""]
    assert labels(*rows, header=header, learn_none=True) == ["a", "(none)", "(none)"]


def test_lines_without_a_label_are_learned_on_request(load, notes):
    content = "just so\nall well\n__label__a x y\nthanks again\n"
    assert load(content) == {"train": [("x y", "a")]}
    assert "--learn-none learns them as '(none)'" in notes.text
    found = load(content, learn_none=True)["train"]
    assert [label for _, label in found] == ["(none)", "(none)", "a", "(none)"]


def test_names_in_several_columns(labels):
    header = ("first", "second")
    named = {"header": header, "flag_columns": header}
    assert labels(("a", "b"), ("", "c|a"), ("b", "b"), ("", ""), **named) == ["a|b", "c|a", "b", ""]
    for cells in ([("ja", "nein"), ("ja", "ja")], [("0.2", "0.8")]):
        with pytest.raises(InputError, match="where 0 or 1 should be"):
            labels(*cells, **named)
