import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import syngraph
from syngraph.data.options import ReadOptions
from syngraph.io.corpus import load_corpus
from syngraph.parsing.spacy_download import downloaded_spacy_models
from tests.support.samples import QUICK, SMALL, ChainParser, reviews

pytestmark = pytest.mark.xdist_group("classifier")

TEXTS, LABELS = map(list, zip(*reviews(), strict=True))


def small(**arguments):
    return syngraph.Classifier(model="syntax-at-capsnet", settings=SMALL, **arguments)


def quick(**arguments):
    return syngraph.Classifier("syntax-cnn", vectors="learned", settings=QUICK, **arguments)


@pytest.fixture(scope="module")
def fitted():
    return small().fit(TEXTS[:200], LABELS[:200])


def test_fit_predict_and_score(fitted):
    scores = fitted.predict_proba(TEXTS[200:])
    assert fitted.classes_.tolist() == ["negative", "positive"]
    assert fitted.predict(TEXTS[200:]).tolist() == fitted.classes_[scores.argmax(1)].tolist()
    np.testing.assert_allclose(scores.sum(1), 1)
    assert fitted.score(np.array(TEXTS[200:]), LABELS[200:]) >= 0.9


def test_awkward_texts_get_finite_scores_and_blanks_no_label(fitted):
    texts = [
        "Superb",
        "qzx vvk",
        "🙂",
        "\u200b",
        "\x00",
        "\ud83d",
        "no " * 5_000,
        " ",
        None,
        np.nan,
    ]
    assert np.isfinite(fitted.predict_proba(texts)).all()
    assert [label is None for label in fitted.predict(texts)] == [False] * 7 + [True] * 3
    assert fitted.predict_proba([]).shape == (0, 2)


def test_scores_do_not_depend_on_the_other_texts(fitted):
    beside = fitted.predict_proba(["dull story " * 100, "not bad", ""])[1]
    np.testing.assert_allclose(fitted.predict_proba(["not bad"])[0], beside, atol=1e-5)


def test_a_saved_model_needs_neither_its_place_nor_its_vector_file(tmp_path, datapath):
    vectors = Path(shutil.copy(datapath("lee_fasttext.vec"), tmp_path))
    model = small(vectors=vectors, finetune=True, epochs=1).fit(TEXTS, LABELS)
    model.save(tmp_path / "model")
    model.save(tmp_path / "model")
    vectors.unlink()
    (tmp_path / "model" / "history.jsonl").write_bytes(b"edited")
    loaded = syngraph.load((tmp_path / "model").rename(tmp_path / "moved"))
    texts = [*TEXTS[:5], "The government said nothing"]
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    assert {path.suffix for path in (tmp_path / "moved").iterdir()} == {
        ".json",
        ".jsonl",
        ".safetensors",
    }


@pytest.mark.parametrize("values", [(10, 5, 1), ("zinc", "apple", "Apple"), (2.5, 10.0, 1.0)])
def test_labels_come_back_as_they_were_given(tmp_path, values):
    labels = [values[2] if "really" in t else values[x == "positive"] for t, x in reviews()]
    quick(parser=ChainParser(), epochs=6).fit(TEXTS, np.array(labels)).save(tmp_path / "model")
    loaded = syngraph.load(tmp_path / "model", parser=ChainParser())
    assert loaded.classes_.tolist() == sorted(values)
    assert loaded.predict(TEXTS).dtype == np.array(labels).dtype
    assert (loaded.classes_[loaded.predict_proba(TEXTS).argmax(1)] == labels).mean() >= 0.9


def test_numbers_match_labels_that_were_learned_as_text():
    numbers = [int(label == "positive") for label in LABELS]
    assert quick().fit(TEXTS, list(map(str, numbers))).score(TEXTS, numbers) >= 0.9


def test_lists_of_labels_go_in_and_come_out():
    labels = [[x, "sure"] if "really" in text else [x] for text, x in reviews()]
    model = quick(epochs=6)
    found = model.fit(TEXTS, labels).predict(["Honestly, that film is really dull!", ""])
    assert [sorted(row) for row in found] == [["negative", "sure"], []]


def test_it_can_be_cloned_and_pickled(fitted, tmp_path):
    expected = fitted.predict_proba(TEXTS[:3])
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).predict_proba(TEXTS[:3]), expected
    )
    fitted.save(tmp_path / "model")
    twin = clone(syngraph.load(tmp_path / "model"))
    with pytest.raises(NotFittedError):
        twin.predict(TEXTS)
    twin.fit(TEXTS[:200], LABELS[:200])
    np.testing.assert_array_equal(twin.predict_proba(TEXTS[:3]), expected)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one string", ["a"], "must be a list"),
        (["a", "b"], ["x"], "2 texts and 1 labels"),
        (["a", 5], ["x", "y"], "Text 2 is of type int"),
        (["a", "b"], ["x", 1], "mix strings and numbers"),
        (["a", "b"], 2 * np.eye(2), "one column, or only 0s and 1s"),
        (["a", "b"], ["x", "x"], "two or more"),
        ([], [], "no row"),
    ],
)
def test_wrong_arguments_are_refused(texts, labels, message):
    with pytest.raises(syngraph.InputError, match=message):
        small().fit(texts, labels)


@pytest.mark.slow
def test_the_full_model_learns_real_reviews_in_two_epochs(corpora):
    if "en_core_web_lg" not in downloaded_spacy_models():
        pytest.skip("it needs: syngraph download spacy:en_core_web_lg")
    splits = load_corpus(corpora / "cr", ReadOptions(), {}).splits
    train, val = splits["train"], splits["val"]
    model = syngraph.Classifier("syntax-at-capsnet", epochs=2)
    model.fit([e.text for e in train], [e.labels for e in train])
    # The majority label is right for under two thirds of them. One epoch is too noisy to judge.
    assert model.score([e.text for e in val], [e.labels for e in val]) > 0.78


def test_many_texts_get_the_scores_that_they_get_in_small_calls():
    model = quick(epochs=1).fit(TEXTS, LABELS)
    texts = [f"{TEXTS[at % 50]} {TEXTS[at // 50]}" if at % 97 else " " for at in range(600)]
    parts = [model.predict_proba(texts[at : at + 100]) for at in range(0, 600, 100)]
    np.testing.assert_allclose(model.predict_proba(texts), np.concatenate(parts), atol=1e-6)
