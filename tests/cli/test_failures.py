"""Kills, full disks, shared caches, limits, and folders that would like their code run."""

import gzip
import json
import pickle
import re
import shutil
import signal
from pathlib import Path

import pyarrow as pa
import pytest
import torch
from pyarrow import parquet

import syngraph
from syngraph.io.write import write_xlsx
from syngraph.parsing import pipeline
from syngraph.parsing.spacy import SpacyParser
from syngraph.storage.manifest import MODEL
from syngraph.storage.prepared import PREPARED
from syngraph.utils import limits
from syngraph.utils.cache import cache_folder
from tests.support.processes import finish, needs_fork, signalling, start
from tests.support.samples import SMALL_OPTIONS, reviews, write_csv
from tests.support.tables import unzipped, workbook, zipped
from tests.support.tiny_encoders import SMALL_BERT

QUICK = [*SMALL_OPTIONS, "--epochs=1"]


@pytest.fixture
def cold_cache(tmp_path, monkeypatch):
    """With the parser, and nothing else."""
    [parser] = cache_folder().glob("spacy-*/en_core_web_sm")
    monkeypatch.setenv("SYNGRAPH_CACHE", str(tmp_path / "cache"))
    shutil.copytree(parser, cache_folder() / parser.parent.name / parser.name)
    monkeypatch.setattr(pipeline, "_BATCH_CHARACTERS", 500)


def limited(name, size):
    def prepare():
        import resource

        resource.setrlimit(getattr(resource, name), (size, size))

    return prepare


def memory_cap(more):
    """On top of what the process has, and with a minute's work at most."""

    def prepare():
        used = int(Path("/proc/self/statm").read_text().split()[0]) * 4_096
        limited("RLIMIT_AS", used + more)()
        limited("RLIMIT_CPU", 60)()

    return prepare


@needs_fork
def test_a_killed_preprocess_goes_on_and_a_grown_file_costs_its_new_rows(run, cold_cache, tmp_path):
    file, out = write_csv(tmp_path / "rows.csv", reviews()[:200]), tmp_path / "prepared"
    killing = signalling(SpacyParser, "parse", 4)
    arguments = ["preprocess", file, "--out", out]
    assert finish(start(arguments, killing, tmp_path / "log")) == -signal.SIGKILL
    assert re.search(r"Parsed 14\d new texts, and found the other 5\d ", run(*arguments).stderr)
    write_csv(file, reviews())
    assert "Parsed 40 new texts" in run(*arguments, "--overwrite").stderr
    graphs = syngraph.GraphDataset(out, vectors="learned")
    assert [graphs.tree(at) for at in (0, 239)] == [
        syngraph.parse(reviews()[at][0]) for at in (0, 239)
    ]


@pytest.mark.slow
@needs_fork
def test_two_runs_share_a_cold_cache(run, cold_cache, data, tmp_path):
    def arguments(name):
        return ["train", data, "--out", tmp_path / name, "--encoder", SMALL_BERT, "--epochs=1"]

    both = [start(arguments(name), lambda: None, tmp_path / f"{name}.log") for name in "ab"]
    assert list(map(finish, both)) == [0, 0]
    notes = run(*arguments("c")).stderr
    assert "Parsed 0 new texts, and found the other 160" in notes
    assert "Encoding" not in notes
    first, *others = (syngraph.load(tmp_path / name).predict_proba(["dull"]) for name in "abc")
    assert others == [pytest.approx(first, abs=1e-3)] * 2
    assert (
        "without the cache"
        not in (tmp_path / "a.log").read_text() + (tmp_path / "b.log").read_text()
    )


