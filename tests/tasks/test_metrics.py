import pytest

from syngraph.tasks.metrics import calibration_error, compute_metrics, coverage_table


def test_single_label_metrics_worked_by_hand():
    truth, predicted = [["b"], ["b"], ["a"], ["new"]], [["b"], ["a"], ["a"], ["a"]]
    found = compute_metrics(truth, predicted, ["b", "absent", "a"])
    assert (found.rows, found.accuracy, found.micro.f1) == (4, 0.5, 0.5)
    assert found.per_label["a"].model_dump() == pytest.approx(
        {"precision": 1 / 3, "recall": 1, "f1": 0.5, "rows": 1}
    )
    assert found.macro.recall == pytest.approx((0.5 + 1 + 0) / 3)
    assert found.confusion.labels == ["b", "a", "new"]
    assert found.confusion.counts == [[1, 1, 0], [0, 1, 0], [0, 1, 0]]


def test_multi_label_accuracy_is_the_exact_match_ratio():
    found = compute_metrics([["a", "b"], ["a", "b"]], [["b", "a"], ["a"]], ["a", "b"])
    assert (found.accuracy, found.micro.precision, found.micro.recall) == (0.5, 1, 0.75)
    assert found.confusion is None


def test_one_row_with_one_label():
    found = compute_metrics([["b"]], [["b"]], ["a", "b"])
    assert (found.accuracy, found.macro.f1, found.confusion.counts) == (1, 1, [[1]])


def test_calibration_error_and_coverage_worked_by_hand():
    scores, right = [0.55, 0.55, 0.92, 1.0], [True, False, False, True]
    assert calibration_error(scores, right) == pytest.approx((0.05 * 2 + 0.46 * 2) / 4)
    table = [tuple(line.model_dump().values()) for line in coverage_table(scores, right)]
    assert table == [(0, 1, 0.5), (0.6, 0.5, 0.5), (0.95, 0.25, 1)]
