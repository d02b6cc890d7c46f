"""Two targets in an order that the training rows did not show."""

import json
from itertools import permutations

import numpy as np
import pytest

import syngraph
from syngraph.tasks.pair_order import mirrored_labels
from tests.released.common import HERE
from tests.support.samples import write_csv

pytestmark = pytest.mark.xdist_group("pair-order")

THINGS = "smoke fire rain flood heat rust".split()
FORWARD, BACKWARD = "Cause(e1,e2)", "Cause(e2,e1)"
VERBS = {"causes": FORWARD, "follows": BACKWARD, "and": "Other", "inside": "Within"}
ROWS = [(f"{a} {verb} {b}", a, b) for a, b in permutations(THINGS, 2) for verb in VERBS]
SWAPPED = [(text, second, first) for text, first, second in ROWS]
SMALL = {"features.learned_width": 8, "context.width": 16, "training.learning_rate": 0.02}


def fitted(rows, verbs):
    rows = [row for row in rows if row[0].split()[1] in verbs]
    model = syngraph.Classifier(vectors="learned", epochs=15, settings=SMALL)
    return model.fit(rows, [verbs[text.split()[1]] for text, *_ in rows])


@pytest.fixture(scope="module")
def model():
    return fitted(ROWS, VERBS)


def test_swapped_targets_get_the_mirrored_label_and_none_where_there_is_none(model, tmp_path):
    assert model.predict(ROWS[:4]).tolist() == [FORWARD, BACKWARD, "Other", "Within"]
    model.export(tmp_path / "export")
    for each in (model, syngraph.load(tmp_path / "export")):
        assert each.predict(SWAPPED[:4]).tolist() == [BACKWARD, FORWARD, "Other", None]
    assert "order" in model.explain(SWAPPED[3]).note


def test_evaluate_counts_a_row_without_an_answer_as_wrong(run, model, tmp_path):
    model.save(tmp_path / "model")
    labels = [BACKWARD, FORWARD, "Other", "Within"]
    rows = [(*row, label) for row, label in zip(SWAPPED, labels, strict=False)]
    file = write_csv(tmp_path / "test.csv", rows, ("text", "a", "b", "label"))
    options = "--target-column=a", "--target-column=b", f"--report={tmp_path / 'report.html'}"
    result = run("evaluate", tmp_path / "model", file, *options, "--json")
    assert json.loads(result.stdout)["accuracy"] == 0.75


def test_a_swapped_pair_has_the_same_reasons(model):
    ours, theirs = model.explain(SWAPPED[0]), model.explain(ROWS[0])
    assert ours.targets == theirs.targets[::-1]
    for part in ("words", "arcs"):
        weights = ([x.weight for x in getattr(each, part)] for each in (ours, theirs))
        np.testing.assert_allclose(*weights, atol=1e-3)


@pytest.mark.parametrize(("seen", "unseen"), [(ROWS, SWAPPED), (SWAPPED, ROWS)])
def test_without_mirrored_labels_an_unseen_order_gets_no_answer(seen, unseen):
    model = fitted(seen, {"causes": "causes", "and": "other"})
    assert model.predict([seen[0], unseen[0], unseen[2]]).tolist() == ["causes", None, None]
    assert model.predict_proba(unseen[:1]).tolist() == [[0.5, 0.5]]


def test_a_stored_model_without_a_record_of_its_order_still_answers():
    stored = syngraph.load(HERE / "69c40e9" / "models" / "relations")
    assert stored.predict([("The plot was dull.", "dull", "plot")])[0] is not None


@pytest.mark.parametrize(
    "pair",
    [("Cause-Effect(e1,e2)", "Cause-Effect(e2,e1)"), ("part-whole", "whole-part"), ("a->", "a<-")],
)
def test_mirrored_labels_are_found_by_their_names(pair):
    found = mirrored_labels([*pair, "no_relation", "located in", "Member(e1,e2)"])
    assert found == {pair[0]: pair[1], pair[1]: pair[0], "no_relation": "no_relation"}
