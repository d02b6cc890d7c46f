"""What the package's design promises, across its parts."""

import ctypes
import json
import platform
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import syngraph
from syngraph.config import EncoderConfig
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.models.features.encoder import EncoderFeatures
from syngraph.models.features.encoder_download import find_encoder
from syngraph.models.runtime import Runtime
from syngraph.presets import PRESETS
from syngraph.training.resolve import resolve
from tests.support.samples import (
    QUICK,
    QUICK_OPTIONS,
    batch_of,
    conllu,
    reviews,
    tree_of,
    truncated,
    write_csv,
)
from tests.support.tiny_encoders import TINY_BERT

ROWS = reviews()[:12]
TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
OPTIONS = ["--model=syntax-cnn", "--no-report", *QUICK_OPTIONS]
FLAG = re.compile(r"--[a-z][-a-z]*")


def quick(settings=(), **arguments):
    settings = QUICK | dict(settings)
    return syngraph.Classifier("syntax-cnn", vectors="learned", settings=settings, **arguments)


@pytest.mark.parametrize("preset", PRESETS)
def test_no_setting_is_auto_once_resolved(preset):
    config = PRESETS[preset]
    if isinstance(config.features, EncoderConfig):
        config = config.changed({"features.auto_english": TINY_BERT})
    corpus = Corpus({"train": [Example(1, text, (label,)) for text, label in ROWS]})
    plan = resolve(config, corpus, Runtime.choose("cpu"))
    # These name a computation, which needs validation scores or the features themselves.
    computed = {"labels.threshold", "features.mean_length", "features.pooling"}
    for each in (plan, plan.for_trial(plan.corpus, seed=1)):
        assert {key for key, value in each.config.by_key().items() if value == "auto"} <= computed


@pytest.fixture(scope="module")
def without_torch():
    command = [sys.executable, "-m", "tests.support.without_torch"]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)


@pytest.mark.xdist_group("without-torch")
@pytest.mark.parametrize("line", [0, 1], ids=["with trees", "without trees"])
def test_text_is_predicted_and_explained_where_torch_cannot_be_imported(without_torch, line):
    lines = without_torch.stdout.splitlines()
    assert len(lines) > line, without_torch.stderr
    found = json.loads(lines[line])
    assert found["labels"] == ["negative", "positive", None]
    assert found["heads"] == [1, 2, None, 2, 2]
    assert found["weights"] == pytest.approx([0, 0, 0, 2, 0])


# The rows, Python's arguments, the command's options, and what each is then told.
PROVOKED = {
    "one label only": (
        [(text, "same") for text in TEXTS],
        ({}, r"needs two or more.*check y\."),
        ([], "needs two or more.*check --label-column"),
    ),
    "every label distinct": (
        [(text, f"id{at}") for at, text in enumerate(TEXTS)],
        ({}, "Is y the wrong column"),
        ([], "wrong column.*--label-column"),
    ),
    "wrong language": (
        ROWS,
        ({"lang": "english"}, "lang= takes a code"),
        (["--lang=english"], "--lang takes a code"),
    ),
    "diverging": (
        ROWS,
        ({"settings": {"training.learning_rate": 1e30}}, "became NaN.*precision='fp32'"),
        (["--set=training.learning_rate=1e30"], "became NaN.*--precision fp32"),
    ),
    "truncation": (
        ROWS,
        ({"max_words": 3}, "Truncated 12 long texts to fit max_words=3"),
        (["--max-words=3"], "Truncated 12 long texts to fit --max-words 3"),
    ),
    "threshold without multi-label": (
        ROWS,
        ({"threshold": 0.3}, "no effect without multi_label=True"),
        (["--threshold=0.3"], r"no effect without --multi-label\."),
    ),
    "class imbalance": (
        [(text, "rare" if at < 2 else "common") for at, text in enumerate(TEXTS)],
        ({}, "metric='macro-f1' and class_weight='sqrt'"),
        ([], "--metric macro-f1 and --class-weight sqrt"),
    ),
    "not English": (
        [(f"Der Film {at} ist nicht sehr gut", label) for at, label in enumerate(LABELS)],
        ({}, "do not look like English.*lang="),
        ([], "do not look like English.*--lang"),
    ),
}


def told(notes, attempt):
    """Every note, and any error."""
    try:
        attempt()
    except syngraph.SyngraphError as error:
        return "\n".join([*notes.messages, str(error)])
    return "\n".join(notes.messages)


@pytest.mark.parametrize("case", PROVOKED)
def test_python_is_told_of_its_arguments(notes, case):
    rows, (arguments, message), _ = PROVOKED[case]
    model = quick(parser="spacy", **arguments)
    said = told(notes, lambda: model.fit(*zip(*rows, strict=True)))
    assert re.search(message, said)
    assert not FLAG.findall(said)


