"""Choosing and changing the model from the command line."""

import json

import pytest
import torch
from safetensors.torch import load_file

import syngraph
from syngraph.utils.cache import cache_folder
from tests.support.samples import conllu, reviews, tree_of, write_csv
from tests.support.tiny_encoders import SMALL_BERT

QUICK = ["--encoder", SMALL_BERT, "--epochs", 1, "--no-report"]


def manifest(folder):
    return json.loads((folder / "syngraph.json").read_bytes())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Few rows, because these tests are about settings and not about learning."""
    folder = tmp_path_factory.mktemp("few")
    for name, rows in {"train": slice(20), "dev": slice(20, 30), "test": slice(30, 40)}.items():
        write_csv(folder / f"{name}.csv", reviews()[rows])
    return folder


def test_the_default_needs_no_choices_and_its_folder_needs_no_hub(run, data, tmp_path, monkeypatch):
    run("train", data, "--out", tmp_path / "model", "--epochs", 1, "--no-report")
    stored = manifest(tmp_path / "model")
    assert stored["preset"] == "syntax-bert-capsule"
    assert stored["settings"]["features"]["encoder"] == "intfloat/e5-small-v2"

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    before = set(cache_folder().rglob("*"))
    result = run("predict", tmp_path / "model", "--text", "a wonderful film", "--format=jsonl")
    assert (json.loads(result.stdout)["label"], result.stderr) == ("positive", "")
    assert set(cache_folder().rglob("*")) == before

    (tmp_path / "model" / "encoder" / "tokenizer.json").write_bytes(b"{}")
    assert "tokenizer.json was cut" in run("info", tmp_path / "model", status=2).stderr


def test_a_models_encoder_can_start_the_model_that_replaces_it(run, data, tmp_path):
    out = tmp_path / "model"
    run("train", data, "--out", out, "--model", "bert-capsule-mr", *QUICK)
    assert "bert-capsule-mr" in run("info", out).stdout
    weights = out / "encoder" / "model.safetensors"
    fine_tuned = {name: weight.clone() for name, weight in load_file(weights).items()}
    run("train", data, "--out", out, "--overwrite", "--encoder", out / "encoder", *QUICK[2:])
    assert syngraph.load(out).model == "syntax-bert-capsule"
    torch.testing.assert_close(load_file(weights), fine_tuned, rtol=0, atol=0)


def test_a_model_without_trees_takes_data_from_any_parser(run, data, tmp_path):
    trees, prepared = tmp_path / "trees.conllu", tmp_path / "trees"
    run("preprocess", data, "--out", prepared)
    trees.write_text(conllu((tree_of(text), x) for text, x in reviews()[30:40]), encoding="utf-8")
    for name, source in (("raw", data), ("prepared", prepared)):
        run("train", source, "--model", "textcnn", "--out", tmp_path / name, *QUICK)
    assert manifest(tmp_path / "raw")["files"] == manifest(tmp_path / "prepared")["files"]
    first, *others = (
        run("evaluate", tmp_path / "raw", source, "--json").stdout
        for source in (data, prepared, trees)
    )
    assert others == [first, first]
    assert "not used" in run("predict", tmp_path / "raw", "--text=x", "--parser=spacy").stderr


@pytest.mark.parametrize(
    ("preset", "parser"), [("textcnn", "spacy:en_core_web_sm"), ("bert", "words")]
)
def test_a_named_parser_gives_its_words_to_a_model_that_reads_words(
    run, data, tmp_path, preset, parser
):
    run("train", data, "--model", preset, "--parser", "spacy", "--out", tmp_path / "model", *QUICK)
    assert manifest(tmp_path / "model")["parsing"]["parser"] == parser


@pytest.mark.parametrize("options", [["--lang", "multi"], ["--lang", "de", "--parser", "words"]])
def test_other_languages_take_the_multilingual_encoder(run, encoders, tmp_path, options):
    rows = [
        ("Der Film war großartig.", "gut"),
        ("这部电影很无聊", "schlecht"),
        ("très ennuyeux", "schlecht"),
    ]
    file, out = write_csv(tmp_path / "rows.csv", rows), tmp_path / "model"
    multilingual = f"--set=features.auto_multilingual={encoders['byte-level']}"
    assert "no edges" in run("train", file, "--out", out, multilingual, *QUICK[2:], *options).stderr
    assert manifest(out)["settings"]["features"]["encoder"] == encoders["byte-level"]
    assert syngraph.load(out).score(*zip(*rows, strict=True)) == 1


def test_a_printed_preset_leaves_the_language_to_prepared_data(run, data, tmp_path):
    run("preprocess", data, "--out", tmp_path / "prepared", "--lang", "multi")
    (tmp_path / "mine.toml").write_text(run("info", "syntax-cnn").stdout, encoding="utf-8")
    options = ["--model", tmp_path / "mine.toml", "--out", tmp_path / "model"]
    result = run("train", tmp_path / "prepared", *options, status=1)
    assert "Could not download the encoder sentence-transformers/paraphrase-multi" in result.stderr


def test_multi_label_is_forced_and_the_threshold_decides_further_labels(run, data, tmp_path):
    out = tmp_path / "model"
    run(
        "train",
        data,
        "--out",
        out,
        "--multi-label",
        "--threshold",
        0,
        "--set=labels.joined_rows=0",
        *QUICK,
    )

    def labels(*options):
        result = run("predict", out, "--text", "great", "--format", "jsonl", *options)
        return json.loads(result.stdout)["labels"]

    assert (len(labels()), len(labels("--threshold", 0.99))) == (2, 1)
    assert json.loads(run("evaluate", out, data, "--json").stdout)["accuracy"] == 0
    assert (
        json.loads(run("evaluate", out, data, "--json", "--threshold=0.99").stdout)["accuracy"] > 0
    )
    assert len(syngraph.load(out).set_params(threshold=0.99).predict(["great"])[0]) == 1
