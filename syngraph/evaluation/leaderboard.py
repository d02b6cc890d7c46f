"""From the runs of a comparison to its metrics, its differences and its verdicts."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from typing import TYPE_CHECKING

from pydantic import BaseModel

from syngraph.config import Metric
from syngraph.data.example import Example
from syngraph.data.splits import assign_groups
from syngraph.evaluation.bootstrap import Difference, PairedBootstrap
from syngraph.evaluation.results import RunRecord
from syngraph.evaluation.scoring import Answers, LabelScoring, scoring_for
from syngraph.tasks.metrics import PrecisionRecall
from syngraph.utils.formatting import plural, points

if TYPE_CHECKING:  # It imports torch, which evaluating an export does without.
    from syngraph.evaluation.candidates import Candidate

_ENOUGH_GROUPS = 20


@dataclass(frozen=True)
class FinishedRun:
    """A run: its ``labels`` for the scored rows at ``positions``."""

    candidate: "Candidate"
    seed: int
    fold: int | None
    positions: Sequence[int]
    labels: Answers
    record: RunRecord


class RunMetrics(BaseModel):
    seed: int
    fold: int | None
    score: float
    accuracy: float
    micro: PrecisionRecall
    macro: PrecisionRecall
    val_score: float | None
    seconds: float


class Entry(BaseModel):
    """``mean`` is over seeds, each on all its folds' rows. ``spread`` is over single runs."""

    name: str
    control_of: str | None
    mean: float
    spread: float | None
    seconds: float
    runs: list[RunMetrics]


class Pair(Difference):
    """``first`` minus ``second``."""

    first: str
    second: str


class Comparison(BaseModel):
    """``models`` has the best first, and ``differences`` every pair with the better one first.

    ``notes`` say what qualifies the scores. An extractor's ``subject`` is spans or relations.
    """

    metric: Metric
    rows: int
    groups: int
    seeds: int
    folds: int | None
    models: list[Entry]
    differences: list[Pair]
    notes: list[str] = []
    subject: str = ""

    @property
    def basis(self) -> str:
        folds = f"{plural(self.rows, 'row')} in {self.folds} folds"
        rows = folds if self.folds else plural(self.rows, "test row")
        subject = f" of {self.subject}" if self.subject else ""
        return f"{self.metric.capitalize()}{subject} on {rows}, with {plural(self.seeds, 'seed')}"

    def pair(self, first: str, second: str) -> Pair:
        [found] = (x for x in self.differences if {x.first, x.second} == {first, second})
        if found.first == first:
            return found
        negated = {"difference": -found.difference, "low": -found.high, "high": -found.low}
        return found.model_copy(update={"first": first, "second": second, **negated})

    def against_best(self, model: Entry) -> Pair | None:
        best = self.models[0]
        return None if model is best else self.pair(model.name, best.name)

    def verdicts(self) -> list[str]:
        best, *others = (model.name for model in self.models)
        tied = [name for name in others if self.pair(best, name).noise]
        if tied:
            said = [
                f"{best} scores highest, but its lead over {', '.join(tied)} is not significant."
            ]
        else:
            said = [f"{best} is significantly better than every other model."] if others else []
        controls = [model for model in self.models if model.control_of]
        said += [_about_syntax(self.pair(str(x.control_of), x.name)) for x in controls]
        if self.seeds == 1 and not all(pair.noise for pair in self.differences):
            said.append(
                "With only one seed, a lucky run can look like a real lead. Use --seeds 3 to check."
            )
        if self.groups < min(self.rows, _ENOUGH_GROUPS):
            said.append(f"With only {plural(self.groups, 'group')}, the intervals are too narrow.")
        return said


def leaderboard(
    rows: Sequence[Example], runs: Sequence[FinishedRun], metric: Metric, basic_splits: bool
) -> Comparison:
    """``rows`` are those that were scored, and ``runs`` has each candidate's together."""
    scoring = scoring_for(rows)
    truth = list(map(scoring.truth, rows))

    def score(answers: Answers) -> float:
        return scoring.figures(truth, answers).of(metric)

    by_model = {name: list(group) for name, group in groupby(runs, lambda run: run.candidate.name)}
    by_seed = {name: _by_seed(group, len(rows)) for name, group in by_model.items()}
    scores = {name: list(map(score, seeds)) for name, seeds in by_seed.items()}
    models = [
        _entry(group, scores[name], [_run_metrics(run, scoring, truth, metric) for run in group])
        for name, group in by_model.items()
    ]
    models.sort(key=lambda model: -model.mean)
    groups = assign_groups(rows, basic_splits)
    bootstrap = PairedBootstrap(truth, by_seed, groups)
    pairs = combinations([model.name for model in models], 2)
    return Comparison(
        metric=metric,
        subject=scoring.subject,
        rows=len(rows),
        groups=len(set(groups)),
        seeds=len(by_seed[models[0].name]),
        folds=len({run.fold for run in models[0].runs} - {None}) or None,
        models=models,
        differences=[
            Pair(first=first, second=second, **dict(bootstrap.difference(first, second, metric)))
            for first, second in pairs
        ],
        notes=[
            note
            for name, seeds in by_seed.items()
            for best in [seeds[scores[name].index(max(scores[name]))]]
            for note in scoring.doubts(metric, truth, best, f"{name} at its best", groups)
        ],
    )


def _by_seed(runs: Sequence[FinishedRun], rows: int) -> list[Answers]:
    """Each seed's folds together answer every row once."""
    answers = {
        (run.seed, at): labels
        for run in runs
        for at, labels in zip(run.positions, run.labels, strict=True)
    }
    seeds = sorted({run.seed for run in runs})
    return [[answers[seed, at] for at in range(rows)] for seed in seeds]


def _entry(finished: Sequence[FinishedRun], by_seed: list[float], runs: list[RunMetrics]) -> Entry:
    candidate = finished[0].candidate
    return Entry(
        name=candidate.name,
        control_of=candidate.control_of,
        mean=statistics.mean(by_seed),
        spread=statistics.stdev(run.score for run in runs) if len(runs) > 1 else None,
        seconds=statistics.mean(run.seconds for run in runs),
        runs=runs,
    )


def _run_metrics(
    run: FinishedRun, scoring: LabelScoring, truth: Answers, metric: Metric
) -> RunMetrics:
    found = scoring.figures([truth[at] for at in run.positions], run.labels)
    return RunMetrics(
        seed=run.seed,
        fold=run.fold,
        score=found.of(metric),
        val_score=run.record.val_score,
        seconds=run.record.seconds,
        **found._asdict(),
    )


def _about_syntax(real: Pair) -> str:
    gap = f"{points(real.difference)} points, from {points(real.low)} to {points(real.high)}"
    control = "no" if real.second.endswith("+no-trees") else "random"
    if real.noise:
        return (
            f"There is no sign that syntax helps {real.first}: the difference between real and "
            f"{control} trees is not significant ({gap})."
        )
    effect = "helps" if real.difference > 0 else "hurts"
    return (
        f"Syntax {effect} {real.first}: the difference between real and {control} trees is {gap}."
    )
