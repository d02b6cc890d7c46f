"""Splits that lie in several files, in one column, or have no labels."""

import pytest

from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.corpus import load_corpus, load_split
from tests.support.tables import delimited, frame

ROWS = [
    ("a warm film", "good"),
    ("so very fine", "good"),
    ("a dull one", "bad"),
    ("too slow", "bad"),
]
HEADER = ("text", "label")
TEXTS, LABELS = ("".join(f"{cell}\n" for cell in column) for column in zip(*ROWS, strict=True))
GOOD, BAD = "a warm film\nso very fine\n", "a dull one\n\ntoo slow\n"


def table(rows=ROWS, header=HEADER):
    return delimited([header, *rows])


FIRST, SECOND = table(ROWS[:2]), table([row[::-1] for row in ROWS[2:]], HEADER[::-1])
IN_PARTS = {
    "Hugging Face": {
        f"train-0000{at}-of-00002-{hashed * 8}.parquet": frame([HEADER, *rows]).to_parquet()
        for at, hashed, rows in ((0, "a1", ROWS[:2]), (1, "2b", ROWS[2:]))
    },
    "numbered": {"train9.csv": FIRST, "train10.csv": SECOND, "train11.csv": table([])},
    "a folder of parts": {
        "train/part-0.csv": FIRST,
        "train/part-1.csv": SECOND,
        "train/_SUCCESS": "",
    },
    "no split named": {"week 1.csv": FIRST, "week 2.csv": SECOND},
    "texts and labels": {"train_text.txt": TEXTS, "train_labels.txt": LABELS + "\n"},
    "labels beside the split": {"train.txt": TEXTS, "train_labels.txt": LABELS},
    "labels by suffix": {"train.in": TEXTS, "train.label": LABELS},
    "pandas' X and y": {
        "X_train.csv": frame([HEADER, *ROWS]).text.to_csv(),
        "y_train.csv": frame([("text", "mood"), *ROWS]).mood.to_csv(),
    },
    "a list of names beside it": {"train.csv": table(), "train_labels.txt": "good\nbad\n"},
    "a file a label": {"good.txt": GOOD, "bad.txt": BAD, "README": "About\nthese\n"},
    "a column a label": {"good.csv": "text\n" + GOOD, "bad.csv": "text\n" + BAD},
    "headers in another case": {
        "train1.csv": FIRST,
        "train2.csv": table(ROWS[2:], ("Text", "LABEL")),
    },
    "a suffix a label": {"train.good": GOOD, "train.bad": BAD},
    "a file a label in a split": {"train/my_good.txt": GOOD, "train/my_bad.txt": BAD},
}


@pytest.mark.parametrize("layout", IN_PARTS)
def test_a_split_in_several_files(load, layout):
    [(split, rows)] = load(IN_PARTS[layout]).items()
    assert split == "train"
    assert rows in (ROWS, [*ROWS[2:], *ROWS[:2]] if "a label" in layout else ROWS)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.csv": table(), "train.tsv": table()}, "If they are copies, keep one"),
        ({"train1.csv": FIRST, "train2.csv": table(header=("review", "tag"))}, "the same header"),
        ({"train_text": TEXTS, "train_labels": "good\n"}, "has 4 rows, and .* has 1"),
        ({"train_x.csv": "id,text\n1,a\n", "train_y.csv": "id,label\n2,b\n"}, "different ids"),
        ({"train_x.csv": "Key,text\n1,a\n", "train_y.csv": "key,label\n2,b\n"}, "different ids"),
        ({"train_x.csv": "id,text\n1,a\n2,b\n", "train_y.csv": "2,x\n1,x\n"}, "different ids"),
        ({"mail1.txt": GOOD, "mail2.txt": BAD, "mail10.txt": BAD}, "no folder of text files"),
        ({"mail1.txt": GOOD, "mail2.txt": BAD}, "no folder of text files"),
    ],
)
def test_files_that_do_not_make_one_table(load, files, message):
    with pytest.raises(InputError, match=message):
        load(files)


def test_a_missing_part_is_noted(load, notes):
    load({"train-0-of-3.csv": FIRST, "train-2-of-3.csv": SECOND})
    assert "is one of 3 parts, and its folder has 2" in notes.text


def test_versions_that_pass_for_parts_are_noted(load, notes):
    load({"train1.csv": FIRST, "train2.csv": SECOND}, "parts")
    assert "repeats" not in notes.text
    load({"train_v1.csv": FIRST, "train_v2.csv": table()})
    assert "train_v2.csv repeats most of" in notes.text


def test_joined_files_with_swapped_columns_are_refused(load):
    with pytest.raises(
        InputError, match=r"row 3: 'label', 'text' is a second header.*train-1\.csv"
    ):
        load(FIRST + SECOND, "joined.csv")
    assert load({"train-1.csv": FIRST, "train-2.csv": SECOND}) == {"train": ROWS}
    assert load(FIRST + table(ROWS[2:], ("Text", "LABEL")), "joined.csv") == {"train": ROWS}


