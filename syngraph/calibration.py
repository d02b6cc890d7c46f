"""From a head's raw scores to probabilities, and how well such scores hold."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

_BINS = 10
_MIN_SCORES = (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)

# Where float32 stops telling a score from 0, and from 1.
_LEAST, _MOST = 1e-38, 1 - 2**-24


class Calibration(BaseModel):
    """One increasing map for all labels, so that their order never changes.

    For one label a text, it is temperature scaling (Guo et al. 2017), and for several,
    Platt's (1999)::

        softmax(slope * log(raw))        sigmoid(slope * logit(raw) + intercept)
    """

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def fitted(cls, raw: np.ndarray, truth: np.ndarray, *, multi_label: bool) -> Self:
        """By maximum likelihood. ``truth`` is true or false for each of ``(texts, labels)``."""
        from scipy.optimize import minimize  # It is slow to import, and predicting needs none.

        # As Platt does, count one more mistake and one more success: rows that are all right
        # would otherwise drive every score to 0 or 1.
        doubt = 1 / (len(raw) + 2)
        targets = np.where(truth, 1 - doubt, doubt / (raw.shape[1] - 1))

        def loss(point: np.ndarray) -> float:
            logs = cls(slope=np.exp(point[0]), intercept=point[1])._log_scores(raw, multi_label)
            absent = (1 - targets) * np.log(-np.expm1(logs.clip(max=-1e-300))) if multi_label else 0
            return -float((targets * logs + absent).sum(1).mean())

        bounds = [(-4, 4), (-20, 20) if multi_label else (0, 0)]
        log_slope, intercept = minimize(loss, np.zeros(2), bounds=bounds).x
        return cls(slope=np.exp(log_slope), intercept=intercept)

    def scores(self, raw: np.ndarray, *, multi_label: bool) -> np.ndarray:
        return np.asarray(np.exp(self._log_scores(raw, multi_label)))

    def _log_scores(self, raw: np.ndarray, multi_label: bool) -> np.ndarray:
        bounded = raw.clip(_LEAST, _MOST)
        if multi_label:
            logits = self.slope * (np.log(bounded) - np.log1p(-bounded)) + self.intercept
            return np.asarray(-np.logaddexp(0, -logits))
        logits = self.slope * np.log(bounded)
        return np.asarray(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))


class Coverage(BaseModel):
    """With this ``--min-score``, that share of the rows is answered, and so accurately."""

    min_score: float
    coverage: float
    accuracy: float


def calibration_error(scores: Sequence[float], right: Sequence[bool]) -> float:
    """The mean gap between score and accuracy, over ten bins of equal width."""
    claimed = np.asarray(scores)
    bins = np.minimum((claimed * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, claimed - np.asarray(right))).sum() / len(claimed))


def coverage_table(scores: Sequence[float], right: Sequence[bool]) -> list[Coverage]:
    """For round values of the least score, as far as each leaves out more rows, and not all."""
    table: list[Coverage] = []
    for least in _MIN_SCORES:
        kept = np.asarray(scores) >= least
        if kept.any() and (not table or kept.mean() < table[-1].coverage):
            accuracy = np.asarray(right)[kept].mean()
            table.append(Coverage(min_score=least, coverage=kept.mean(), accuracy=accuracy))
    return table
