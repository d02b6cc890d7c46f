"""Several training files, rows without labels, and labels that are only named."""

import json
import re

import numpy as np
import pytest

from syngraph import Classifier
from syngraph.config import ParsingConfig
from syngraph.data.checks import check_corpus
from syngraph.data.options import ReadOptions
from syngraph.data.splits import with_validation
from syngraph.errors import InputError
from syngraph.evaluation.cross_validation import fold_corpus
from syngraph.io.corpus import load_corpus, load_lists, load_split
from syngraph.storage.prepared import open_prepared, write_prepared
from tests.support.samples import reviews

NAMES = {"billing": "charges and refunds", "delivery": "delivery"}
TICKETS = (
    "Ticket,Channel,Message\n"
    "1,chat,I was charged twice for it\n"
    "2,mail,The parcel never came here\n"
    "3,chat,Where is my refund now\n"
    "4,mail,The box was left in the rain\n"
)
SHEET = (
    "Ticket,Channel,Message,Team,suggested_Team,suggestion_score\n"
    "1,chat,I was charged twice for it,billing,delivery,0.5\n"
    "2,mail,The parcel never came here,delivery,billing,0.5\n"
    "3,chat,Where is my refund now,,billing,0.6\n"
)


@pytest.fixture
def corpus_of(put):
    def corpus_of(*contents, names=None, suffix=".csv", **options):
        paths = [put(content, f"{at}{suffix}") for at, content in enumerate(contents)]
        corpus = load_corpus(paths, ReadOptions(**options), {}, names)
        check_corpus(corpus)
        return corpus

    return corpus_of


def texts(examples):
    return [example.text for example in examples]


def labels(corpus):
    return ["|".join(example.labels) for example in corpus.splits["train"]]


def test_rows_without_a_label_are_kept_once_each(corpus_of):
    corpus = corpus_of("text,label\nx y,a\nnew one,\nNew  one,\nX Y,\n,\nz z,b\n")
    assert labels(corpus) == ["a", "b"]
    assert [(e.row, e.text, e.labels) for e in corpus.unlabelled] == [(2, "new one", ())]


@pytest.mark.parametrize(
    "content",
    [
        TICKETS,
        TICKETS.replace("Channel", "Team").replace("chat", "").replace("mail", ""),
        TICKETS.replace("Channel", "label").replace("chat", "").replace("mail", ""),
        TICKETS.replace("Channel", "Channel,Mood").replace("chat", "a,b").replace("mail", "c,d"),
        re.sub(r"(?m)^.*,", "", TICKETS),
    ],
    ids=["another column", "an empty one", "an empty label", "two others", "texts alone"],
)
def test_with_names_no_row_needs_a_label(corpus_of, notes, content):
    corpus = corpus_of(content, names=NAMES)
    assert (labels(corpus), corpus.labels, corpus.label_names) == ([], list(NAMES), NAMES)
    assert texts(corpus.unlabelled) == [line.split(",")[2] for line in TICKETS.splitlines()[1:]]
    assert "found no labels, and kept 4 rows as unlabelled" in notes.text


def test_prose_with_commas_is_no_broken_table(corpus_of):
    lines = ["Well, it came late", "I paid twice", "Late, wet, and broken", "Sorry, no refund"]
    assert texts(corpus_of("\n".join(lines), names=NAMES, suffix=".txt").unlabelled) == lines


def test_without_names_some_row_needs_one(corpus_of):
    for contents in (["text\nx y\n"], ["text,label\nx y,\n"], ["text\nx y\n", "text\nz z\n"]):
        with pytest.raises(InputError, match="name the labels with label_names"):
            corpus_of(*contents)


@pytest.mark.parametrize("options", [{}, {"label_column": "Team"}])
@pytest.mark.parametrize("files", [(TICKETS, SHEET), (SHEET, TICKETS)])
def test_a_filled_sheet_joins_the_file_that_it_came_from(corpus_of, files, options):
    corpus = corpus_of(*files, **options)
    assert labels(corpus) == ["billing", "delivery"]
    assert sorted(texts(corpus.unlabelled)) == [
        "The box was left in the rain",
        "Where is my refund now",
    ]
    assert (corpus.reading.text_columns, corpus.reading.label_column) == (("Message",), "Team")


