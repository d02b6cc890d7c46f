import random

import pytest

from syngraph.corpus.reading import ReadOptions
from syngraph.metrics import exact_match
from syngraph.parsing.corpora import ParsedCorpus
from syngraph.parsing.parser import ParsedWith
from syngraph.presets import PRESETS
from syngraph.runtime import Runtime
from syngraph.trained.predictor import Predictor
from syngraph.training.fit import fit, set_up
from syngraph.training.joining import joined_rows
from tests.support.samples import QUICK, assert_forest, parsed

TEXTCNN = PRESETS["textcnn"].changed(QUICK | {"features.vectors": "learned"})


def topics(labels, length=6):
    """Each label has four words of its own."""
    draw = random.Random(0)

    def text(label):
        return " ".join(f"{x}{draw.randrange(4)}" for x in label.split("|") for _ in range(length))

    return parsed((text(label), label) for label in labels)


def corpus_of(rows):
    return ParsedCorpus({"train": rows}, ReadOptions(), ParsedWith())


def test_a_joined_row_is_two_openings_with_both_labels():
    rows = topics("a" * 90 + "b" * 9 + "c", length=40)
    joined = joined_rows(rows, 300)
    assert len(joined) == 300
    assert joined == joined_rows(rows, 300)
    for row in joined:
        tree = row.tree
        assert_forest(tree)
        assert [tree.text[start:end] for start, end in tree.spans] == list(tree.words)
        first, second = (at for at, head in enumerate(tree.heads) if head is None)
        parts = tree.words[first:second], tree.words[second:]
        assert [{word[0] for word in part} for part in parts] == [{x} for x in row.labels]
        assert len(set(row.labels)) == 2
        assert all(24 <= len(part) <= 40 for part in parts)
    assert len({len(row.tree) for row in joined}) > 10
    assert sum("c" in row.labels for row in joined) > 50


@pytest.mark.parametrize(
    ("labels", "multi_label", "rows"),
    [("abab", True, 6), ("abab", False, 4), (["a", "b", "a", "a|b"], True, 4)],
)
def test_rows_are_joined_only_where_several_labels_are_wanted_and_none_are_given(
    labels, multi_label, rows
):
    config = TEXTCNN.changed({"labels.joined_rows": 0.5, "labels.multi_label": multi_label})
    model, train, _ = set_up(corpus_of(topics(labels)), config, preset="")
    assert len(train) == rows
    assert model.info.rows["train"] == 4


def test_joined_rows_teach_a_model_to_give_two_labels():
    new, runtime = topics(["a|b", "c|d", "b|d", "a", "c"] * 6), Runtime.choose("cpu")

    def right(share):
        settings = {"labels.multi_label": True, "labels.joined_rows": share, "training.epochs": 6}
        model, _ = fit(
            corpus_of(topics("abcd" * 24)), TEXTCNN.changed(settings), runtime, preset=""
        )
        answers = Predictor(model, runtime).answers(row.tree for row in new)
        return exact_match([row.labels for row in new], [found.labels for _, found in answers])

    assert right(1.0) > max(0.9, right(0.0))
