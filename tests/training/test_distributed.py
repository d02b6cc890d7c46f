"""Several processes that train one model."""

import json
import math
import os
import socket

import pytest
import torch
from accelerate import PartialState
from safetensors.torch import load_file

from syngraph.training import trainer
from syngraph.training.checkpoint import Checkpoint
from tests.support.faults import spoil_steps
from tests.support.processes import finish, needs_fork, signalling, start
from tests.support.samples import QUICK_OPTIONS

# 160 rows in steps of 53 leave the last with one text, and so one rank with none.
TRAINING = [*QUICK_OPTIONS, "--model=syntax-cnn", "--no-report", "--set=training.batch_size=53"]
# In bf16, two halves of a batch round otherwise than the whole.
EXACT = ["--set=features.dropout=0", "--set=head.dropout=0", "--precision=fp32"]


def ranks(arguments, tmp_path, first=lambda: None):
    """Two processes, told what torchrun would tell them."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}

    def as_rank(rank):
        place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
        os.environ.update(meeting | place, GLOO_SOCKET_IFNAME="lo")
        PartialState._reset_state()  # Which a test of trackers may have left in the parent.
        if rank == "0":
            first()

    processes = [start(arguments, lambda x=x: as_rank(x), tmp_path / f"log{x}") for x in "01"]
    return [finish(process) for process in processes]


@needs_fork
def test_two_ranks_train_the_model_that_one_would(run, prepared, tmp_path):
    run("train", prepared, "--out", tmp_path / "one", *TRAINING, *EXACT)
    shared = ["train", prepared, "--out", tmp_path / "two", *TRAINING, *EXACT]
    assert ranks(shared, tmp_path) == [0, 0]
    one, two = (tmp_path / name for name in ("one", "two"))
    weights = (load_file(each / "weights.safetensors") for each in (one, two))
    torch.testing.assert_close(*weights, atol=2e-3, rtol=0)
    for lines in zip(
        *((x / "history.jsonl").read_bytes().splitlines() for x in (one, two)), strict=True
    ):
        alone, together = (json.loads(line) | {"train_seconds": 0} for line in lines)
        assert together == pytest.approx(alone, abs=1e-4)
    assert "test accuracy" in (tmp_path / "log0").read_text()
    assert "Epoch" not in (tmp_path / "log1").read_text()


@needs_fork
def test_two_ranks_resume_from_the_first_ones_checkpoint(prepared, tmp_path):
    def train(name, **options):
        return ranks(
            ["train", prepared, "--out", tmp_path / name, "--resume", *TRAINING],
            tmp_path,
            **options,
        )

    assert train("whole") == [0, 0]
    assert 0 not in train("broken", first=signalling(Checkpoint, "save", 1, after=True))
    assert train("broken") == [0, 0]
    assert "Resuming in epoch 2" in (tmp_path / "log0").read_text()
    weights = [(tmp_path / x / "weights.safetensors").read_bytes() for x in ("whole", "broken")]
    assert weights[0] == weights[1]


@needs_fork
def test_what_is_not_finite_on_one_rank_is_skipped_by_both(run, prepared, tmp_path, monkeypatch):
    def train(name, *steps):
        def first():
            trainer.CHECKPOINT_SECONDS = 0  # Its clock is not the other's.
            spoil_steps(pytest.MonkeyPatch(), steps, lambda loss: loss + math.inf)

        arguments = ["train", prepared, "--out", tmp_path / name, *TRAINING, *EXACT]
        return ranks(arguments, tmp_path, first)

    assert train("two", 2) == [0, 0]
    assert train("diverged", *range(2, 13)) == [1, 1]
    assert all("became NaN" in (tmp_path / f"log{x}").read_text() for x in "01")
    spoil_steps(monkeypatch, [2])
    run("train", prepared, "--out", tmp_path / "one", *TRAINING, *EXACT)
    weights = (load_file(tmp_path / each / "weights.safetensors") for each in ("one", "two"))
    torch.testing.assert_close(*weights, atol=2e-3, rtol=0)
