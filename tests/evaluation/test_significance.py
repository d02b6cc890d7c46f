import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import f1_score

from syngraph import InputError, significance
from syngraph.evaluation.bootstrap import PairedBootstrap

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(3, size=200)
GOOD, POOR = (np.where(RANDOM.random(200) < x, TRUTH, (TRUTH + 1) % 3) for x in (0.9, 0.6))


@pytest.mark.parametrize("form", [list, np.array, torch.tensor, pd.Series])
def test_it_is_the_test_of_compare(form):
    truth, good, poor = ([[str(x)] for x in each] for each in (TRUTH, GOOD, POOR))
    expected = PairedBootstrap(truth, {"a": [good], "b": [poor]}).difference("a", "b", "accuracy")
    assert significance(form(TRUTH), form(GOOD), form(POOR)) == expected
    assert expected.difference == pytest.approx((GOOD == TRUTH).mean() - (POOR == TRUTH).mean())
    assert (expected.significant, expected.verdict) == (True, "better")


def test_a_model_is_no_better_than_itself():
    assert not significance(TRUTH, GOOD, GOOD).significant


def test_nodes_without_a_label_are_skipped():
    padded = [*TRUTH, -100, None], [*GOOD, 0, 0], [*POOR, 1, 1]
    assert significance(*padded) == significance(TRUTH, GOOD, POOR)


def test_matrices_and_sets_give_scikit_learns_f1():
    matrices = [
        np.eye(3, dtype=int)[x] | np.eye(3, dtype=int)[x[::-1]] for x in (TRUTH, GOOD, POOR)
    ]
    true, good, poor = matrices
    expected = f1_score(true, good, average="macro") - f1_score(true, poor, average="macro")
    for given in (matrices, [[set(np.flatnonzero(row)) for row in each] for each in matrices]):
        assert significance(*given, metric="macro-f1").difference == pytest.approx(expected)


def test_the_words_of_a_sentence_are_drawn_together():
    sentences = [x.repeat(5).reshape(-1, 5) for x in (TRUTH, GOOD, POOR)]
    words = [each.flatten() for each in sentences]
    grouped = significance(*words, groups=torch.arange(200).repeat_interleave(5))
    assert grouped == significance(*sentences) == significance(TRUTH, GOOD, POOR)
    alone = significance(*words)
    assert 2 * (alone.high - alone.low) < 1.1 * (grouped.high - grouped.low)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"predicted_b": POOR[:5]}, "truth has 200 rows, and predicted_b has 5"),
        ({"groups": [1]}, "groups has 1"),
        ({"truth": []}, "truth has no rows"),
        ({"predicted_a": "abc"}, "predicted_a: .*must be a list"),
        ({"predicted_a": GOOD.astype(str)}, "predicted_a: .*mix strings and numbers"),
        ({"predicted_a": RANDOM.random((200, 3))}, "predicted_a has scores"),
        ({"predicted_b": np.eye(3)[POOR]}, "predicted_b: .*shape of truth"),
        ({"metric": "f1"}, "no metric 'f1'"),
    ],
    ids=range(8),
)
def test_a_wrong_argument_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        significance(**{"truth": TRUTH, "predicted_a": GOOD, "predicted_b": POOR} | changes)
