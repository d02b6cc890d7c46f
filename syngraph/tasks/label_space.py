"""A model's labels: as training targets, and from logits through calibrated scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import BaseModel

from syngraph.data.labels import NO_LABEL

# Where float32 stops telling a score from 0, and from 1.
_LEAST, _MOST = 1e-38, 1 - 2**-24


class Calibration(BaseModel):
    """One increasing map for all labels, so that their order never changes.

    For a single-label model it is temperature scaling (Guo et al. 2017), and for a multi-label
    one Platt's (1999)::

        softmax(slope * log(raw))        sigmoid(slope * logit(raw) + intercept)
    """

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def fit(cls, raw: np.ndarray, truth: np.ndarray, *, multi_label: bool) -> Self:
        """By maximum likelihood. ``truth`` is a probability for each of ``(texts, labels)``."""
        from scipy.optimize import minimize  # It is slow to import, and predicting needs none.

        # As Platt does, count one more mistake and one more success: rows that are all right
        # would otherwise drive every score to 0 or 1.
        doubt = 1 / (len(raw) + 2)
        targets = truth * (1 - doubt) + (1 - truth) * doubt / max(1, raw.shape[1] - 1)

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
            return _log_sigmoid(logits)
        return _log_softmax(self.slope * np.log(bounded))


@dataclass(frozen=True)
class LabelSpace:
    """One label a text, or several. It turns logits of shape ``(texts, labels)`` into answers.

    Attributes:
        softmax: Whether raw scores are the softmax of the logits, and not the sigmoid of each.
        threshold: One for all labels, which overrules those that were ``tuned``.
    """

    names: Sequence[str]
    softmax: bool
    multi_label: bool
    calibration: Calibration = field(default_factory=Calibration)
    tuned: Mapping[str, float] = field(default_factory=dict)
    threshold: float | None = None

    def encode(self, labels: Sequence[str]) -> np.ndarray:
        """``y``: the label's id with shape ``(1,)``, or 0s and 1s with shape ``(1, names)``."""
        if self.multi_label:
            return np.array([[name in labels for name in self.names]], np.float32)
        return np.array([self.names.index(labels[0])], np.int64)

    def raw_scores(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(_log_softmax(logits) if self.softmax else _log_sigmoid(logits)))

    def scores(self, raw: np.ndarray) -> np.ndarray:
        """What users are told: a single-label model's scores sum to 1."""
        return self.calibration.scores(raw, multi_label=self.multi_label)

    def logits_for(self, calibrated: np.ndarray) -> np.ndarray:
        """For a single-label model: logits whose scores are the softmax of ``calibrated``."""
        logs = _log_softmax(calibrated / self.calibration.slope)
        return logs if self.softmax else logs - np.log(-np.expm1(logs.clip(max=-1e-300)))

    def log_odds(self, logits: np.ndarray, label: str) -> np.ndarray:
        """``(texts,)``: those of one label's score. They still move where that rounds to 1.

        The calibration's intercept is left out, since it would cancel in any difference.
        """
        at, slope = self.names.index(label), self.calibration.slope
        if self.multi_label:
            return np.asarray(slope * logits[:, at])
        logs = slope * (logits if self.softmax else _log_sigmoid(logits))
        return np.asarray(logs[:, at] - np.logaddexp.reduce(np.delete(logs, at, axis=1), axis=1))

    def choose(self, scores: np.ndarray) -> list[tuple[str, ...]]:
        """Each text's top label, then if multi-label any others that pass their threshold.

        The label that stands for none is only ever given alone.
        """
        passed = (scores > self.thresholds) & self.multi_label
        is_none = np.array(self.names) == NO_LABEL
        passed &= ~is_none & ~is_none[scores.argmax(1), None]
        return [
            tuple(self.names[at] for at in (order[0], *order[1:][passes[order[1:]]]))
            for order, passes in zip(np.argsort(-scores, kind="stable"), passed, strict=True)
        ]

    @property
    def thresholds(self) -> list[float]:
        """The one in force for each label."""
        if self.threshold is not None:
            return [self.threshold] * len(self.names)
        default = self.default_threshold
        return [self.tuned.get(label, default) for label in self.names]

    @property
    def default_threshold(self) -> float:
        """Where the raw score passes one half."""
        return float(self.calibration.scores(np.array(0.5), multi_label=True))


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    return np.asarray(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))


def _log_sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(-np.logaddexp(0, -logits))
