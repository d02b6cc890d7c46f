import sys
from operator import methodcaller

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import syngraph
from syngraph.models.features.encoder import EncoderFeatures
from syngraph.models.features.transformer import Transformer
from tests.support.samples import QUICK, ChainParser, reviews
from tests.support.tiny_encoders import SMALL_BERT

ROWS = pd.DataFrame(reviews(), columns=["text", "label"]).set_index(np.arange(240)[::-1])
FLAGS = pd.DataFrame(
    {"sure": ROWS.text.str.contains("really"), "never": False, "bad": ROWS.label == "negative"}
).assign(good=ROWS.label == "positive")


def quick():
    return syngraph.Classifier("textcnn", vectors="learned", settings=QUICK)


@pytest.mark.parametrize(
    ("texts", "labels", "options"),
    [
        ([None, *ROWS.text[1:]], list(ROWS.label), {"scoring": "f1_macro"}),
        (ROWS.text.to_numpy(str), FLAGS.good.to_numpy(int), {"scoring": "roc_auc"}),
        (ROWS[["text"]], ROWS.label.astype("category"), {}),
        (ROWS.text, FLAGS.to_numpy(int), {"scoring": "f1_micro"}),
        (ROWS.text, [list(FLAGS.columns[row]) for row in FLAGS.to_numpy()], {"cv": KFold(2)}),
    ],
)
def test_cross_validation_takes_every_usual_form(texts, labels, options):
    model = quick().set_params(epochs=6)
    scores = cross_val_score(model, texts, labels, error_score="raise", **{"cv": 2} | options)
    assert scores.min() > 0.85


def test_a_matrix_of_labels_comes_back_in_its_columns(tmp_path):
    quick().fit(ROWS.text, FLAGS).save(tmp_path / "model")
    model = syngraph.load(tmp_path / "model")
    assert model.classes_.tolist() == ["sure", "never", "bad", "good"]
    texts = ["Honestly, that film is really dull!", ""]
    assert model.predict(texts).tolist() == [[1, 0, 1, 0], [0, 0, 0, 0]]
    assert model.predict_proba(texts)[0].round().tolist() == [1, 0, 1, 0]
    assert model.score(ROWS.text, csr_matrix(FLAGS.to_numpy())) > 0.9
    assert set(model.explain(texts[0]).labels) == {"sure", "bad"}


@pytest.mark.parametrize("named", [False, True])
def test_two_columns_of_labels_are_not_scored_as_two_classes(named):
    flags = FLAGS[["sure", "bad"]] if named else FLAGS[["sure", "bad"]].to_numpy(int)
    pipeline = make_pipeline(quick().set_params(epochs=6))
    search = GridSearchCV(pipeline, {}, cv=2, scoring="roc_auc", error_score="raise")
    model = search.fit(ROWS.text, flags).best_estimator_[-1]
    assert search.best_score_ > 0.9
    assert model.classes_.tolist() == (["sure", "bad"] if named else [0, 1])
    for scoring in ("roc_auc", "average_precision", "f1_micro"):
        assert get_scorer(scoring)(model, ROWS.text, flags) > 0.9
    scores = cross_val_predict(quick(), ROWS.text, flags, cv=2, method="predict_proba")
    assert scores.shape == flags.shape


# The usual backend spawns, and each worker spends long on imports.
@pytest.mark.parametrize(
    "backend", ["multiprocessing", pytest.param("loky", marks=pytest.mark.slow)]
)
def test_a_search_runs_through_a_pipeline_in_two_processes(backend):
    pipeline = make_pipeline(FunctionTransformer(methodcaller("filter", ["text"])), quick())
    rate = "classifier__settings__training.learning_rate"
    search = GridSearchCV(pipeline, {rate: [1e-9, 0.03]}, cv=2, n_jobs=2, error_score="raise")
    with parallel_config(backend):
        search.fit(ROWS, ROWS.label)
    assert search.best_params_ == {rate: 0.03}
    assert search.score(ROWS, ROWS.label) > 0.9
    assert pipeline[-1].settings == QUICK


def test_folds_reuse_parses_and_hidden_states(monkeypatch):
    parsed, encoded = [], []
    parse, forward = ChainParser.parse, Transformer.forward
    monkeypatch.setattr(ChainParser, "parse", lambda s, x: parsed.extend(x) or parse(s, x))
    monkeypatch.setattr(
        Transformer, "forward", lambda s, x, m: encoded.extend(x) or forward(s, x, m)
    )
    monkeypatch.setattr(sys.modules[EncoderFeatures.__module__], "_TEXTS_FOR_CENTRE", 1)
    model = syngraph.Classifier(encoder=SMALL_BERT, parser=ChainParser("folds"), epochs=1)
    texts, labels = ROWS.text[:60] + " Folds.", ROWS.label[:60]
    first = cross_val_predict(model, texts, labels, cv=3, method="predict_proba")
    assert len(parsed) == 60 + 20  # Only the first fold's own rows are met before they are kept.

    parsed.clear(), encoded.clear()
    again = cross_val_predict(clone(model), texts, labels, cv=3, method="predict_proba")
    assert (len(parsed), len(encoded)) == (0, 3 * 2)  # Each fold's trial text, and its centre.
    np.testing.assert_allclose(again, first, atol=0.01)


def test_a_row_of_zeros_is_learned_and_predicted():
    flags = FLAGS[["sure", "bad"]].to_numpy(int)
    model = quick().set_params(epochs=6).fit(ROWS.text, flags)
    assert (model.predict(ROWS.text) == flags).all(1).mean() == model.score(ROWS.text, flags) > 0.9
    assert model.explain("The film was great.").label == "(none)"
