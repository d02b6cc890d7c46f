import pytest

from syngraph.data.checks import check_corpus
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.corpus import load_corpus, split_files
from tests.support.samples import write_csv


def examples(*rows):
    return [Example(row, text, (label,)) for row, (text, label) in enumerate(rows, start=1)]


def test_a_folder_is_read_by_its_file_names(tmp_path):
    for name in ("Train.csv.gz", "dev.jsonl", "test.tsv", "test-multi.csv", "README.md"):
        (tmp_path / name).touch()
    found = {split: path.name for split, path in split_files(tmp_path).items()}
    assert found == {"train": "Train.csv.gz", "val": "dev.jsonl", "test": "test.tsv"}
    (tmp_path / "val.csv").touch()
    assert split_files(tmp_path)["val"] == (tmp_path / "dev.jsonl", tmp_path / "val.csv")


def test_rows_without_text_or_label_are_skipped_and_named(tmp_path, notes):
    path = write_csv(tmp_path / "x.csv", [("a b", "x"), ("  ", "x"), ("c d", ""), ("e f", "y")])
    corpus = load_corpus(path, ReadOptions(), {})
    assert [example.row for example in corpus.splits["train"]] == [1, 4]
    assert "1 row with no text: row 2" in notes.text
    assert "1 row with no label: row 3" in notes.text


@pytest.mark.parametrize(
    ("exact", "expected"), [(False, {"Positive"}), (True, {"Positive", "positive", "POSITIVE"})]
)
def test_spellings_of_a_label_merge_into_the_commonest_in_training(tmp_path, exact, expected):
    spellings = {"train": ["positive", "Positive", " Positive "], "test": ["POSITIVE"] * 9}
    for split, labels in spellings.items():
        write_csv(tmp_path / f"{split}.csv", [("a b", label) for label in labels])
    corpus = load_corpus(tmp_path, ReadOptions(exact_labels=exact), {})
    assert {x for rows in corpus.splits.values() for e in rows for x in e.labels} == expected


def test_a_label_is_the_same_however_it_was_typed(tmp_path):
    typed = ["good", "good", "Good.", "ｇｏｏｄ", "\u200bgood", "5", "5", "5.00", "C", "C++", "C#"]
    file = write_csv(tmp_path / "a.csv", [("a b", label) for label in typed])
    [rows] = load_corpus(file, ReadOptions(), {}).splits.values()
    assert {label for example in rows for label in example.labels} == {"good", "5", *typed[-3:]}


def test_a_later_split_needs_no_groups_and_may_write_numbers_otherwise(tmp_path):
    train = write_csv(
        tmp_path / "a.csv", [("a b", "1.0", "x"), ("c d", "1.10", "y")], ("text", "label", "by")
    )
    test = write_csv(tmp_path / "b.csv", [("e f", "1"), ("g h", "1.1")])
    corpus = load_corpus(train, ReadOptions(group_column="by"), {"test": test})
    assert [e.labels for e in corpus.splits["test"]] == [("1.0",), ("1.1",)]


def test_labels_that_nothing_can_be_learned_from():
    with pytest.raises(InputError, match="two or more"):
        check_corpus(Corpus({"train": examples(("a", "x"), ("b", "x"))}))
    with pytest.raises(InputError, match="wrong column"):
        check_corpus(Corpus({"train": examples(*((f"text {n}", f"id {n}") for n in range(50)))}))


def test_copies_and_rare_labels_are_noted(notes):
    train = examples(("same", "x"), ("Same ", "y"), ("other", "x"))
    check_corpus(Corpus({"train": train, "test": examples(("other", "x"), ("new", "x"))}))
    assert "Only one training row has each of the labels 'y'" in notes.text
    assert "Copies of 1 training text have different labels" in notes.text
    assert "The text of 1 test row is also in train" in notes.text
