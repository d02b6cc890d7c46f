import numpy as np
import pytest
from scipy.special import expit, logit

from syngraph.presets import PRESETS
from syngraph.training.fit import build_model
from syngraph.training.validation import calibrate, validation_score
from tests.support.samples import parsed, plan_for

NAMES = np.array(["a", "b", "c"])


def untrained(first="a|b", **labels):
    changes = {"features.vectors": "learned"} | {f"labels.{k}": v for k, v in labels.items()}
    train = parsed([("x", first), ("y", "c"), ("z", "b")])
    return build_model(plan_for(PRESETS["syntax-cnn"].changed(changes), train=train)).info


def rows(count, seed=0):
    """Every row has ``a``. The head is too shy of ``b``, and too fond of ``c``."""
    random = np.random.default_rng(seed)
    truth = random.random((count, 3)) < [1, 0.4, 0.4]
    logits = 2 * truth - 1 + np.array([9, -2, 2]) + 0.3 * random.standard_normal(truth.shape)
    return logits, [NAMES[row].tolist() for row in truth]


def scores(info, logits):
    return info.label_space().scores(info.label_space().raw_scores(logits))


def chosen(info, logits, threshold=None):
    return list(map(set, info.label_space(threshold).choose(scores(info, logits))))


def passing(flags):
    return [set(NAMES[row]) for row in flags]


def test_each_label_gets_the_threshold_that_it_needs():
    info, (logits, labels) = untrained(), rows(200, seed=1)
    assert validation_score(info, logits, labels) < 0.3
    calibrate(info, *rows(200))
    assert validation_score(info, logits, labels) > 0.95
    assert info.thresholds.keys() == {"b", "c"}
    overruled = chosen(info, logits, threshold=0.7)
    assert overruled == passing(scores(info, logits) > 0.7) != chosen(info, logits)


def test_calibration_alone_changes_no_label():
    info, (logits, labels) = untrained(), rows(200)
    calibrate(info, logits, [row[-1:] for row in labels])
    assert info.calibration.intercept != 0
    assert not info.thresholds
    assert chosen(info, logits) == passing(logits > 0)


@pytest.mark.parametrize(
    ("count", "settings"), [(20, {}), (0, {}), (200, {"calibrate": False, "threshold": 0.5})]
)
def test_scores_stay_raw_with_few_rows_or_on_request(count, settings, notes):
    info, near_a_half = untrained(**settings), np.array([[5, 0.01, -0.01], [-0.01, 5, 0.01]])
    calibrate(info, *rows(count))
    np.testing.assert_allclose(scores(info, near_a_half), expit(near_a_half))
    assert chosen(info, near_a_half) == [{"a", "b"}, {"b", "c"}]
    assert not info.thresholds
    assert ("not calibrated" in notes.text) == (not settings)


def single_rows(lead):
    random = np.random.default_rng(0)
    truth = np.eye(3)[random.integers(3, size=400)]
    logits = lead * (2 * truth - 1) + random.standard_normal(truth.shape)
    return logits, [[name] for name in NAMES[truth.argmax(1)]]


@pytest.mark.parametrize(
    ("first", "lead", "expected"),
    [("a", 3, 20), ("a", 9, 0), ("a|b", 3, 0)],
    ids=["as asked", "sure of every row", "has multi-label rows"],
)
def test_without_multi_label_rows_the_threshold_falls_as_far_as_its_cost_allows(
    first, lead, expected
):
    info = untrained(first, multi_label=True, extra_share=0.05, calibrate=False)
    logits, labels = single_rows(lead)
    calibrate(info, logits, labels)
    assert sum(len(row) > 1 for row in chosen(info, logits)) == pytest.approx(expected, abs=2)


def test_multi_label_validation_rows_overrule_the_fixed_cost():
    info = untrained("a", multi_label=True, extra_share=0.05, calibrate=False)
    single, labels = single_rows(3)
    logits = np.concatenate([single, np.tile(logit([0.9, 0.45, 0.01]), (30, 1))])
    calibrate(info, logits, labels + [["a", "b"]] * 30)
    a, b, c = map(info.thresholds.get, NAMES)
    assert a == c < 0.3 < b < 0.45
