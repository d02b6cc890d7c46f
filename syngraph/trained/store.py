"""The model folder. It holds JSON and plain arrays, so loading one runs no code."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from syngraph.disk.folders import FolderFormat
from syngraph.features.word_vectors import WordVectors
from syngraph.model import build_network
from syngraph.trained.model import Epoch, ModelInfo, TrainedModel

_HISTORY, _WEIGHTS, _VOCABULARY = "history.jsonl", "weights.safetensors", "vocabulary.json"

MODEL = FolderFormat(
    noun="a syngraph model",
    manifest="syngraph.json",
    content=ModelInfo,
    version=1,
    files=(_WEIGHTS, _VOCABULARY),
    extras=(_HISTORY,),
)


def write_model(folder: Path, model: TrainedModel) -> None:
    features = model.network.features
    assert isinstance(features, WordVectors)
    vocabulary = {"trained_rows": features.trained_rows, "rows": features.rows}
    (folder / _VOCABULARY).write_bytes(json.dumps(vocabulary).encode())
    weights = {name: tensor.cpu() for name, tensor in model.network.state_dict().items()}
    (folder / _WEIGHTS).write_bytes(save(weights))
    write_history(folder, model.history)
    MODEL.write_manifest(folder, model.info)


def read_model(folder: Path) -> TrainedModel:
    info = MODEL.read_manifest(folder)
    vocabulary = json.loads((folder / _VOCABULARY).read_bytes())
    weights = load_file(folder / _WEIGHTS)
    features = WordVectors(
        vocabulary["rows"],
        weights["features.table"][1:],
        trained_rows=vocabulary["trained_rows"],
        typical_length=info.settings.features.mean_length,
        dropout=info.settings.features.dropout,
    )
    with torch.random.fork_rng(devices=[]):  # Loading must not move the caller's random state.
        network = build_network(info.settings, features, labels=len(info.labels))
    network.load_state_dict(weights)
    return TrainedModel(info, network.eval(), _read_history(folder))


def write_history(folder: Path, history: list[Epoch]) -> None:
    lines = "".join(epoch.model_dump_json() + "\n" for epoch in history)
    (folder / _HISTORY).write_bytes(lines.encode())


def _read_history(folder: Path) -> list[Epoch]:
    """A model works without its history."""
    try:
        return list(map(Epoch.model_validate_json, (folder / _HISTORY).read_bytes().splitlines()))
    except (OSError, ValueError):
        return []
