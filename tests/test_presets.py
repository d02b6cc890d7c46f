"""One contract for every preset, on real parsers and tiny real encoders."""

import copy
import json
import random
from functools import partial

import numpy as np
import pytest
import torch
from scipy.special import expit

import syngraph
from syngraph.config import EncoderConfig
from syngraph.data.example import examples_of
from syngraph.models.runtime import Runtime
from syngraph.parsing.spacy import SpacyParser
from syngraph.presets import PRESETS
from tests.support.samples import batch_of, conllu, reviews, small_settings, tree_of
from tests.support.tiny_encoders import SMALL_BERT

slow = partial(pytest.param, marks=pytest.mark.slow)

TEXTS, LABELS = map(list, zip(*reviews(), strict=True))
AWKWARD = [
    "Superb",
    "qzx vvk",
    "🙂 !",
    "\u200b",
    "\x00",
    "[SEP] <s> <pad>",
    "unrefrigerated " * 450,
]

# Each preset as it is, then each kind of head on other features.
CASES = [(preset, None, None) for preset in PRESETS] + [
    ("syntax-bert-capsule", "byte-level", False),
    slow(("syntax-bert-capsule", "sentencepiece", True)),
    ("syntax-bert-capsule", "vectors", False),
    slow(("syntax-at-capsnet", "wordpiece", False)),
    slow(("textcnn", "byte-level", True)),
    ("rnn-capsule", "sentencepiece", False),
    ("bert-capsule", "byte-level", True),
    slow(("bert", "sentencepiece", True)),
]


def classifier(preset, **arguments):
    if isinstance(PRESETS[preset].features, EncoderConfig) and "vectors" not in arguments:
        arguments.setdefault("encoder", SMALL_BERT)
    # With a number of epochs, the default keeps its trained layers and not only its prototypes.
    arguments.setdefault("epochs", 8)
    settings = small_settings(preset, vectors="encoder" not in arguments)
    return syngraph.Classifier(preset, settings=settings, precision="fp32", **arguments)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "-".join(filter(None, case[:2])))
def fitted(request, encoders):
    preset, source, finetune = request.param
    named = {None: {}, "vectors": {"vectors": "learned"}}
    arguments = named[source] if source in named else {"encoder": encoders[source]}
    return classifier(preset, finetune=finetune, **arguments).fit(TEXTS[:200], LABELS[:200])


def test_it_learns(fitted):
    assert fitted.score(TEXTS[200:], LABELS[200:]) >= 0.9


def test_every_parameter_gets_a_gradient(fitted):
    model = copy.deepcopy(fitted._model)
    # With both labels for one text, some loss is left however well the model has learned.
    trees = [syngraph.parse(text) for text in (TEXTS[0], TEXTS[0], "great", "great")]
    graphs = batch_of(model.network.features, trees, relations=model.info.relations)
    graphs.y = torch.tensor([0, 1, 0, 1])
    losses = model.network.train().loss(graphs)
    (losses * torch.arange(1, 5)).sum().backward()
    trained = {name: p for name, p in model.network.named_parameters() if p.requires_grad}
    tuned = any(name.startswith("features.transformer") for name in trained)
    features = model.info.settings.features
    assert tuned == (features.kind == "encoder" and features.finetune)
    for name, parameter in trained.items():
        assert parameter.grad.isfinite().all(), name
        # A softmax cannot tell when all of its logits move together.
        assert parameter.grad.any() or name.endswith("key.bias"), name