def test_the_cache_is_shown_and_cleared(run, cold_cache, data, tmp_path):
    run("preprocess", data, "--out", tmp_path / "prepared")
    (cache_folder() / "thesis.txt").write_bytes(b"mine")
    shown = run("info").stdout
    assert str(cache_folder()) in shown
    assert "trees 1 MB, encoder states 0 MB, downloads 15 MB" in shown
    assert "15 MB of downloads remain" in run("clear-cache").stdout
    assert "Freed 15 MB" in run("clear-cache", "--downloads").stdout
    assert [path.name for path in cache_folder().iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize(("free", "before"), [(0, "CSV"), (1 << 20, "Epoch")])
def test_a_full_disk_is_seen_before_the_work(run, data, tmp_path, monkeypatch, free, before):
    usage = shutil.disk_usage(tmp_path)._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    options = ["--model=syntax-at-capsnet", "--vectors=learned"]
    notes = run("train", data, "--out", tmp_path / "model", *options, status=2).stderr
    assert f"the disk has {free >> 20} MB of space. Free some space" in notes
    assert before not in notes
    assert not list(tmp_path.iterdir())


@needs_fork
def test_a_write_that_fails_is_one_message_and_the_old_model_stays(model, prepared, tmp_path):
    out = shutil.copytree(model, tmp_path / "model")
    arguments = ["train", prepared, "--out", out, "--overwrite", *QUICK]
    assert finish(start(arguments, limited("RLIMIT_FSIZE", 20_000), tmp_path / "log")) == 2
    assert (tmp_path / "log").read_text().endswith("run.safetensors: File too large.\n")
    assert MODEL.read_manifest(out) == MODEL.read_manifest(model)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
def test_a_disk_that_fills_under_predictions(run, model):
    result = run("predict", model, "--text=good", "--format=csv", "--out=/dev/full", status=2)
    assert "Error: /dev/full: No space left on device. Free some" in result.stderr


@pytest.mark.parametrize("command", ["train", "preprocess"])
def test_a_place_that_cannot_be_written_is_refused_before_the_work(run, data, tmp_path, command):
    (tmp_path / "file").touch()
    notes = run(command, data, "--out", tmp_path / "file" / "out", status=2).stderr
    assert f"{tmp_path / 'file'}: Cannot write here" in notes
    assert "Pars" not in notes


def repeated_parquet(text, rows):
    column = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), rows), [text])
    out = pa.BufferOutputStream()
    parquet.write_table(pa.table({"text": column}), out, store_schema=False, compression="zstd")
    return out.getvalue().to_pybytes()


def repeated_xlsx(folder):
    write_xlsx(folder / "small.xlsx", [["x"]] * 5_000)
    parts = unzipped((folder / "small.xlsx").read_bytes())
    strings = parts["xl/sharedStrings.xml"].replace(b">x<", b">" + b"x" * 1_000_000 + b"<")
    return zipped(parts | {"xl/sharedStrings.xml": strings})


PAST_A_LIMIT = {
    "gzip": (lambda _: gzip.compress(bytes(1 << 20)) * 4_096, "expands to over 4.. MB"),
    "zip": (lambda _: zipped({"a.csv": bytes(257 << 20)}), "expands to over 256 MB"),
    "far cell": (lambda _: workbook(lambda s: s.cell(1_048_576, 16_384, "x"), A=[["a"]]), "cells"),
    "xlsx string": (repeated_xlsx, "expands to over"),
    "Parquet string": (lambda _: repeated_parquet("x" * 1_000_000, 5_000), "expands to over"),
    "Parquet rows": (lambda _: repeated_parquet("x", 17_000_000), "17,000,000 cells"),
    "JSON keys": (lambda _: "".join(f'{{"{n}": 1}}\n' for n in range(30_000)).encode(), "cells"),
    "wide header": (lambda _: b"text,label" + b",a" * 30_000 + b"\nx" * 30_000, "cells"),
    "deep JSON": (lambda _: b'{"text": ' + b"[" * 1_000_000, "nested over 100 deep"),
    "just too deep": (lambda _: b'{"text": ' + b"[" * 100 + b"]" * 100 + b"}", "over 100 deep"),
    "text": (
        lambda _: b"text,label\n" + b"a " * 5_000_001 + b",x",
        "row 1: the text has 10,000,002",
    ),
    "labels": (
        lambda _: "".join(f"__label__{n} a\n" for n in range(10_001)).encode(),
        "10,001 labels",
    ),
}


