"""Testing whether one model is significantly better than another on the same rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array

from syngraph.config import Metric
from syngraph.evaluation.scoring import Answers
from syngraph.tasks.span_metrics import Fact

_DRAWS, _DRAWS_AT_ONCE = 2_000, 100

# Fewer changes can all fall to one side by chance over 5% of the time, which resampling misses.
_MIN_CHANGES = 6


class Difference(BaseModel):
    """One metric minus another, with its 95% interval. ``noise``: it is not significant.

    ``changes`` counts the rows, or groups of them, that the two answer differently.
    """

    difference: float
    low: float
    high: float
    changes: int
    noise: bool

    @property
    def significant(self) -> bool:
        return not self.noise

    @property
    def verdict(self) -> str:
        if not self.noise:
            return "better" if self.difference > 0 else "worse"
        return "not significant" if self.low <= 0 <= self.high else "too few changes to tell"


@dataclass(frozen=True)
class _Counts:
    """One run's answers, counted over each draw of the rows. Draw 0 is the rows as they are."""

    accuracy: np.ndarray  # (draws,)
    hits: np.ndarray  # (draws, labels): true positives
    errors: np.ndarray  # (draws, labels): false positives and false negatives
    present: np.ndarray  # (draws,): how many labels are true of some row

    @classmethod
    def of(
        cls, true: csr_array, found: csr_array, labels: csr_array, draws: Iterator[np.ndarray]
    ) -> Self:
        """``true`` and ``found`` are ``(rows, answers)``, and ``labels`` ``(answers, labels)``."""
        hits, errors, true = (x @ labels for x in (true * found, abs(true - found), true))
        right = errors.sum(1) == 0
        parts = [
            (times @ right / times.sum(1), times @ hits, times @ errors, (times @ true > 0).sum(1))
            for times in draws
        ]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def metric(self, metric: Metric) -> np.ndarray:
        if metric == "macro-f1":  # Over the true labels, which are the same for every model.
            return np.asarray(_f1(self.hits, self.errors).sum(1) / self.present.clip(min=1))
        if metric == "micro-f1":
            return _f1(self.hits.sum(1), self.errors.sum(1))
        return self.accuracy


class PairedBootstrap:
    """Every model is scored on the same draws of the rows, so that hard rows cancel out.

    A model's runs are drawn too, as in Sellam et al. 2022, so an interval also covers the seed.

    Args:
        runs: For each model, each run's labels or facts for the rows of ``truth``.
        groups: Each row's group, numbered from 0. Rows of one group are drawn together.
    """

    def __init__(
        self,
        truth: Answers,
        runs: Mapping[str, Sequence[Answers]],
        groups: Sequence[int] | None = None,
    ) -> None:
        self._groups = np.arange(len(truth)) if groups is None else np.asarray(groups)
        every = dict.fromkeys(chain.from_iterable(chain(truth, *chain(*runs.values()))))
        numbers = {answer: number for number, answer in enumerate(every)}
        labels = [answer.label if isinstance(answer, Fact) else answer for answer in every]
        self.labels: list[str] = sorted(set(labels))
        places = {label: place for place, label in enumerate(self.labels)}
        self._labels = _indicators([[label] for label in labels], places)
        true = _indicators(truth, numbers)
        self._answers = {
            name: [_indicators(run, numbers) for run in each] for name, each in runs.items()
        }
        self._counts = {
            name: [_Counts.of(true, found, self._labels, self._draws()) for found in each]
            for name, each in self._answers.items()
        }

    def difference(self, first: str, second: str, metric: Metric) -> Difference:
        values = [[run.metric(metric) for run in self._counts[name]] for name in (first, second)]
        return _difference(*values, changes=(self._changed(first, second).sum(1) > 0).sum())

    def by_label(self, first: str, second: str) -> dict[str, Difference]:
        """The difference in each label's F1."""
        f1 = [[_f1(run.hits, run.errors) for run in self._counts[x]] for x in (first, second)]
        changes = (self._changed(first, second) > 0).sum(0)
        return {
            label: _difference(*([run[:, at] for run in each] for each in f1), changes=changes[at])
            for at, label in enumerate(self.labels)
        }

    def _draws(self) -> Iterator[np.ndarray]:
        """``(draws, rows)``: how often each row is drawn. They are the same on every call."""
        yield np.ones((1, len(self._groups)))
        random, count = np.random.default_rng(0), self._groups.max() + 1
        for _ in range(_DRAWS // _DRAWS_AT_ONCE):
            drawn = random.integers(count, size=(_DRAWS_AT_ONCE, count))
            yield np.stack([np.bincount(each, minlength=count) for each in drawn])[:, self._groups]

    def _changed(self, first: str, second: str) -> csr_array:
        """``(groups, labels)``: above 0 where the two answer differently."""
        ours, theirs = self._answers[first], self._answers[second]
        rows = np.arange(len(self._groups))
        members = csr_array((np.ones(len(rows)), (self._groups, rows)))
        return members @ abs(sum(ours) * len(theirs) - sum(theirs) * len(ours)) @ self._labels


def _indicators(rows: Answers, columns: Mapping[Any, int]) -> csr_array:
    cells = [(at, columns[each]) for at, row in enumerate(rows) for each in set(row)]
    places = np.array(cells, int).reshape(-1, 2).T
    return csr_array((np.ones(len(cells), int), places), shape=(len(rows), len(columns)))


def _difference(first: list[np.ndarray], second: list[np.ndarray], *, changes: int) -> Difference:
    """From each run's metric in each draw."""
    random = np.random.default_rng(0)

    def mean_over_runs(runs: list[np.ndarray]) -> np.ndarray:
        values = np.stack(runs)
        drawn = random.integers(len(runs), size=values.shape)
        drawn[:, 0] = range(len(runs))
        return np.asarray(np.take_along_axis(values, drawn, axis=0).mean(0))

    observed, *drawn = mean_over_runs(first) - mean_over_runs(second)
    low, high = np.quantile(drawn, [0.025, 0.975])
    noise = bool(low <= 0 <= high or changes < _MIN_CHANGES)
    return Difference(difference=observed, low=low, high=high, changes=changes, noise=noise)


def _f1(hits: np.ndarray, errors: np.ndarray) -> np.ndarray:
    return np.asarray(2 * hits / np.maximum(2 * hits + errors, 1))