def test_reloading_gives_the_same_scores(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = syngraph.load((tmp_path / "model").rename(tmp_path / "moved"))
    texts = TEXTS[:5] + AWKWARD
    np.testing.assert_array_equal(loaded.predict_proba(texts), fitted.predict_proba(texts))


def test_alone_equals_batched(fitted):
    texts = ["not bad", "dull story " * 100, *TEXTS[:2], *AWKWARD[:3]]
    alone = np.concatenate([fitted.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(fitted.predict_proba(texts), alone, atol=1e-5)


def test_alone_is_near_batched_in_bf16(fitted):
    model, texts = copy.deepcopy(fitted).set_params(precision="bf16"), ["not bad", "dull " * 200]
    [alone], (_, beside) = model.predict_proba(texts[:1]), model.predict_proba(texts[::-1])
    np.testing.assert_allclose(alone, beside, atol=0.02)


def test_one_word_awkward_and_blank_texts_work(fitted):
    np.testing.assert_allclose(fitted.predict_proba(AWKWARD).sum(1), 1)
    assert None not in fitted.predict(AWKWARD)
    assert fitted.predict(["", "dull", "  "]).tolist()[::2] == [None, None]
    assert fitted.predict([""]).tolist() == [None]


def test_it_is_explained_by_the_word_that_decides(fitted):
    # Without either word the text is the same, so the model may take one of them for granted.
    found = {word: fitted.explain(f"The plot was {word}.") for word in ("dull", "superb")}
    weights = {word: {x.text: x.weight for x in found[word].words} for word in found}
    assert weights["dull"]["dull"] + weights["superb"]["superb"] > 1
    word = max(weights, key=lambda word: weights[word][word])
    # An encoder with random weights minds a word's moving up as much as its going.
    if fitted.encoder in (None, SMALL_BERT):
        assert max(weights[word], key=weights[word].get) == word
        assert any(word in phrase.text for phrase in found[word].phrases)


def test_the_log_odds_are_those_of_the_scores(fitted):
    texts = ["qzx vvk", "film", "great but dull"]
    predictor = fitted._model.predictor(Runtime.choose(precision="fp32"))
    logits = predictor.logits(list(predictor.instances(examples_of(texts))))
    log_odds = predictor.task.labels.log_odds(logits, "positive")
    np.testing.assert_allclose(expit(log_odds), fitted.predict_proba(texts)[:, 1], atol=1e-5)


def test_awkward_texts_are_explained_and_inspected(fitted):
    for text in [*AWKWARD[:-1], "unrefrigerated " * 3]:
        assert np.isfinite([word.weight for word in fitted.explain(text).words]).all()
        insides = fitted.inspect(text)
        for shares in (insides.attention, insides.capsule_attention):
            if shares is not None:
                assert shares.shape[-1] == len(insides.positions)
                np.testing.assert_allclose(shares.sum(-1), 1, rtol=1e-4)
    features = fitted._model.info.settings.features
    assert (insides.encoder_attention is not None) == (features.kind == "encoder")


@pytest.mark.parametrize("preset", PRESETS)
def test_it_trains_on_awkward_texts_in_bf16_and_parses_only_for_trees(preset, monkeypatch):
    parsed_texts, parse = [], SpacyParser.parse
    monkeypatch.setattr(SpacyParser, "parse", lambda *a: parsed_texts.extend(a[1]) or parse(*a))
    model = classifier(preset, epochs=1, max_words=50).set_params(precision="bf16")
    model.fit(AWKWARD + TEXTS[:9], LABELS[:16])
    assert np.isfinite(model.predict_proba(["A new text."])).all()
    assert bool(parsed_texts) == preset.startswith("syntax")


@pytest.mark.parametrize(
    "preset", ["syntax-bert-capsule", "capsule-a", "textcnn", slow("bert"), "rnn-capsule"]
)
def test_every_head_learns_multi_label_rows(preset):
    labels = [{label, "sure"} if "really" in text else {label} for text, label in reviews()]
    model = classifier(preset, epochs=20 if preset == "capsule-a" else 8)
    model.fit(TEXTS[:200], labels[:200])
    assert model.score(TEXTS[200:], labels[200:]) >= 0.9
    [scores] = model.predict_proba(["Honestly, that film is really dull!"])
    assert scores.sum() > 1.2


def test_a_recipe_decides_how_a_model_trains_and_how_much_it_reads(tmp_path):
    """For AG News, Guo takes 4 epochs, batches of 48, and 64 tokens of a text."""
    model = syngraph.Classifier("bert-capsule-agnews", encoder=SMALL_BERT)
    model.fit(TEXTS[:49], LABELS[:49]).save(tmp_path / "model")
    history = (tmp_path / "model" / "history.jsonl").read_text().splitlines()
    assert [json.loads(epoch)["steps"] for epoch in history] == [2] * 4
    assert len(model.inspect("dull " * 100).pieces) == 64


@pytest.mark.parametrize("labels", [slow(5), 8])
def test_bert_capsule_learns_many_labels(labels):
    topics = "film story music acting ending script plot cast".split()[:labels]
    rows = [(text, topic) for text in TEXTS for topic in topics if topic in text]
    texts, truth = zip(*rows, strict=True)
    model = classifier("bert-capsule").fit(texts[30:], truth[30:])
    assert model.score(texts[:30], truth[:30]) >= 0.9


@pytest.mark.parametrize(
    ("preset", "changes", "accuracy"),
    [
        ("syntax-at-capsnet", {}, 1.0),
        ("at-capsnet", {}, 0.5),
        slow("syntax-capsnet", {}, 1.0),
        slow("capsule-a", {}, 0.5),
        slow("syntax-at-cnn", {}, 1.0),
        slow("at-cnn", {}, 0.5),
        ("syntax-cnn", {}, 1.0),
        ("textcnn", {}, 0.5),
        ("syntax-bert-capsule", {"features.encoder": SMALL_BERT}, 1.0),
        ("syntax-bert-capsule", {"features.encoder": SMALL_BERT, "context.syntax": False}, 0.5),
    ],
)
def test_only_presets_with_syntax_learn_what_the_tree_alone_decides(
    run, tmp_path, preset, changes, accuracy
):
    # The same words, with a different grandchild under the root.
    heads = {"left": [1, 2, None, 2, 2], "right": [2, 2, None, 2, 3]}
    labels = [*heads] * 25
    random.Random(0).shuffle(labels)
    trees = tmp_path / "trees.conllu"
    trees.write_text(conllu((tree_of("a b c d e", heads[x]), x) for x in labels), encoding="utf-8")
    settings = small_settings(preset, vectors=not changes) | changes
    settings["training.epochs"] = 40 if accuracy == 1 and not changes else 12
    settings["training.batch_size"] = 10
    options = [f"--set={key}={value}" for key, value in settings.items()]
    run("train", trees, "--model", preset, "--out", tmp_path / "model", "--no-report", *options)
    result = run("evaluate", tmp_path / "model", trees, "--json", "--include-seen")
    assert json.loads(result.stdout)["accuracy"] == accuracy