@pytest.mark.parametrize(
    "test",
    [
        "id,text\n1,a b\n",
        "text\na b\n",
        "text,target\na b,\n",
        "text,target\na b,-1\n",
        "text,target\na b,?\n",
        "text,paid\na b,1\n",
        "text,city\na b,Oslo\n",
    ],
)
@pytest.mark.parametrize("options", [{}, {"label_column": "target"}, {"learn_none": True}])
def test_a_test_file_without_labels_is_left_out(load, notes, test, options):
    train = "text,paid,target\na b,1,0\nc d,0,1\n"
    assert list(load({"train.csv": train, "test.csv": test}, **options)) == ["train"]
    assert "Left out the test split, which has no labels" in notes.text
    assert "test.csv" in notes.messages[-1]


def test_a_test_files_labels_may_lie_beside_it(load):
    files = {"train.csv": "id,text,a,b\n1,x y,1,0\n", "test.csv": "id,text\n2,y z\n3,z w\n"}
    files |= {"test_labels.csv": "id,a,b\n2,-1,-1\n3,0,1\n", "test/1.png": b"\x89PNG"}
    assert load(files) == {"train": [("x y", "a")], "test": [("z w", "b")]}


def test_a_test_file_that_was_asked_for_needs_labels(put):
    train, test = put(table(), "a.csv"), put("text,city\na b,Oslo\n", "b.csv")
    with pytest.raises(InputError, match="'city' has none of the known labels"):
        load_corpus(train, ReadOptions(), {"test": test})


def test_a_test_file_may_call_its_labels_otherwise(load):
    files = {"train.csv": table(), "test.csv": table(header=("text", "verdict"))}
    assert load(files) == {"train": ROWS, "test": ROWS}


def with_splits(*splits, name="split"):
    return table([(*row, x) for row, x in zip(ROWS, splits, strict=True)], ("text", "mood", name))


@pytest.mark.parametrize("name", ["split", "Usage"])
def test_a_column_assigns_rows_to_splits(load, name):
    content = with_splits("TRAIN", "dev", "", "test", name=name)
    expected = {"train": [ROWS[0], ROWS[2]], "val": [ROWS[1]], "test": [ROWS[3]]}
    assert load(content) == load(content, split_column=name) == expected
    assert load(content, split_column="") == {"train": ROWS}


def test_a_column_of_other_values_splits_nothing(load, notes):
    content = with_splits("train", "train", "holdout", "test")
    assert load(content) == {"train": ROWS}
    assert "'split' has 'holdout' instead of train, val or test" in notes.text
    with pytest.raises(InputError, match="'holdout'"):
        load(content, split_column="split")
    assert load(with_splits(*["test"] * 4)) == {"train": ROWS}
    assert len(load("text,label\nby rail,train\nan exam,test\n")["train"]) == 2


def test_a_column_with_no_training_rows_or_the_only_labels_splits_nothing(load):
    held_out = with_splits("dev", "dev", "test", "test")
    assert load({"train.csv": FIRST, "test.csv": held_out}, "folder")["test"] == ROWS
    with pytest.raises(InputError, match="has no train rows"):
        load(held_out, split_column="split")
    for name, labels in (("phase", ("training", "testing")), ("split", ("yes", "no"))):
        rows = list(zip(("a b", "c d"), labels, strict=True))
        assert load(table(rows, ("text", name))) == {"train": rows}


def test_a_column_that_mostly_names_splits_is_noted(load, notes):
    content = with_splits("train", "train", "train", "eval", name="set")
    assert load(content, label_column="mood") == {"train": ROWS}
    assert "'set' has 'eval'" in notes.text


@pytest.mark.parametrize(
    ("last", "rows", "said"), [("test", 1, "only its test"), ("val", 4, "all its")]
)
def test_the_rows_that_are_scored_are_named(put, notes, last, rows, said):
    file = put(with_splits("train", "train", "train", last))
    assert len(load_split(file, None, ReadOptions(), role="test").splits["test"]) == rows
    assert f"used {said} rows" in notes.text
    assert (
        len(load_split(file, None, ReadOptions(split_column=""), role="test").splits["test"]) == 4
    )


def test_a_file_takes_the_place_of_a_columns_split(load, notes):
    files = {"train.csv": with_splits("train", "train", "val", "test"), "test.csv": FIRST}
    assert load(files) == {"train": ROWS[:2], "val": [ROWS[2]], "test": ROWS[:2]}
    assert "left out its test rows" in notes.text


@pytest.mark.parametrize(("split", "row"), [(None, 4), ("val", 3)])
def test_one_split_of_a_column_keeps_its_row_numbers(put, split, row):
    file = put(with_splits("train", "train", "val", "test"), "data/train.csv")
    for data in (file, file.parent):
        [rows] = load_split(data, split, ReadOptions(), role="test").splits.values()
        assert [example.row for example in rows] == [row]
