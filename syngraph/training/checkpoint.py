"""A run's state on disk, so that it can continue as if it had never stopped."""

import json
import shutil
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from syngraph.errors import InputError
from syngraph.models.model import Model, save_history, unshared
from syngraph.storage import migrations
from syngraph.storage.manifest import CHECKPOINT, Epoch
from syngraph.storage.migrations import DEFAULTS_VERSION
from syngraph.utils.files import atomic_file, require_disk_space

_VERSION = 2
_START_AGAIN = "To start again, pass --overwrite without --resume."


class EpochProgress(BaseModel):
    """What has been done of the epoch under way.

    ``loss`` is a sum over its texts so far, but for the ``skipped_texts``.
    """

    steps: int = 0
    loss: float = 0.0
    seconds: float = 0.0
    skipped_texts: int = 0


class TrainingState(NamedTuple):
    """All that training changes: its tensors by part and by name, and how far it has come.

    ``skipped`` has the numbers of the steps that were not finite, counted over the run from 1.
    """

    tensors: Mapping[str, dict[str, Tensor]]
    history: list[Epoch]
    progress: EpochProgress
    skipped: list[int]

    @property
    def steps(self) -> int:
        return sum(epoch.steps for epoch in self.history) + self.progress.steps


class _Identity(BaseModel):
    """All that must be as it was, for the rest of a run to match its start."""

    settings: dict[str, object]
    parser: str
    rows: int
    data_hash: str
    features: str


class _Record(BaseModel):
    version: int
    identity: _Identity
    history: list[Epoch]
    tally: EpochProgress
    defaults_version: int
    skipped: list[int] = []


class Checkpoint:
    """One file in the folder of an unfinished model, which each save replaces whole.

    Args:
        model: Set up, and not yet trained.
        resume: Whether to continue from what the folder holds. That must be this model's run.
    """

    def __init__(self, folder: Path, model: Model, *, resume: bool) -> None:
        self.folder, self.path, info = folder, folder / CHECKPOINT, model.info
        settings = migrations.hashed_settings(info.settings)
        self._identity = _Identity(
            settings=json.loads(json.dumps(settings)),  # As it will be read back.
            parser=info.parsing.title,
            rows=sum(info.rows.values()),
            data_hash=info.data_hash,
            features=model.network.features.fingerprint(),
        )
        self._earlier = _read_record(self.path) if resume and self.path.exists() else None
        if self._earlier and (change := _change(self._earlier.identity, self._identity)):
            raise InputError(f"{folder} holds an interrupted run, and {change}. {_START_AGAIN}")

        # The weights, the best ones, Adam's two moments and any mean of the weights.
        copies = 5 if info.settings.training.averaging else 4
        saved = copies * sum(tensor.nbytes for tensor in model.network.trainable_state().values())
        whole = sum(tensor.nbytes for tensor in model.network.state_dict().values())
        present = self.path.stat().st_size if self.path.exists() else 0
        needed = saved + max(saved, whole) - present  # Beside the next save, or the model.
        require_disk_space(folder, needed, "the model and its checkpoints")

    def save(self, state: TrainingState) -> None:
        parts, history, progress, skipped = state
        tensors = {f"{part}/{name}": x for part in parts for name, x in parts[part].items()}
        record = _Record(
            version=_VERSION,
            identity=self._identity,
            history=history,
            tally=progress,
            defaults_version=self._earlier.defaults_version if self._earlier else DEFAULTS_VERSION,
            skipped=skipped,
        )
        with atomic_file(self.path) as path:
            save_file(unshared(tensors), path, {"record": record.model_dump_json()})
        save_history(self.folder, history)

    def load(self) -> TrainingState | None:
        if (earlier := self._earlier) is None:
            return None
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in load_file(self.path).items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor.clone()  # The file will be replaced.
        return TrainingState(parts, earlier.history, earlier.tally, earlier.skipped)

    def discard(self) -> None:
        shutil.rmtree(self.path.parent, ignore_errors=True)


def defaults_version_in(folder: Path) -> int:
    """That of any run which ``folder`` holds, and else the newest."""
    path = folder / CHECKPOINT
    return _read_record(path).defaults_version if path.exists() else DEFAULTS_VERSION


def _read_record(path: Path) -> _Record:
    try:
        with safe_open(path, "pt") as file:
            record = json.loads(file.metadata()["record"])
        if (version := record["version"]) <= _VERSION:
            defaults = migrations.defaults_version(record)
            return _Record.model_validate(record | {"defaults_version": defaults})
    except (SafetensorError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} was cut short or edited. {_START_AGAIN}") from None
    raise InputError(f"{path} has format version {version}. Upgrade syngraph.")


def _change(then: _Identity, now: _Identity) -> str | None:
    """The data comes first where it plainly differs, since some settings follow from it."""
    if then.rows != now.rows:
        return f"the data has changed: it had {then.rows:,} rows, and has {now.rows:,}"
    unset = dict.fromkeys(then.settings | now.settings, "unset")
    earlier, current = unset | then.settings, unset | now.settings
    if changed := [
        f"{key} was {earlier[key]} and is {current[key]}"
        for key in unset
        if earlier[key] != current[key]
    ]:
        return f"its settings differ: {', '.join(changed)}"
    if then.parser != now.parser:
        return f"the parser has changed: it was {then.parser}, and is {now.parser}"
    if then.data_hash != now.data_hash:
        return "the data has changed: its texts, labels, groups or their order"
    if then.features != now.features:
        return "the word vectors or the encoder have changed, or the library that runs it"
    return None
