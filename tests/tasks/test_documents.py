"""Long texts: windows, the context of a target, finding targets, and notes on truncation."""

import json
import random
from itertools import product

import numpy as np
import pytest
import torch

import syngraph
from syngraph.config import DOCUMENT_WORDS
from syngraph.data.example import examples_of
from syngraph.inference.finder import find_targets
from syngraph.parsing.spacy import SpacyParser
from syngraph.presets import DEFAULT_PRESET, PRESETS
from syngraph.storage.manifest import MODEL
from syngraph.tasks.target_classification import TargetClassification
from tests.released.common import HERE
from tests.support.samples import QUICK_OPTIONS, parsed, plan_for, reviews, write_csv
from tests.support.tiny_encoders import TINY_BERT

pytestmark = pytest.mark.xdist_group("documents")

FILLER = [f"We {verb} on {day}." for verb, day in product(("met", "left"), ("Monday", "Friday"))]
THINGS, OPINIONS = "pizza soup waiter wine salad".split(), {"great": "good", "awful": "bad"}
FRAMES = "The {} was {}.", "Our {} is {}!", "I found the {} {}.", "Their {} seemed {}."
ASPECTS = [
    (frame.format(thing, word), thing, label)
    for frame, thing, (word, label) in product(FRAMES, THINGS, OPINIONS.items())
]
SMALL = {"context.width": 16, "training.learning_rate": 0.02, "training.batch_size": 16}


