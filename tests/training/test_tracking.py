import json

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from syngraph.training.tracking import Tracker
from tests.support.samples import QUICK_OPTIONS

OPTIONS = ["--model=textcnn", "--no-report", *QUICK_OPTIONS]


def test_tensorboard_gets_the_history(run, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("train", data, "--out", "june", "--track=tensorboard", *OPTIONS)
    [folder] = tmp_path.glob("runs/june-*")
    events = EventAccumulator(str(folder)).Reload()
    history = list(map(json.loads, (tmp_path / "june/history.jsonl").read_bytes().splitlines()))
    for name in ("loss", "val_score"):
        logged = {event.step: event.value for event in events.Scalars(name)}
        assert logged == pytest.approx({line["epoch"]: line[name] for line in history})
    assert events.Scalars("test_accuracy")[0].value > 0.9


def test_a_tracker_that_is_missing_or_fails_costs_no_training(run, data, tmp_path, notes):
    refused = run("train", data, "--out", tmp_path / "m", "--track=wandb", *OPTIONS, status=2)
    assert "pip install wandb" in refused.stderr
    tracker = Tracker({"broken": object()})
    tracker.log_metrics({"loss": 1.0}, epoch=1)
    assert not tracker.services
    assert "Training continues without broken" in notes.text
