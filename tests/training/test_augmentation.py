import numpy as np
import pytest

from syngraph import Classifier
from syngraph.models.runtime import Runtime
from syngraph.presets import PRESETS
from syngraph.tasks.metrics import exact_match
from syngraph.training.fit import build_model, featurize, fit
from syngraph.training.sampling import joined_rows
from tests.support.samples import QUICK, assert_forest, plan_for, topics

TEXTCNN = PRESETS["textcnn"].changed(QUICK | {"features.vectors": "learned"})


def rows_and_graphs(config, **splits):
    """How many training rows the model records, and how many graphs it trains on."""
    model = build_model(plan := plan_for(config, **splits))
    return model.info.rows["train"], len(featurize(model, plan)[0])


def test_a_joined_row_is_two_openings_with_both_labels():
    rows = topics("a" * 90 + "b" * 9 + "c", length=60)
    joined = joined_rows(rows, 300, words=80)
    assert len(joined) == 300
    assert joined == joined_rows(rows, 300, words=80)
    for row in joined:
        tree = row.tree
        assert_forest(tree)
        assert [tree.text[start:end] for start, end in tree.spans] == list(tree.words)
        first, second = (at for at, head in enumerate(tree.heads) if head is None)
        assert sorted(row.labels) == sorted({word[0] for word in tree.words})
        assert all(24 <= words <= 40 for words in (second - first, len(tree) - second))
    assert len({len(row.tree) for row in joined}) > 10
    assert {len(row.labels) for row in joined} == {1, 2}
    assert sum("c" in row.labels for row in joined) > 25  # By its share, it would be in 6.


@pytest.mark.parametrize(
    ("several", "asked", "joined"),
    [(0, True, 50), (0, False, 0), (1, True, 50), (1, False, 0), (5, True, 0)],
)
def test_it_augments_only_where_multi_label_rows_are_asked_for_and_scarce(several, asked, joined):
    rows = topics([*["a|b"] * several, *"ab" * 50][:100])
    settings = {"labels.joined_rows": 0.5, "labels.multi_label": asked}
    config = TEXTCNN.changed(settings | {"training.validation_share": 0})
    assert rows_and_graphs(config, train=rows) == (100, 100 + joined)


def test_multi_label_validation_rows_do_not_stop_the_augmentation():
    splits = {"train": topics("ab" * 50), "val": topics(["a|b"] * 30)}
    config = TEXTCNN.changed({"labels.joined_rows": 0.5, "labels.multi_label": True})
    assert rows_and_graphs(config, **splits) == (100, 150)


def test_augmentation_teaches_a_model_to_give_two_labels():
    new, runtime = topics(["a|b", "c|d", "b|d", "a", "c"] * 6), Runtime.choose("cpu")

    def right(share):
        settings = {"labels.multi_label": True, "labels.joined_rows": share, "training.epochs": 6}
        model = fit(plan_for(TEXTCNN.changed(settings), train=topics("abcd" * 24)))
        answers = model.predictor(runtime).predict(new)
        return exact_match([row.labels for row in new], [found.labels for found in answers])

    assert right(1.0) > max(0.9, right(0.0))


def test_a_matrix_of_labels_alone_asks_for_no_augmentation(notes):
    settings = QUICK | {"labels.joined_rows": 0.5}
    for asked in (None, True):
        model = Classifier("textcnn", vectors="learned", settings=settings, multi_label=asked)
        model.fit(["a b", "c d"], np.eye(2, dtype=int))
        assert ("Joined 1 pair" in notes.text) == bool(asked)


def test_a_joined_row_has_no_label_only_if_neither_part_has_one():
    joined = joined_rows(topics(["a", "(none)"] * 5), 40, words=80)
    assert {row.labels for row in joined} == {("a",), ("(none)",)}