def buried(sentence, count, seed=0):
    draw = random.Random(seed)
    before, after = (draw.choices(FILLER, k=count // 2) for _ in range(2))
    return " ".join([*before, sentence, *after])


def fitted(rows):
    model = syngraph.Classifier(encoder=TINY_BERT, epochs=12, settings=SMALL)
    return model.fit([row[:2] for row in rows], [row[2] for row in rows])


@pytest.fixture(scope="module")
def reader():
    rows = [(buried(text, 6, at), label) for at, (text, label) in enumerate(reviews()[:80])]
    settings = {"features.window": 24, "training.learning_rate": 0.02}
    model = syngraph.Classifier(encoder=TINY_BERT, epochs=6, settings=settings)
    return model.fit(*zip(*rows, strict=True))


@pytest.fixture(scope="module")
def aspects():
    return fitted(ASPECTS * 4)


def test_the_middle_of_a_long_text_decides_and_is_the_reason(reader):
    texts = [buried(f"The plot was {word}.", 240) for word in ("superb", "tedious")]
    [_, good], [_, bad] = reader.predict_proba(texts)
    assert good > bad
    found = reader.explain(texts[1], "negative", "occlusion")
    assert (found.note, found.unread, len(found.words)) == (None, (), 1_205)
    assert max(found.words, key=lambda word: word.weight).text == "tedious"


def test_each_window_is_encoded_alone_and_each_word_gets_its_own_tokens(reader):
    first, second = " ".join(FILLER), "The unrefrigerated plot was dull."
    features, predictor = reader.module_.features, reader._explainer().predictor
    states = []
    hook = features.register_forward_hook(lambda _, __, out: states.append(out))
    for text in (first, second, f"{first} {second}"):
        reader.predict([text])
    hook.remove()
    torch.testing.assert_close(
        states[2].x, torch.cat([x.x for x in states[:2]], 1), atol=1e-4, rtol=0
    )
    [graph] = predictor.featurizer(list(predictor.instances(examples_of([f"{first} {second}"]))))
    [cached] = features.with_states([graph])
    np.testing.assert_allclose(cached["summary"], states[2].summary, atol=1e-5)


def test_an_export_reads_windows_as_its_model_does(reader, tmp_path):
    reader.export(tmp_path / "export")
    texts = ["Great.", buried("The plot was dull.", 30), "unrefrigerated" * 12]
    exported = syngraph.load(tmp_path / "export")
    np.testing.assert_allclose(
        exported.predict_proba(texts), reader.predict_proba(texts), atol=1e-4
    )
    assert reader.inspect(buried("Dull.", 400)).encoder_attention.shape[-1] <= 520


def test_only_a_text_past_the_limit_has_a_note(run, tmp_path):
    file, out = write_csv(tmp_path / "rows.csv", reviews()[:20]), tmp_path / "model"
    run(
        "train",
        file,
        "--out",
        out,
        "--vectors=learned",
        "--parser=words",
        "--epochs=1",
        "--no-report",
    )
    texts = [("great " * count,) for count in (DOCUMENT_WORDS, DOCUMENT_WORDS + 1)]
    result = run("predict", out, write_csv(tmp_path / "new.csv", texts, ["text"]), "--format=jsonl")
    within, past = map(json.loads, result.stdout.splitlines())
    assert "note" not in within
    assert "truncated" in past["note"]


def test_a_stored_model_and_a_papers_preset_keep_their_limits(run, prepared, tmp_path):
    stored = syngraph.load(HERE / "69c40e9" / "models" / "default")
    assert "truncated" in stored.explain(buried("Dull.", 12), method="occlusion").note
    out = tmp_path / "model"
    run("train", prepared, "--out", out, "--model=textcnn", *QUICK_OPTIONS, "--no-report")
    assert MODEL.read_manifest(out).settings.parsing.max_words == 400


def test_a_model_of_single_sentences_reads_only_the_targets_sentence(aspects):
    alone, other = "The soup was great.", "The waiter was awful, awful!"
    rows = [(text, "soup") for text in (alone, f"{alone} {other}", f"{other}\n\n{alone} {other}")]
    first, *rest = aspects.predict_proba(rows)
    np.testing.assert_allclose(rest, [first] * 2, atol=1e-5)
    found = aspects.explain(rows[2])
    assert [rows[2][0][x.start : x.end] for x in found.words] == [
        "The",
        "soup",
        "was",
        "great",
        ".",
    ]
    assert (found.note, found.unread) == (None, ())


def test_a_model_of_longer_rows_learns_from_the_next_sentence():
    rows = [
        (f"{start} the {thing}. It was {word}.", thing, label)
        for start, thing, (word, label) in product(("We had", "I got"), THINGS, OPINIONS.items())
    ]
    model = fitted(rows * 4)
    texts = [f"It was awful. We had the soup. It was {word}. Awful!" for word in OPINIONS]
    assert model.predict([(text, "soup") for text in texts]).tolist() == ["good", "bad"]
    found = find_targets(model._explainer().predictor, examples_of(texts[:1]))
    assert [x.example.targets[0].text for x in found] == ["soup"]


def test_targets_are_found_all_through_a_long_text_and_not_in_everyday_sentences(aspects):
    text = f"The pizza was great. {buried('The waiter was awful.', 200)}"
    found = find_targets(aspects._explainer().predictor, examples_of([text, FILLER[0]]))
    assert [([x.text for x in each.example.targets], each.label, each.note) for each in found] == [
        (["pizza"], "good", None),
        (["waiter"], "bad", None),
        ([], None, "no target found"),
    ]


def test_finding_targets_encodes_each_sentence_once(aspects):
    text, tokens = " ".join(text for text, _, _ in ASPECTS), []
    encoder = aspects.module_.features.transformer
    hook = encoder.register_forward_hook(lambda _, inputs, __: tokens.append(int(inputs[1].sum())))
    found = list(find_targets(aspects._explainer().predictor, examples_of([text])))
    hook.remove()
    assert len(found) == len(ASPECTS)
    assert sum(tokens) == sum(len(encoder.tokenizer(text).input_ids) for text, _, _ in ASPECTS)


def test_prototypes_alone_predict_without_parsing_and_explain_with_a_tree(monkeypatch):
    model = syngraph.load(HERE / "69c40e9" / "models" / "names")
    assert any(word.head is not None for word in model.explain("A dull plot.").words)
    monkeypatch.delattr(SpacyParser, "parse")
    assert model.predict(["A dull plot."])[0] in model.classes_


@pytest.mark.parametrize(("sentences", "size"), [(2, 24), (100, 12), (600, 4)])
def test_long_texts_get_smaller_batches(sentences, size):
    rows = parsed((buried(text, sentences), label) for text, label in reviews()[:4])
    config = PRESETS[DEFAULT_PRESET].changed({"features.encoder": TINY_BERT})
    plan = plan_for(config, train=rows)
    assert (plan.config.training.batch_size, plan.recorded.training.batch_size) == (size, 24)


def test_the_context_of_long_training_rows_is_bounded():
    rows = examples_of([(buried("The soup was great.", 200), "soup")])
    assert TargetClassification.learn(rows, PRESETS[DEFAULT_PRESET]).context == (12, 12)
