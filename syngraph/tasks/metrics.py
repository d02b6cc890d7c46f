"""How well predicted labels match the true ones, and how well their scores hold."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from syngraph.config import Metric
from syngraph.data.example import LabelSets

_BINS = 10
_MIN_SCORES = (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class PrecisionRecall(BaseModel):
    precision: float
    recall: float
    f1: float


class LabelMetrics(PrecisionRecall):
    rows: int


class Confusion(BaseModel):
    """``counts[i][j]`` rows have the true label ``i`` and the predicted label ``j``."""

    labels: list[str]
    counts: list[list[int]]


class Metrics(BaseModel):
    """In fractions. There is a confusion matrix only when every row has one label."""

    rows: int
    accuracy: float
    micro: PrecisionRecall
    macro: PrecisionRecall
    per_label: dict[str, LabelMetrics]
    confusion: Confusion | None

    @property
    def accuracy_name(self) -> str:
        return "accuracy" if self.confusion else "exact match"

    def by_name(self) -> dict[Metric, float]:
        return {"accuracy": self.accuracy, "macro-f1": self.macro.f1, "micro-f1": self.micro.f1}

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        test = binomtest(round(self.accuracy * self.rows), self.rows)
        low, high = test.proportion_ci(method="wilson")
        return low, high


class Coverage(BaseModel):
    """With this ``--min-score``, that share of the rows is answered, and so accurately."""

    min_score: float
    coverage: float
    accuracy: float


def exact_match(
    truth: LabelSets, predicted: LabelSets, weights: Sequence[float] | None = None
) -> float:
    """Accuracy: the share of rows whose labels are all right."""
    right = [set(a) == set(b) for a, b in zip(truth, predicted, strict=True)]
    return float(np.average(right, weights=weights))


def compute_metric(
    metric: Metric, truth: LabelSets, predicted: LabelSets, *, comparable: bool = False
) -> float:
    if metric == "accuracy":  # Far quicker alone.
        return exact_match(truth, predicted)
    return compute_metrics(truth, predicted, comparable=comparable).by_name()[metric]


def compute_metrics(
    truth: LabelSets, predicted: LabelSets, labels: Sequence[str] = (), *, comparable: bool = False
) -> Metrics:
    """Metrics for each label that is true of, or predicted for, some row.

    ``labels`` gives their order, and any others come after them. If ``comparable``, the macro
    average covers only the true labels, which are the same for every model.
    """
    present = {label for row in (*truth, *predicted) for label in row}
    names = [label for label in labels if label in present] + sorted(present - set(labels))
    # A spare column keeps scikit-learn from reading a lone label as a binary problem.
    binarizer = MultiLabelBinarizer(classes=[*names, None])
    true, found = binarizer.fit_transform(truth), binarizer.transform(predicted)
    score = partial(precision_recall_fscore_support, labels=range(len(names)), zero_division=0)
    averaged = np.flatnonzero(true.any(0)) if comparable else range(len(names))
    micro, macro = (
        PrecisionRecall(precision=float(precision), recall=float(recall), f1=float(f1))
        for precision, recall, f1, _ in (
            score(true, found, average="micro"),
            score(true, found, average="macro", labels=averaged),
        )
    )
    per_label = {
        name: LabelMetrics(precision=precision, recall=recall, f1=f1, rows=rows)
        for name, precision, recall, f1, rows in zip(names, *score(true, found), strict=True)
    }
    confusion = None
    if all(len(row) == 1 for row in (*truth, *predicted)):
        counts = confusion_matrix(true.argmax(1), found.argmax(1), labels=range(len(names) + 1))
        confusion = Confusion(labels=names, counts=counts[:-1, :-1].tolist())
    return Metrics(
        rows=len(truth),
        accuracy=exact_match(truth, predicted),
        micro=micro,
        macro=macro,
        per_label=per_label,
        confusion=confusion,
    )


def calibration_error(scores: Sequence[float], right: Sequence[bool]) -> float:
    """The mean gap between score and accuracy, over ten bins of equal width."""
    claimed = np.asarray(scores)
    bins = np.minimum((claimed * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, claimed - np.asarray(right))).sum() / len(claimed))


def coverage_table(scores: Sequence[float], right: Sequence[bool]) -> list[Coverage]:
    """For round values of the minimum score, as far as each leaves out more rows, and not all."""
    table: list[Coverage] = []
    for min_score in _MIN_SCORES:
        kept = np.asarray(scores) >= min_score
        if kept.any() and (not table or kept.mean() < table[-1].coverage):
            accuracy = np.asarray(right)[kept].mean()
            table.append(Coverage(min_score=min_score, coverage=kept.mean(), accuracy=accuracy))
    return table
