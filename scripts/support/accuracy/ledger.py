"""The figures of every finished job. They are committed, so a table can be filled in parts."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from support.accuracy.plan import MULTI, REUTERS_RECIPES, WITHOUT_TREES, Job, at_half
from syngraph.data.example import Example, LabelSets
from syngraph.data.splits import assign_groups
from syngraph.evaluation.bootstrap import Difference, PairedBootstrap
from syngraph.evaluation.candidates import control_name
from syngraph.evaluation.results import RunRecord, run_files
from syngraph.tasks.metrics import compute_metrics, exact_match
from syngraph.utils.files import atomic_file

Line = dict[str, Any]


class Entry(BaseModel):
    """A model on a test set, with a value for each seed.

    Precision, recall and F1 are micro for Reuters, and otherwise macro. ``curve`` is the
    first seed's validation score after each epoch.
    """

    accuracy: list[float]
    precision: list[float]
    recall: list[float]
    f1: list[float]
    validation: list[float]
    curve: list[float]
    hardware: str


@dataclass(frozen=True)
class _Run:
    record: RunRecord
    rows: list[Example]
    predicted: LabelSets

    @property
    def truth(self) -> LabelSets:
        return [row.labels for row in self.rows]

    def of_several_labels(self) -> Self:
        kept = [at for at, row in enumerate(self.rows) if len(row.labels) > 1]
        rows, predicted = [self.rows[at] for at in kept], [self.predicted[at] for at in kept]
        return type(self)(self.record, rows, predicted)


class Ledger(BaseModel):
    """``entries`` are keyed ``TEST_SET/MODEL``, and ``differences`` ``TEST_SET/FIRST/SECOND``."""

    entries: dict[str, Entry] = {}
    differences: dict[str, Difference] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def write(self, path: Path) -> None:
        """With a line an entry, so that a diff shows what was run."""
        parts = (
            f'"{part}": {{\n'
            + ",\n".join(f'"{key}": {json.dumps(own[key])}' for key in sorted(own))
            + "\n}"
            for part, own in self.model_dump().items()
        )
        with atomic_file(path) as staged:
            staged.write_bytes(("{" + ",\n".join(parts) + "}\n").encode())

    def add(self, job: Job, work: Path, hardware: str) -> None:
        """From the runs that ``job`` has left in ``work``."""
        found, micro = {x: _runs(work, job, x) for x in job.contenders}, job.corpus == "reuters"
        if job.name in REUTERS_RECIPES:
            found[at_half(job.name)] = _runs(work, job, job.name, _above_half)
        for name, runs in found.items():
            self._enter(job.corpus, name, _entry(runs, hardware, micro=micro))
            if micro:
                several = [run.of_several_labels() for run in runs]
                self._enter(MULTI, name, _entry(several, hardware, micro=True))
        for model, without in WITHOUT_TREES.items():
            for other in (control_name(model), without):
                if {model, other} & set(job.contenders):
                    self._add_difference(work, job, model, other)

    def _enter(self, test_set: str, name: str, entry: Entry) -> None:
        """New figures outdate the differences that the old ones were in."""
        earlier = self.entries.get(f"{test_set}/{name}")
        if earlier and earlier == entry.model_copy(update={"hardware": earlier.hardware}):
            return  # Runs that were only found again keep the hardware that made them.
        self.entries[f"{test_set}/{name}"] = entry
        if earlier and earlier.accuracy != entry.accuracy:
            for key in list(self.differences):
                if key.startswith(f"{test_set}/") and name in key.split("/"):
                    del self.differences[key]

    def _add_difference(self, work: Path, job: Job, first: str, second: str) -> None:
        """It needs each row's answers, which only ``work`` has."""
        runs = {name: _runs(work, job, name) for name in (first, second)}
        if all(self._holds(f"{job.corpus}/{name}", own) for name, own in runs.items()):
            answers = {name: [run.predicted for run in own] for name, own in runs.items()}
            some = runs[first][0]
            bootstrap = PairedBootstrap(some.truth, answers, assign_groups(some.rows))
            difference = bootstrap.difference(first, second, "accuracy")
            self.differences[f"{job.corpus}/{first}/{second}"] = difference

    def _holds(self, key: str, runs: Sequence[_Run]) -> bool:
        """Whether an entry is of these runs, and not of newer ones made elsewhere."""
        entry = self.entries.get(key)
        return entry is not None and entry.accuracy == _accuracies(runs)


def _above_half(line: Line) -> list[str]:
    return [x for x, raw in line["raw_scores"].items() if raw > 0.5 or x == line["label"]]


def _runs(
    work: Path, job: Job, name: str, answer: Callable[[Line], list[str]] = itemgetter("labels")
) -> list[_Run]:
    """Empty, unless every seed is done."""
    runs = []
    for seed in range(job.seeds):
        files = run_files(work / job.corpus, name, seed, None)
        if (record := files.record()) is None:
            return []
        lines = files.lines()
        rows = [Example(line["row"], line["text"], tuple(line["truth"])) for line in lines]
        runs.append(_Run(record, rows, list(map(answer, lines))))
    return runs


def _entry(runs: Sequence[_Run], hardware: str, *, micro: bool) -> Entry:
    found = [compute_metrics(run.truth, run.predicted, []) for run in runs]
    averaged = [each.micro if micro else each.macro for each in found]
    return Entry(
        accuracy=_accuracies(runs),
        precision=_rounded([each.precision for each in averaged]),
        recall=_rounded([each.recall for each in averaged]),
        f1=_rounded([each.f1 for each in averaged]),
        validation=_rounded([run.record.val_score for run in runs]),
        curve=_rounded([epoch.val_score for epoch in runs[0].record.history]),
        hardware=hardware,
    )


def _accuracies(runs: Sequence[_Run]) -> list[float]:
    return _rounded([exact_match(run.truth, run.predicted) for run in runs])


def _rounded(values: Sequence[float | None]) -> list[float]:
    return [round(value, 5) for value in values if value is not None]
