"""export --fast: the bound, the student, and the cascade that an export then predicts with."""

import json
import math
import random
import re
import shutil
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import softmax

import syngraph
from syngraph.data.example import examples_of
from syngraph.data.tokenization import WordTokenizer
from syngraph.export.bound import changes_allowed, lowest_margin, texts_needed
from syngraph.export.distillation import distil
from syngraph.inference.onnx_model import ExportedModel
from syngraph.inference.student import TOKEN_KEYS, Ngrams, Student
from syngraph.storage.manifest import STUDENT
from syngraph.tasks.label_space import Calibration, LabelSpace
from tests.released.common import HERE, json_lines
from tests.support.samples import FRAMES, OPINIONS, THINGS, write_csv

pytestmark = pytest.mark.xdist_group("shortcuts")

MODEL = HERE / "69c40e9" / "models" / "default"
WORDS = [word for words in OPINIONS.values() for word in words]


def reviews(count, seed):
    """Of two or three opinions each, so that some are mixed, and hard."""
    draw = random.Random(seed)

    def sentence():
        return draw.choice(FRAMES).format(draw.choice(THINGS), draw.choice(WORDS))

    return [" ".join(sentence() for _ in range(draw.choice((2, 3)))) for _ in range(count)]


NEW = reviews(150, seed=1)


@pytest.mark.parametrize("texts", [10, 298, 299, 1_000])
def test_the_allowed_changes_are_an_exact_binomial_tail(texts):
    def tail(most):
        return sum(math.comb(texts, k) * 0.01**k * 0.99 ** (texts - k) for k in range(most + 1))

    allowed = changes_allowed(texts, 0.01)
    assert tail(allowed) <= 0.05 < tail(allowed + 1)
    assert (allowed >= 0) == (texts >= texts_needed(0.01))


def test_the_chosen_margin_rarely_breaks_the_limit():
    """A text of margin m changes with the chance 0.2 (1 - m), so in all 0.1 (1 - least)² do."""
    draw, allowed, shares = np.random.default_rng(0), changes_allowed(1_000, 0.01), []
    for _ in range(400):
        margins = draw.random(1_000)
        changes = draw.random(1_000) < 0.2 * (1 - margins)
        least = lowest_margin(margins, changes, np.zeros(1_000, bool), allowed)
        shares.append(0.1 * (1 - least) ** 2)
    assert np.mean(np.array(shares) > 0.01) <= 0.05
    assert np.mean(shares) > 0.004


def test_both_shortcuts_share_the_allowed_changes_and_ties_go_together():
    margins = np.array([4, 3, 2, 2, 1, 0.0])
    if_answered, if_left = np.array([[0, 1, 0, 1, 0, 0], [0, 0, 0, 0, 0, 1]], bool)
    found = [lowest_margin(margins, if_answered, if_left, allowed) for allowed in range(4)]
    assert found == [math.inf, 4, 3, 1]


@pytest.mark.parametrize("uses_softmax", [True, False])
def test_a_students_scores_pass_through_the_models_calibration_unchanged(uses_softmax):
    space = LabelSpace("abc", uses_softmax, False, Calibration(slope=1.7))
    own = np.random.default_rng(0).normal(0, 5, (20, 3))
    assert space.scores(space.raw_scores(space.logits_for(own))) == pytest.approx(softmax(own, 1))


def test_the_student_is_a_sum_over_common_ngrams_and_has_no_rare_one():
    draw = np.random.default_rng(0)
    rows = {word: at for at, word in enumerate([*"abcdef", "rare", "copied"], start=1)}
    texts = [" ".join(draw.choice([*"abcdef", "unknown"], 6)) for _ in range(200)]
    texts += ["a rare b"] * 4 + ["a copied b"] * 9
    groups = np.minimum(np.arange(len(texts)), 204)
    scores = softmax([[text.count("a"), text.count("b")] for text in texts], axis=1)
    ngrams, embeddings = Ngrams.of(texts, WordTokenizer(rows)), draw.random((9, 3), np.float32)
    student, held_out = distil(ngrams, scores, groups, embeddings)
    assert set(np.concatenate(np.divmod(student.keys, TOKEN_KEYS)).tolist()) <= set(range(8))
    assert rows["rare"] not in student.keys % TOKEN_KEYS
    assert np.corrcoef(np.diff(held_out)[:, 0], scores[:, 1])[0, 1] > 0.8

    weights = dict(zip(student.keys.tolist(), student.weights.astype(float), strict=True))
    for text, found in zip(texts, student.logits(ngrams), strict=True):
        ids = [rows.get(word) for word in text.split()]
        tokens = set(ids) - {None}
        pairs = {(a + 1) * TOKEN_KEYS + b for a, b in pairwise(ids) if a and b}
        total = sum(weights.get(key, 0) for key in tokens | pairs)
        total += student.token_weights[list(tokens)].astype(float).sum(0)
        assert found == pytest.approx(total / len(ids) ** 0.5 + student.bias, abs=1e-4)


@pytest.fixture(scope="module")
def fast(run, tmp_path_factory):
    """The folder, and what the command said."""
    folder = tmp_path_factory.mktemp("fast")
    file = write_csv(folder / "texts.csv", zip(reviews(300, seed=0)), ("text",))
    options = "--fast", file, "--max-changed=0.05"
    return folder / "export", run("export", MODEL, "--out", folder / "export", *options).stdout


def predictions(folder, texts, trees=False, **options):
    predictor = ExportedModel.load(folder).predictor(**options)
    return list(predictor.predict(examples_of(texts), trees=trees))


