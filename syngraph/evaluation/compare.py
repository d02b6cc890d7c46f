"""Several models on the same rows, over seeds or folds."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from syngraph.config import Config
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.data.leakage import note_leaks
from syngraph.errors import InputError
from syngraph.evaluation.candidates import Candidate
from syngraph.evaluation.cross_validation import (
    encode_ahead,
    fold_corpus,
    fold_positions,
    unlearnable,
)
from syngraph.evaluation.leaderboard import Comparison, FinishedRun, leaderboard
from syngraph.evaluation.results import RunFiles, RunRecord, run_files
from syngraph.evaluation.scoring import LabelScoring, scoring_for
from syngraph.models.custom import NO_CUSTOM_MODULES
from syngraph.models.runtime import Runtime, library_versions
from syngraph.storage.migrations import hashed_settings, hashed_splits
from syngraph.training.caveats import unmeasured
from syngraph.training.fit import other_evidence, rows_digest
from syngraph.training.resolve import Plan, resolve
from syngraph.utils.folder_format import file_digest, json_digest
from syngraph.utils.formatting import plural
from syngraph.utils.progress import quiet

log = logging.getLogger(__name__)

_SEEDS, _FOLDS = 3, 5


@dataclass(frozen=True)
class _Trial:
    """A run to be done.

    Attributes:
        plan: The candidate's, for all rows.
        corpus: This run's rows.
        positions: Those of its test rows among all that are scored.
        splits: Which file each of them came from.
    """

    candidate: Candidate
    plan: Plan
    corpus: Corpus
    seed: int
    fold: int | None
    positions: Sequence[int]
    splits: Sequence[str]
    files: RunFiles
    key: str
    scoring: LabelScoring

    def finished(self) -> FinishedRun | None:
        record, labels = self.files.record(), self.files.answers(len(self.positions), self.scoring)
        if record is None or labels is None or record.key != self.key:
            return None
        return FinishedRun(self.candidate, self.seed, self.fold, self.positions, labels, record)

    def run(self) -> float:
        """Store the result, and give its score."""
        started = time.perf_counter()
        with quiet():
            plan = self.plan.for_trial(self.corpus, self.seed)
            result = self.candidate.run(plan, self.files.workspace(self.key))
        record = RunRecord(
            key=self.key,
            seconds=time.perf_counter() - started,
            val_score=result.val_score,
            history=list(result.history),
            settings=plan.recorded.by_key(),
            versions=library_versions(),
        )
        scoring, rows = self.scoring, zip(result.predictions, self.splits, strict=True)
        lines = [scoring.line(found) | {"split": split} for found, split in rows]
        self.files.write(record, lines)
        truth = [scoring.truth(found.example) for found in result.predictions]
        figures = scoring.figures(truth, list(map(scoring.answer, lines)))
        return figures.of(plan.config.training.metric)


def compare(
    corpus: Corpus,
    candidates: Sequence[Candidate],
    out: Path,
    runtime: Runtime,
    *,
    seeds: int | None,
    folds: int | None,
    overwrite: bool,
) -> Comparison:
    """On the test rows, or in folds of the others if asked, or if there are none.

    Runs that ``out`` holds are not done again.
    """
    if folds is None and "test" not in corpus.splits:
        folds = _FOLDS
        log.info("There are no test rows, so the models are compared in %d folds.", folds)
    if folds:
        corpus = corpus.without("test")
    scored, seeds = [row for _, row in _scored(corpus, folds)], seeds or (1 if folds else _SEEDS)
    basic = candidates[-1].config.training.basic_splits
    held_out: list[Sequence[Sequence[int]]] = [
        fold_positions(scored, folds, seed, basic) if folds else [range(len(scored))]
        for seed in range(seeds)
    ]
    # Folds pool the splits, so that only what one row gives away can leak.
    leaks = note_leaks(replace(corpus, splits={"train": scored}) if folds else corpus)
    trials: list[_Trial] = []
    for candidate in candidates:
        NO_CUSTOM_MODULES.check(candidate.config)
        plan = resolve(candidate.config, corpus, runtime, for_trials=True)
        trials += _trials(candidate, plan, out, held_out, folds)
    _note_unequal_rules([trial.plan.config for trial in trials], scored)
    if not overwrite:
        _refuse_stale(trials)
    _run_all(trials)
    runs = [run for trial in trials if (run := trial.finished())]
    assert len(runs) == len(trials)
    first_model = next(trial.plan for trial in trials if not trial.candidate.baseline)
    comparison = leaderboard(scored, runs, first_model.config.training.metric, basic)
    if folds:
        notes = unlearnable(scored, held_out[0]) + comparison.notes
    else:
        labels = sorted({label for row in corpus.splits["train"] for label in row.all_labels})
        notes = (
            unmeasured(labels, [x.all_labels for x in scored], "the test rows") + comparison.notes
        )
    return comparison.model_copy(update={"notes": leaks + notes})


def _scored(corpus: Corpus, folds: int | None) -> list[tuple[str, Example]]:
    """The rows that the models are compared on, each with the name of its split."""
    names = ("train", "val") if folds else ("test",)
    return [(name, row) for name in names for row in corpus.splits.get(name, [])]


def _trials(
    candidate: Candidate,
    plan: Plan,
    out: Path,
    held_out: Sequence[Sequence[Sequence[int]]],
    folds: int | None,
) -> Iterator[_Trial]:
    """``held_out`` has, for each seed and fold, the positions of the rows to score."""
    corpus = plan.corpus
    digests = {name: rows_digest(rows) for name, rows in corpus.splits.items()}
    groups = [row.group for rows in corpus.splits.values() for row in rows]
    parts = [hashed_settings(plan.recorded), digests, groups, folds, _sources(plan.config)]
    key = json_digest(parts + hashed_splits(plan.config) + other_evidence(plan))
    splits, pooled = zip(*_scored(corpus, folds), strict=True)
    scoring = scoring_for(pooled)
    for seed, held in enumerate(held_out):
        for number, positions in enumerate(held, start=1):
            fold = number if folds else None
            rows = fold_corpus(corpus, pooled, positions) if folds else corpus
            origins = [splits[at] for at in positions]
            files = run_files(out, candidate.name, seed, fold)
            yield _Trial(candidate, plan, rows, seed, fold, positions, origins, files, key, scoring)


def _sources(config: Config) -> list[str]:
    """The digests of any file of vectors, or folder of an encoder, that the settings name."""
    features = config.features
    path = Path(getattr(features, features.kind)).expanduser()
    files = sorted(path.iterdir()) if features.kind == "encoder" and path.is_dir() else [path]
    return [file_digest(file) for file in files if file.is_file()]


def _note_unequal_rules(configs: Sequence[Config], scored: Sequence[Example]) -> None:
    shares = {config.labels.extra_share for config in configs if config.labels.multi_label}
    if len(shares) > 1 and all(len(row.labels) == 1 for row in scored):
        log.warning(
            "Some of these models predict a second label more readily. Every row here has one "
            "label, so that can only lower their scores. For a fair comparison, pass --set "
            "labels.extra_share=0."
        )


def _refuse_stale(trials: Sequence[_Trial]) -> None:
    for trial in trials:
        if (record := trial.files.record()) and record.key != trial.key:
            raise InputError(
                f"{trial.files.stem.parent} contains runs with different rows, settings or folds. "
                "Pass --overwrite to replace those runs, or choose another folder."
            )


def _run_all(trials: Sequence[_Trial]) -> None:
    waiting = [trial for trial in trials if trial.finished() is None]
    if done := len(trials) - len(waiting):
        log.info("Reusing %s of %d.", plural(done, "finished run"), len(trials))
    encoded = None
    for number, trial in enumerate(waiting, start=done + 1):
        if trial.plan is not encoded:
            encode_ahead(encoded := trial.plan)
        run = f"{trial.candidate.name}, {trial.files.stem.name.replace('-', ' ')}"
        metric, score = trial.plan.config.training.metric, trial.run()
        log.info("Run %d of %d: %s: %s %.1f%%.", number, len(trials), run, metric, 100 * score)
