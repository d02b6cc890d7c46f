import json
import re
import shutil
import signal
from itertools import count
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.torch import load, save_file

import syngraph
from syngraph.models.features import encoder_cache
from syngraph.models.features.encoder_cache import EncoderCache
from syngraph.storage.manifest import MODEL
from syngraph.training import checkpoint, trainer
from syngraph.training.optimizer import Optimizer
from syngraph.utils import files
from syngraph.utils.folder_format import FolderFormat
from tests.support.processes import finish, needs_fork, signalling, start
from tests.support.samples import SMALL_OPTIONS, reviews, write_csv
from tests.support.tiny_encoders import SMALL_BERT

# Seven updates an epoch, with dropout.
ROUTED = [*SMALL_OPTIONS, "--epochs=3"]
ENCODED = ["--encoder", SMALL_BERT, "--no-report", "--epochs=3"]


def outcome(folder):
    manifest = json.loads((folder / "syngraph.json").read_bytes())
    lines = map(json.loads, (folder / "history.jsonl").read_bytes().splitlines())
    return manifest, [line | {"train_seconds": None} for line in lines]


@pytest.fixture
def train(prepared, tmp_path):
    """Run ``train`` in a process of its own, and give its exit status and its notes."""

    def train(out, *options, prepare=lambda: None):
        arguments = ["train", prepared, "--out", tmp_path / out, "--device=cpu", *options]
        status = finish(start(arguments, prepare, tmp_path / "log"))
        return status, (tmp_path / "log").read_text("utf-8")

    return train


def half_written(call):
    """Dies in the middle of writing a checkpoint."""

    def prepare():
        checkpoint.save_file = lambda tensors, path, metadata: path.write_bytes(b"half")
        signalling(checkpoint, "save_file", call, after=True)()

    return prepare


def every_step(then):
    def prepare():
        trainer.CHECKPOINT_SECONDS = 0
        then()

    return prepare


@needs_fork
def test_a_run_that_is_killed_again_and_again_ends_as_an_unbroken_one(train, tmp_path):
    assert train("unbroken", *ROUTED)[0] == train("model", *ROUTED, "--seed=1")[0] == 0
    out, old = tmp_path / "model", outcome(tmp_path / "model")
    for prepare, resumed_after in (
        (signalling(Optimizer, "step", 3), None),
        (signalling(Optimizer, "step", 9), None),
        (every_step(signalling(Optimizer, "step", 4)), 7),
        (half_written(1), 10),
        (signalling(Optimizer, "step", 6, sent=signal.SIGINT), 10),
        (signalling(trainer, "validation_score", 1), 14),
        (signalling(FolderFormat, "write_manifest", 1), 14),
        (signalling(files, "_check_replaceable", 2), 21),
    ):
        status, notes = train("model", *ROUTED, "--overwrite", "--resume", prepare=prepare)
        assert status == -signal.SIGKILL or (status == 1 and "Add --resume" in notes)
        assert f"after {resumed_after} updates" in notes if resumed_after else "Resum" not in notes
        assert outcome(out) == old
        assert syngraph.load(out).classes_.size == 2

    # Between putting the old model aside and the new one in its place, and then just after.
    for prepare in (signalling(Path, "rename", 2), signalling(files, "_clean_up", 1)):
        assert train("model", *ROUTED, "--resume", prepare=prepare)[0] == -signal.SIGKILL
    assert "nothing to resume" in train("model", *ROUTED, "--resume")[1]
    assert outcome(out) == outcome(tmp_path / "unbroken")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log", "model", "unbroken"]
    assert not (out / "checkpoint").exists()


@needs_fork
@pytest.mark.parametrize("tuning", ["--finetune", "--no-finetune"])
def test_an_encoder_and_its_schedule_resume_too(train, tmp_path, monkeypatch, tuning):
    monkeypatch.setenv("SYNGRAPH_CACHE", str(tmp_path / "first"))
    monkeypatch.setattr(encoder_cache, "_SHARD_BYTES", 1 << 17)
    assert train("unbroken", *ENCODED, tuning)[0] == 0
    monkeypatch.setenv("SYNGRAPH_CACHE", str(tmp_path / "second"))
    if tuning == "--no-finetune":
        assert train("model", *ENCODED, prepare=signalling(EncoderCache, "_write", 2))[0] < 0
    killing = signalling(Optimizer, "step", 10)
    assert train("model", *ENCODED, tuning, "--resume", prepare=killing)[0] < 0
    assert "after 7 updates" in train("model", *ENCODED, tuning, "--resume")[1]
    assert outcome(tmp_path / "model") == outcome(tmp_path / "unbroken")


