from dataclasses import replace

import numpy as np
import pytest

from syngraph.evaluation.tradeoff import Tradeoff
from syngraph.tasks.label_space import LabelSpace

DECODER = LabelSpace(["a", "b", "c"], softmax=False, multi_label=True)
SCORES = np.array([[0.9, 0.06, 0.0], [0.9, 0.0, 0.0], [0.9, 0.3, 0.015], [0.003, 0.001, 0.0]])
TRUTH = [("a",), ("a",), ("b", "a"), ("a",)]


def test_a_lower_threshold_finds_second_labels_and_then_spoils_every_row():
    found = {x: shares for x, *shares in Tradeoff.measure(DECODER, SCORES, TRUTH).table}
    assert found[0.5] == [1, 0]
    assert found[0.1] == [1, 1]
    assert found[0.05] == [pytest.approx(2 / 3), 1]
    assert found[0.01] == [pytest.approx(2 / 3), 0]


def test_rows_with_one_label_show_no_gain():
    points = Tradeoff.measure(DECODER, SCORES[:2], TRUTH[:2]).points
    assert {point.several for point in points} == {None}


@pytest.mark.parametrize(
    ("changes", "current"),
    [
        ({}, 0.5),
        ({"tuned": dict.fromkeys("abc", 0.1)}, 0.1),
        ({"tuned": {"a": 0.1}}, None),
        ({"tuned": {"a": 0.1}, "threshold": 0.3}, 0.3),
    ],
)
def test_the_current_threshold_is_the_one_that_all_labels_share(changes, current):
    assert Tradeoff.measure(replace(DECODER, **changes), SCORES, TRUTH).current == current
