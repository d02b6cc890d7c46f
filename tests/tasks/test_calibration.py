import numpy as np
import pytest
from scipy.special import expit, softmax

from syngraph.tasks.label_space import Calibration, LabelSpace
from syngraph.tasks.metrics import calibration_error


def test_the_temperature_that_made_the_labels_is_found_again():
    random = np.random.default_rng(0)
    logits = 3 * random.standard_normal((5_000, 4))
    truth = random.multinomial(1, softmax(logits / 2.5, axis=1)).astype(bool)
    raw = softmax(logits, axis=1)
    calibration = Calibration.fit(raw, truth, multi_label=False)
    scores = calibration.scores(raw, multi_label=False)
    assert calibration.slope == pytest.approx(1 / 2.5, rel=0.06)
    np.testing.assert_array_equal(scores.argsort(1), raw.argsort(1))
    right = truth[range(len(raw)), raw.argmax(1)]
    assert calibration_error(scores.max(1), right) < 0.03 < calibration_error(raw.max(1), right)


def test_independent_scores_get_a_slope_and_an_intercept():
    random = np.random.default_rng(0)
    logits = random.standard_normal((5_000, 3))
    truth = random.random(logits.shape) < expit(2 * logits - 1)
    calibration = Calibration.fit(expit(logits), truth, multi_label=True)
    assert (calibration.slope, calibration.intercept) == pytest.approx((2, -1), rel=0.06)


@pytest.mark.parametrize("multi_label", [False, True])
def test_rows_that_are_all_right_leave_some_doubt(multi_label):
    truth = np.tile(np.eye(2, dtype=bool), (49, 1))
    raw = np.where(truth, 0.8, 0.2)
    calibration = Calibration.fit(raw, truth, multi_label=multi_label)
    assert calibration.scores(raw, multi_label=multi_label).max() == pytest.approx(0.99, abs=1e-3)
    extremes = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    assert np.isfinite(calibration.scores(extremes, multi_label=multi_label)).all()


def test_the_label_for_none_is_only_given_alone():
    decoder = LabelSpace(["(none)", "a", "b"], softmax=False, multi_label=True)
    scores = np.array([[0.9, 0.8, 0.1], [0.8, 0.9, 0.7]])
    assert decoder.choose(scores) == [("(none)",), ("a", "b")]
    assert decoder.choose(scores[:0]) == []
