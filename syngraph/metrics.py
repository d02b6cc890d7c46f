"""How well predicted labels match the true ones."""

from collections.abc import Collection, Sequence

import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from syngraph.config import Metric

LabelSets = Sequence[Collection[str]]


class Figures(BaseModel):
    precision: float
    recall: float
    f1: float


class LabelFigures(Figures):
    rows: int


class Confusion(BaseModel):
    """``counts[i][j]`` rows have the true label ``i`` and the predicted label ``j``."""

    labels: list[str]
    counts: list[list[int]]


class Evaluation(BaseModel):
    """In fractions. There is a confusion matrix only when every row has one label."""

    rows: int
    accuracy: float
    micro: Figures
    macro: Figures
    per_label: dict[str, LabelFigures]
    confusion: Confusion | None

    @property
    def accuracy_name(self) -> str:
        return "accuracy" if self.confusion else "exact match"

    def by_metric(self) -> dict[Metric, float]:
        return {"accuracy": self.accuracy, "macro-f1": self.macro.f1, "micro-f1": self.micro.f1}

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        test = binomtest(round(self.accuracy * self.rows), self.rows)
        low, high = test.proportion_ci(method="wilson")
        return low, high


def exact_match(
    truth: LabelSets, predicted: LabelSets, weights: Sequence[float] | None = None
) -> float:
    """Accuracy: the share of rows whose labels are all right."""
    right = [set(a) == set(b) for a, b in zip(truth, predicted, strict=True)]
    return float(np.average(right, weights=weights))


def by_metric(metric: Metric, truth: LabelSets, predicted: LabelSets) -> float:
    if metric == "accuracy":  # Far quicker alone.
        return exact_match(truth, predicted)
    return measure(truth, predicted, []).by_metric()[metric]


def measure(truth: LabelSets, predicted: LabelSets, labels: Sequence[str]) -> Evaluation:
    """Figures for each label that is true of, or predicted for, some row.

    ``labels`` gives their order, and any others come after them.
    """
    present = {label for row in (*truth, *predicted) for label in row}
    names = [label for label in labels if label in present] + sorted(present - set(labels))
    # A spare column keeps scikit-learn from reading a lone label as a binary problem.
    binarizer = MultiLabelBinarizer(classes=[*names, None])
    true, found = binarizer.fit_transform(truth), binarizer.transform(predicted)

    def figures(average: str | None) -> tuple[np.ndarray, ...]:
        return tuple(
            precision_recall_fscore_support(
                true, found, labels=range(len(names)), average=average, zero_division=0
            )
        )

    micro, macro = (
        Figures(precision=float(precision), recall=float(recall), f1=float(f1))
        for precision, recall, f1, _ in map(figures, ("micro", "macro"))
    )
    per_label = {
        name: LabelFigures(precision=precision, recall=recall, f1=f1, rows=rows)
        for name, precision, recall, f1, rows in zip(names, *figures(None), strict=True)
    }
    confusion = None
    if all(len(row) == 1 for row in (*truth, *predicted)):
        counts = confusion_matrix(true.argmax(1), found.argmax(1), labels=range(len(names) + 1))
        confusion = Confusion(labels=names, counts=counts[:-1, :-1].tolist())
    return Evaluation(
        rows=len(truth),
        accuracy=exact_match(truth, predicted),
        micro=micro,
        macro=macro,
        per_label=per_label,
        confusion=confusion,
    )