def interrupt(run, arguments):
    """With Ctrl-C, before the fourth update."""
    real, calls = Optimizer.step, count(1)

    def step(self, loss):
        if next(calls) == 4:
            raise KeyboardInterrupt
        return real(self, loss)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Optimizer, "step", step)
        run(*arguments, status=1)


@pytest.fixture
def interrupted(run, tmp_path):
    """The arguments of a run that Ctrl-C stopped in its second epoch."""
    (tmp_path / "vectors.txt").write_text("great 1 0\ndull 0 1\n", "utf-8")
    file = write_csv(tmp_path / "rows.csv", reviews()[:50])
    arguments = ["train", file, "--out", tmp_path / "model", *ROUTED]
    arguments += ["--vectors", tmp_path / "vectors.txt"]
    interrupt(run, arguments)
    return arguments


def test_changed_settings_and_data_are_refused_by_name_and_lose_nothing(run, interrupted, tmp_path):
    def refusal(*options):
        return run(*interrupted, *options, status=2).stderr

    assert "training.seed was 0 and is 1" in refusal("--resume", "--seed=1")
    assert "head.rounds was 3 and is 2" in refusal("--set=head.rounds=2")
    assert "the parser has changed" in refusal("--resume", "--parser=words")
    assert "no column 'nope'" in refusal("--overwrite", "--text-column=nope")
    for name, content, message in (
        ("rows.csv", b"One more.,positive\n", "it had 50 rows, and has 51"),
        ("vectors.txt", b"awful 1 1\n", "the word vectors or the encoder have changed"),
    ):
        before = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(before + content)
        assert message in refusal("--resume")
        (tmp_path / name).write_bytes(before)
    write_csv(tmp_path / "rows.csv", reviews()[1:51])
    assert "the data has changed: its texts" in refusal("--resume")

    write_csv(tmp_path / "rows.csv", reviews()[:50])
    assert "Resuming in epoch 2" in run(*interrupted).stderr


def test_a_run_that_is_older_than_a_setting_resumes_only_with_its_default(run, tmp_path):
    file = write_csv(tmp_path / "rows.csv", reviews()[:40])
    arguments = ["train", file, "--out", tmp_path / "model", *ENCODED]
    interrupt(run, arguments)
    [saved] = (tmp_path / "model.partial" / "checkpoint").iterdir()
    with safe_open(saved, "pt") as file:
        record = json.loads(file.metadata()["record"])
    record["identity"]["settings"].pop("features.prefix", None)
    save_file(load(saved.read_bytes()), saved, {"record": json.dumps(record)})
    refusal = run(*arguments, "--set=features.prefix=query:", status=2).stderr
    assert re.search("settings differ: features.prefix was .* and is query:", refusal)
    assert "Resuming in epoch 2" in run(*arguments).stderr


def test_overwrite_alone_starts_afresh_also_from_a_damaged_checkpoint(run, interrupted, tmp_path):
    [saved] = (tmp_path / "model.partial" / "checkpoint").iterdir()
    saved.write_bytes(saved.read_bytes()[:-8])
    assert f"{saved.name} was cut short" in run(*interrupted, "--resume", status=2).stderr
    assert "Epoch 1" in run(*interrupted, "--overwrite").stderr


def test_resuming_a_finished_model_does_nothing(run, model, prepared, tmp_path):
    out = shutil.copytree(model, tmp_path / "model")
    before = {path: path.stat().st_mtime_ns for path in out.iterdir()}
    assert "epoch kept" in run("train", prepared, "--out", out, "--resume").stdout
    assert {path: path.stat().st_mtime_ns for path in out.iterdir()} == before


def test_an_old_model_is_never_taken_for_the_interrupted_one(run, interrupted, model, tmp_path):
    out = shutil.copytree(model, tmp_path / "model")
    assert "Pass --resume to finish that run" in run(*interrupted, status=2).stderr
    shutil.rmtree(tmp_path / "model.partial")
    with pytest.raises(KeyboardInterrupt), files.atomic_folder(out, MODEL, overwrite=True):
        raise KeyboardInterrupt
    run(*interrupted, "--resume")
    assert outcome(out)[0]["rows"]["train"] == 50


def test_a_run_that_diverges_leaves_no_checkpoint(run, interrupted, tmp_path):
    run(*interrupted, "--overwrite", "--set=training.learning_rate=1e30", status=1)
    assert not (tmp_path / "model.partial").exists()