@needs_fork
@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_is_clear_and_cheap(tmp_path, case):
    make, message = PAST_A_LIMIT[case]
    (tmp_path / "data").write_bytes(make(tmp_path))

    arguments = ["train", tmp_path / "data", "--out", tmp_path / "model"]
    assert finish(start(arguments, memory_cap(512 << 20), tmp_path / "log")) == 2
    assert re.fullmatch(f"Error: .*data.*{message}.*\n", (tmp_path / "log").read_text())


@needs_fork
def test_routing_to_150_labels_over_400_words_takes_under_4_gb(tmp_path):
    text = " ".join(text for text, _ in reviews())
    rows = [
        (f"{n} {text}", "|".join(str((10 * n + k) % 150) for k in range(20))) for n in range(15)
    ]
    arguments = ["train", write_csv(tmp_path / "rows.csv", rows), "--out", tmp_path / "model"]
    arguments += ["--model=at-capsnet", "--vectors=learned", "--epochs=1", "--no-report"]
    # Of the 4 GB, the libraries have one.
    assert finish(start(arguments, memory_cap(3 << 30), tmp_path / "log")) == 0
    assert len(MODEL.read_manifest(tmp_path / "model").labels) == 150


def test_python_has_the_same_limits(model):
    with pytest.raises(syngraph.InputError, match="Text 2: the text has"):
        syngraph.load(model).predict(["a", "a" * (limits.TEXT_CHARACTERS + 1)])
    labels = [*range(limits.LABELS + 1)] * 2
    with pytest.raises(syngraph.InputError, match="the limit is 10,000"):
        syngraph.Classifier().fit(["a"] * len(labels), labels)


class Payload:
    def __init__(self, witness):
        self.witness = witness

    def __reduce__(self):
        return Path.touch, (self.witness,)


@pytest.fixture(scope="module")
def with_encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoded") / "model"
    model = syngraph.Classifier("bert", encoder=SMALL_BERT, finetune=False, epochs=1)
    model.fit(*zip(*reviews()[:10], strict=True)).save(folder)
    return folder


def test_no_file_of_a_stored_folder_is_ever_unpickled(run, model, with_encoder, prepared, tmp_path):
    """Whoever shares a folder can seal it anew, so the checksums are no defence."""
    payload = pickle.dumps(Payload(tmp_path / "ran"))
    for kind, source in ((MODEL, model), (MODEL, with_encoder), (PREPARED, prepared)):
        for name in json.loads((source / kind.manifest).read_bytes())["files"]:
            folder = shutil.copytree(source, tmp_path / "copy", dirs_exist_ok=True)
            (folder / name).write_bytes(payload)
            kind.write_manifest(folder, kind.read_manifest(source))
            if kind is MODEL:
                result = run("predict", folder, "--text=a", status=2)
            else:
                result = run("evaluate", model, folder, "--split", name.split("-")[0], status=2)
            assert str(folder) in result.stderr
        shutil.rmtree(folder)
    assert not (tmp_path / "ran").exists()


def test_an_encoder_in_a_model_brings_no_pickle_and_no_kernel(with_encoder, tmp_path, server):
    folder = shutil.copytree(with_encoder, tmp_path / "model")
    info, config = MODEL.read_manifest(folder), folder / "encoder" / "config.json"
    kernel = {"attn_implementation": "someone/kernel", "_attn_implementation": "someone/kernel"}
    config.write_text(json.dumps(json.loads(config.read_bytes()) | kernel), "utf-8")
    MODEL.write_manifest(folder, info)
    scores = [
        syngraph.load(each).predict_proba(["dull"]).tolist() for each in (folder, with_encoder)
    ]
    assert scores[0] == scores[1]
    assert not server.requests

    (folder / "encoder" / "model.safetensors").unlink()
    torch.save(Payload(tmp_path / "ran"), folder / "encoder" / "pytorch_model.bin")
    MODEL.write_manifest(folder, info)
    with pytest.raises(syngraph.InputError, match="cannot be used as an encoder"):
        syngraph.load(folder)
    assert not (tmp_path / "ran").exists()
