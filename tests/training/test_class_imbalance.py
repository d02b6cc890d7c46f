import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.utils.class_weight import compute_sample_weight

import syngraph
from syngraph.config import Config
from syngraph.training.sampling import row_weights
from tests.support.samples import parsed, plan_for, reviews, small_settings, write_csv

LABELS = ["common"] * 90 + ["rare"] * 10
ROWS = [(label,) for label in LABELS]


def resolved(changes, rows):
    examples = parsed(("a text", label) for [label] in rows)
    return plan_for(Config().changed(changes), train=examples, val=examples).config.training


def test_weights_equal_scikit_learns():
    balanced = compute_sample_weight("balanced", LABELS)
    np.testing.assert_allclose(row_weights(ROWS, "balanced"), balanced)
    np.testing.assert_allclose(row_weights(ROWS, "sqrt"), balanced**0.5 / np.mean(balanced**0.5))
    assert set(row_weights(ROWS, "none")) == {1}
    assert row_weights([("a",), ("b",), ("a", "b")], {"b": 3}) == [0.5, 1.5, 1]


@pytest.mark.parametrize(
    ("rows", "changes", "expected"),
    [
        (ROWS, {}, ("macro-f1", "sqrt")),
        (ROWS[70:], {}, ("accuracy", "none")),
        (ROWS, {"training.metric": "accuracy"}, ("accuracy", "sqrt")),
    ],
)
def test_auto_follows_the_imbalance(rows, changes, expected):
    settings = resolved(changes, rows)
    assert (settings.metric, settings.class_weight) == expected


@pytest.mark.parametrize(("weight", "rare"), [("none", 0.1), ("sqrt", 0.25), ({1: 36}, 0.8)])
def test_where_the_text_says_nothing_the_score_is_the_weighted_share(weight, rare):
    settings = small_settings("textcnn", vectors=True) | {"training.batch_size": 100}
    settings |= {"head.dropout": 0, "features.dropout": 0, "training.schedule": "linear"}
    model = syngraph.Classifier("textcnn", class_weight=weight, settings=settings)
    model.fit(["the same"] * 90, [0] * 81 + [1] * 9)
    assert model.predict_proba(["the same"])[0, 1] == pytest.approx(rare, abs=0.02)


def test_a_weight_for_no_label_is_refused():
    with pytest.raises(syngraph.InputError, match="Did you mean 'rare'"):
        resolved({"training.class_weight": {"rar": 2}}, ROWS)


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_the_metric_scores_the_epochs(run, tmp_path, average):
    rows = [
        (f"{word} {n}", label)
        for n in range(20)
        for word, label in zip("aaaab", "xxxyz", strict=True)
    ]
    file, out = write_csv(tmp_path / "rows.csv", rows), tmp_path / "model"
    options = ["--model=textcnn", "--vectors=learned", "--epochs=5", f"--metric={average}-f1"]
    result = run("train", file, "--val", file, "--out", out, "--no-report", *options)
    texts, labels = zip(*rows, strict=True)
    expected = f1_score(labels, syngraph.load(out).predict(texts), average=average)
    assert f"validation {average}-f1  {expected:.1%}" in result.stdout


@pytest.mark.parametrize(("penalty", "learns"), [(None, True), (0, False)])
def test_the_logit_penalty_keeps_a_hinge_loss_from_the_commonest_label(penalty, learns):
    rows = [row for at, row in enumerate(reviews()[:200]) if row[1] == "positive" or at % 3 == 0]
    settings = {"features.learned_width": 24, "context.width": 64, "training.learning_rate": 0.01}
    settings |= {"head.logit_penalty": penalty, "training.validation_share": 0}
    model = syngraph.Classifier("rnn-capsule", vectors="learned", epochs=12, settings=settings)
    model.fit(*zip(*rows, strict=True))
    assert (model.score(*zip(*reviews()[200:], strict=True)) > 0.9) == learns
