"""From a head's raw scores to probabilities, and how well such scores hold."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logit, softmax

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
        # As Platt does, count one more mistake and one more success: rows that are all right
        # would otherwise drive every score to 0 or 1.
        doubt = 1 / (len(raw) + 2)
        targets = np.where(truth, 1 - doubt, doubt / (raw.shape[1] - 1))

        def loss(point: np.ndarray) -> float:
            logits = cls(slope=np.exp(point[0]), intercept=point[1])._logits(raw, multi_label)
            if multi_label:
                logs = targets * log_expit(logits) + (1 - targets) * log_expit(-logits)
            else:
                logs = targets * log_softmax(logits, axis=1)
            return -float(logs.sum(1).mean())

        bounds = [(-4, 4), (-20, 20) if multi_label else (0, 0)]
        log_slope, intercept = minimize(loss, np.zeros(2), bounds=bounds).x
        return cls(slope=np.exp(log_slope), intercept=intercept)

    def scores(self, raw: np.ndarray, *, multi_label: bool) -> np.ndarray:
        logits = self._logits(raw, multi_label)
        return np.asarray(expit(logits) if multi_label else softmax(logits, axis=-1))

    def _logits(self, raw: np.ndarray, multi_label: bool) -> np.ndarray:
        bounded = raw.clip(_LEAST, _MOST)
        unbounded = logit(bounded) if multi_label else np.log(bounded)
        return np.asarray(self.slope * unbounded + self.intercept)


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