def test_a_suggestion_is_a_label_only_on_request(corpus_of, notes):
    sheet = "Message,suggested_Team\nI was charged twice,billing\nIt never came,delivery\n"
    assert labels(corpus_of(sheet, names=NAMES)) == []
    assert labels(corpus_of(sheet, label_column="suggested_Team")) == list(NAMES)
    assert "holds a model's guesses" in notes.text


def test_files_agree_in_spelling_and_number_their_rows_on(corpus_of):
    first = "text,label,split\na a,Good,train\nb b,bad,train\nc c,bad,test\n"
    corpus = corpus_of(first, "label,text,split\ngood,d d,train\ngood,e e,test\n")
    assert [(e.row, *e.labels) for e in corpus.splits["train"]] == [
        (1, "Good"),
        (2, "bad"),
        (4, "Good"),
    ]
    assert texts(corpus.splits["test"]) == ["c c", "e e"]


def test_names_and_rows_that_disagree_are_noticed(corpus_of, notes):
    assert corpus_of("text,label\na a,Billing\nb b,delivry\n", names=NAMES).labels == [
        "billing",
        "delivery",
        "delivry",
    ]
    assert "labels that were not named: 'delivry'" in notes.text
    with pytest.raises(InputError, match="none of the named labels"):
        corpus_of("text,label\na a,0\nb b,1\n", names=NAMES)
    with pytest.raises(InputError, match="Only the label 'a, b' is named"):
        corpus_of(names={"a, b": "a, b"})


def test_a_label_column_that_no_file_has_is_remembered_and_noted(corpus_of, notes):
    assert corpus_of(TICKETS, names=NAMES, label_column="Team").reading.label_column == "Team"
    assert "No file has the column 'Team'" in notes.text


@pytest.mark.parametrize("files", [(TICKETS,), (TICKETS, SHEET)])
def test_both_survive_preparing(corpus_of, tmp_path, files):
    corpus, out = corpus_of(*files, names=NAMES), tmp_path / "prepared"

    def prepare(corpus):
        return write_prepared(corpus, out, ParsingConfig(parser="words"), workers=1, overwrite=True)

    key = prepare(corpus).key
    stored, _ = open_prepared(out)
    assert list(stored.unlabelled) == list(corpus.unlabelled)
    assert (stored.label_names, labels(stored)) == (NAMES, labels(corpus))
    assert json.loads((out / "prepared.json").read_text())["unlabelled"] == len(corpus.unlabelled)
    assert not load_split(out, "train", ReadOptions(), role="test").unlabelled
    with pytest.raises(InputError, match="no rows can be added"):
        load_corpus([out, tmp_path / "0.csv"], ReadOptions(), {})
    assert prepare(corpus_of(*files, names=NAMES | {"fault": "fault"})).key != key


def test_both_survive_splits_and_folds():
    rows = [*reviews(), ("One more text.", None)]
    corpus = load_lists([x for x, _ in rows], [[y] if y else [] for _, y in rows], None, NAMES)
    for part in (
        with_validation(corpus, share=0.1, seed=0, basic=False, least=100),
        fold_corpus(corpus, corpus.splits["train"], range(10)),
    ):
        assert (texts(part.unlabelled), part.label_names) == (["One more text."], NAMES)


@pytest.mark.parametrize(
    ("names", "y", "described", "unlabelled"),
    [
        (["good", "bad"], None, {"good": "good", "bad": "bad"}, 3),
        ({0: "poor", 2: "fine"}, [0.0, np.nan, 1.0], {"0": "poor", "2": "fine"}, 1),
        (None, ["good", None, "bad"], {}, 1),
    ],
)
def test_python_gives_both_to_training(monkeypatch, names, y, described, unlabelled):
    class Reached(Exception):
        pass

    def stop(config, corpus, *_, **__):
        raise Reached(corpus)

    monkeypatch.setattr("syngraph.api.classifier.resolve", stop)
    with pytest.raises(Reached) as reached:
        Classifier("textcnn", vectors="learned", label_names=names).fit(["a a", "b b", "c c"], y)
    [corpus] = reached.value.args
    assert (corpus.label_names, len(corpus.unlabelled)) == (described, unlabelled)
    assert len(corpus.splits["train"]) == 3 - unlabelled