@pytest.fixture(scope="module")
def answered(fast):
    return predictions(fast[0], NEW)


def test_both_stages_answer_and_few_labels_change(run, fast, answered):
    folder, said = fast
    assert re.search(r"answers \d+% .*parser is skipped.*times as fast.*held-out", said, re.DOTALL)
    assert said.splitlines()[-1] in (folder / "README.md").read_text("utf-8")
    assert "a student and no parser" in run("info", folder).stdout

    found, model = answered, syngraph.load(MODEL)
    assert 0.3 < np.mean([each.stage == "student" for each in found]) < 1
    assert np.mean([each.label for each in found] != model.predict(NEW)) <= 0.05
    easy = [each for each in found if each.stage == "student"]
    theirs = model.predict_proba([each.example.text for each in easy]).max(1)
    assert np.mean([max(x.scores.values()) for x in easy]) == pytest.approx(theirs.mean(), abs=0.02)


def test_an_answer_depends_neither_on_its_neighbours_nor_on_its_tree(fast, answered):
    by_stage = [each.example.text for each in sorted(answered, key=lambda each: each.stage)]
    texts = examples_of(["", *by_stage[-10:], *by_stage[:10]])
    predictor = ExportedModel.load(fast[0]).predictor()
    together = list(predictor.predict(texts))
    alone = [found for text in texts for found in predictor.predict([text])]
    parsed = list(predictor.predict(texts, trees=True))
    assert {each.stage for each in together[1:]} == {"student", "model"}
    for others in (alone, parsed):
        for ours, theirs in zip(together, others, strict=True):
            assert ours.stage == theirs.stage
            assert ours.scores == pytest.approx(theirs.scores, abs=1e-6)
    assert all(any(each.example.parsed.heads) for each in parsed[1:])


@pytest.mark.parametrize("stage", ["student", "model"])
def test_explain_explains_the_stage_that_answered(run, fast, answered, stage):
    found = next(each for each in answered if each.stage == stage)
    [line] = json_lines(run("explain", fast[0], "--text", found.example.text, "--json").stdout)
    assert (line["stage"], line["scores"]) == (stage, pytest.approx(found.scores))
    score = found.scores[found.label]
    # Shapley values add up to the log-odds of whatever they explain.
    total = sum(word["weight"] for word in line["words"])
    assert total == pytest.approx(math.log(score / (1 - score)), abs=1e-3)
    assert line["arcs"]
    assert not any(arc["weight"] for arc in line["arcs"])


def test_no_shortcut_bypasses_a_threshold(fast):
    familiarity = syngraph.load(MODEL).familiarity(NEW[:40])
    ranked = np.sort(familiarity)
    least = ranked[np.diff(ranked).argmax() :][:2].mean()
    found = predictions(fast[0], NEW[:40], min_familiarity=least)
    assert [bool(each.labels) for each in found] == (familiarity >= least).tolist()
    assert [each.familiarity for each in found] == pytest.approx(familiarity, abs=1e-3)
    assert {each.stage for each in predictions(fast[0], NEW[:40], min_score=1)} == {"model"}


def test_unusual_texts_go_to_the_model_and_keep_their_notes(fast):
    texts = [" ", "😀 😀 😀 great", "Der Film ist nicht sehr gut, aber great", "great film " * 200]
    found = predictions(fast[0], texts)
    assert {each.stage for each in found} == {"model"}
    assert (found[0].note, "not in English" in found[2].note) == ("blank text", True)


def test_evaluate_and_summarize_see_the_same_labels_as_predict(run, fast, tmp_path):
    labels = syngraph.load(fast[0]).predict(NEW[:30]).tolist()
    file = write_csv(tmp_path / "rows.csv", zip(NEW[:30], labels, strict=True))
    assert json.loads(run("evaluate", fast[0], file, "--json").stdout)["accuracy"] == 1
    summary = json.loads(run("summarize", fast[0], file, "--json").stdout)
    assert summary["labels"]["positive"]["rows"] == labels.count("positive")


def test_the_student_is_checked_like_any_other_file(run, fast, tmp_path):
    copy = shutil.copytree(fast[0], tmp_path / "export")
    assert len(Student.load(copy / STUDENT).bias) == 2
    (copy / STUDENT).unlink()
    assert f"{STUDENT} is missing" in run("predict", copy, "--text=a", status=2).stderr


def test_export_says_why_it_takes_no_shortcut(run, extractor, notes, tmp_path):
    extractor.export(tmp_path / "extractor", fast=NEW)
    assert "no shortcuts, because they are only for labelling whole texts" in notes.text

    model, out = syngraph.load(MODEL), tmp_path / "export"
    model.export(out, fast=NEW[:20] * 20)
    assert "needs at least 299 different texts, and there are 20" in notes.text
    # Most of these are its training rows, on which the loss of the trees would not show.
    seen = (HERE / "0.1.0" / "data" / "train.csv").read_text("utf-8").splitlines()[1:]
    seen = [line.rpartition(",")[0].strip('"') for line in seen]
    model.export(out, fast=[*seen, *NEW[:5]], max_changed=0.05, min_familiarity=0.05)
    assert re.search(r"no student, because only the encoder.*was not trained or val", notes.text)
    assert not (out / STUDENT).exists()
    assert predictions(out, NEW[:1])[0].stage is None

    assert "needs --fast" in run("export", MODEL, "--out=x", "--max-changed=0.1", status=2).stderr
    with pytest.raises(syngraph.InputError, match="between 0 and 1"):
        model.export(out, fast=NEW, max_changed=1)