@pytest.mark.parametrize("case", PROVOKED)
def test_the_command_is_told_of_its_flags(run, tmp_path, case):
    rows, (_, in_python), (options, message) = PROVOKED[case]
    refusals = dict.fromkeys(["one label only", "every label distinct", "wrong language"], 2)
    status = (refusals | {"diverging": 1}).get(case, 0)
    file = write_csv(tmp_path / "rows.csv", rows)
    said = run("train", file, "--out", tmp_path / "model", *OPTIONS, *options, status=status).stderr
    assert re.search(message, said)
    assert not re.search(in_python, said)


def test_a_conllu_model_asks_each_interface_for_a_parser_in_its_words(run, tmp_path, notes):
    trees, model = tmp_path / "trees.conllu", tmp_path / "model"
    trees.write_text(conllu((tree_of(text), label) for text, label in ROWS), encoding="utf-8")
    run("train", trees, "--out", model, *OPTIONS)
    assert "--parser stanza" in run("predict", model, "--text=fine", status=2).stderr
    notes.clear()
    said = told(notes, lambda: syngraph.load(model).predict(["fine"]))
    assert "parser='stanza'" in said
    assert not FLAG.findall(said)


def test_the_note_on_the_chosen_parser_names_no_flag_in_python(notes):
    said = told(notes, lambda: quick().fit(TEXTS, LABELS))
    assert "Parsing with spacy" in said
    assert not FLAG.findall(said)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has mallopt")
def test_only_the_command_tunes_the_allocator(run, tmp_path, monkeypatch):
    mallopt = Mock()
    monkeypatch.setattr(ctypes.CDLL, "mallopt", mallopt, raising=False)
    for name in ("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"):
        monkeypatch.delenv(name, raising=False)
    quick().fit(TEXTS, LABELS).predict(TEXTS)
    assert not mallopt.called
    run("train", write_csv(tmp_path / "rows.csv", ROWS), "--out", tmp_path / "model", *OPTIONS)
    assert mallopt.called


def encoder_features(name=TINY_BERT, keep="head-and-tail", **settings):
    return EncoderFeatures(find_encoder(name), EncoderConfig(**settings), keep).eval()


def tokens_and_words(features, tree):
    """What the encoder reads, and the text of each word's tokens."""
    [tokens], decode = features.tokenizer.encode([tree]), features.transformer.tokenizer.decode
    return tokens.ids.tolist(), [decode(tokens.ids[a:b]).strip() for a, b in tokens.spans]


@pytest.mark.parametrize("family", ["wordpiece", "byte-level", "sentencepiece"])
def test_a_prefix_comes_first_and_the_words_stay_aligned(encoders, family):
    tree, prefix = tree_of("the plot was unrefrigerated"), "a story "
    features = encoder_features(encoders[family], prefix=prefix)
    ids, words = tokens_and_words(features, tree)
    assert ids == features.transformer.tokenizer(prefix + tree.text).input_ids
    assert words == list(tree.words)
    plain = encoder_features(encoders[family])
    first, second = (each(batch_of(each, [tree], cache="write")).x for each in (features, plain))
    assert first.shape == second.shape
    assert not torch.allclose(first, second, atol=0.01)


@pytest.mark.parametrize("keep", ["head", "head-and-tail"])
@pytest.mark.parametrize(
    "prefix", ["query: ", "represent this sentence for searching relevant passages: "]
)
def test_truncation_keeps_the_prefix(prefix, keep):
    features = encoder_features(keep=keep, prefix=prefix, max_pieces=24)
    tree = truncated(features, tree_of(["first", *["film"] * 50, "last"]))
    ids, words = tokens_and_words(features, tree)
    opening = features.transformer.tokenizer(prefix).input_ids[:-1]
    assert (ids[: len(opening)], len(ids)) == (opening, 24)
    assert words == list(tree.words)
    assert (words[0], words[-1]) == ("first", "film" if keep == "head" else "last")


def test_a_saved_model_applies_its_prefix(tmp_path):
    settings = {"features.prefix": "query: "}
    model = syngraph.Classifier(encoder=TINY_BERT, epochs=2, settings=settings).fit(TEXTS, LABELS)
    model.save(tmp_path / "model")
    loaded = syngraph.load(tmp_path / "model")
    insides = loaded.inspect("a dull film")
    assert insides.pieces == ["[CLS]", "query", ":", "a", "dull", "film", "[SEP]"]
    assert insides.positions == ["a", "dull", "film"]
    np.testing.assert_array_equal(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))
