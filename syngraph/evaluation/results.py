"""The folder of a comparison. Each run is stored as it ends, so that none is done twice."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from syngraph.errors import InputError
from syngraph.evaluation.scoring import Answers, LabelScoring
from syngraph.storage.manifest import Epoch
from syngraph.storage.migrations import DEFAULTS_VERSION, defaults_version
from syngraph.utils.files import check_writable, lock_output, write_text
from syngraph.utils.folder_format import JUNK_FILES

SUMMARY, TABLE, PLOT = "comparison.json", "comparison.txt", "comparison.png"
_MARKER = "syngraph-comparison.json"
_VERSION = 2


class RunRecord(BaseModel):
    """Of a finished run. ``key`` is a hash of its settings, its rows and its parser."""

    key: str
    seconds: float
    val_score: float | None
    history: list[Epoch] = []
    settings: dict[str, object]
    versions: dict[str, str]


@dataclass(frozen=True)
class RunFiles:
    """``NAME.jsonl`` with the predictions, then ``NAME.json`` with the record."""

    stem: Path

    def record(self) -> RunRecord | None:
        """``None`` if the run is unfinished, or its files are damaged."""
        try:
            return RunRecord.model_validate_json(self.stem.with_suffix(".json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def lines(self) -> list[dict[str, Any]]:
        return list(map(json.loads, self.stem.with_suffix(".jsonl").read_bytes().splitlines()))

    def answers(self, rows: int, scoring: LabelScoring) -> Answers | None:
        try:
            lines = self.lines()
            return list(map(scoring.answer, lines)) if len(lines) == rows else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def write(self, record: RunRecord, lines: Sequence[dict[str, Any]]) -> None:
        self.stem.with_suffix(".json").unlink(missing_ok=True)
        write_text(self.stem.with_suffix(".jsonl"), "".join(json.dumps(x) + "\n" for x in lines))
        write_text(self.stem.with_suffix(".json"), record.model_dump_json(indent=2))
        for unfinished in self.stem.parent.glob(f"{self.stem.name}.*.partial"):
            shutil.rmtree(unfinished) if unfinished.is_dir() else unfinished.unlink()

    def workspace(self, key: str) -> Path:
        """For checkpoints. Those of a run with another key are never found."""
        folder = self.stem.with_suffix(f".{key[:12]}.partial")
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def run_files(folder: Path, name: str, seed: int, fold: int | None) -> RunFiles:
    stem = f"seed-{seed}" if fold is None else f"seed-{seed}-fold-{fold}"
    return RunFiles(folder / "runs" / name / stem)


@contextmanager
def comparison_folder(out: Path) -> Iterator[int]:
    """Take ``out`` for this process, if it is new, empty, or an earlier comparison's.

    Gives the version of the defaults that its runs share.
    """
    out = out.resolve()
    marker = out / _MARKER
    if out.exists() and not marker.is_file() and not _is_empty(out):
        raise InputError(f"{out} is not empty, and is not a comparison. Choose another folder.")
    check_writable(marker)
    with lock_output(out):
        if not marker.exists():
            versions = {"format_version": _VERSION, "defaults_version": DEFAULTS_VERSION}
            marker.write_bytes(json.dumps(versions).encode())
        try:
            versions = json.loads(marker.read_bytes())
            version = int(versions["format_version"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{marker} is damaged. Choose another folder.") from None
        if version > _VERSION:
            raise InputError(
                f"{marker} has format version {version}, which is too new. Upgrade syngraph."
            )
        yield defaults_version(versions)


def _is_empty(path: Path) -> bool:
    return path.is_dir() and all(each.name in JUNK_FILES for each in path.iterdir())
