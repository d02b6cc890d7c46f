"""How a multi-label model's threshold trades missed labels against wrong extra ones."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from syngraph.data.example import LabelSets
from syngraph.tasks.label_space import LabelSpace

# Calibrated on rows with one label, a second label's scores are small, so the steps are too.
ROUND_THRESHOLDS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.8)
_BETWEEN = (0.007, 0.014, 0.03, 0.04, 0.07, 0.14, 0.3, 0.4, 0.65)


class Point(NamedTuple):
    """Exact match on the rows with one true label, and with several: ``None`` without any."""

    threshold: float
    one: float | None
    several: float | None


@dataclass(frozen=True)
class Tradeoff:
    """``current`` is the threshold in force, unless the labels have different ones."""

    points: list[Point]
    current: float | None

    @classmethod
    def measure(cls, space: LabelSpace, scores: np.ndarray, truth: LabelSets) -> Self:
        """From calibrated ``scores (rows, labels)``."""
        in_force = set(space.thresholds)
        current = in_force.pop() if len(in_force) == 1 else None
        has_several = np.array([len(labels) > 1 for labels in truth])

        def at(threshold: float) -> Point:
            chosen = replace(space, threshold=threshold).choose(scores)
            right = np.array([set(a) == set(b) for a, b in zip(chosen, truth, strict=True)])
            groups = right[~has_several], right[has_several]
            return Point(threshold, *(float(x.mean()) if len(x) else None for x in groups))

        return cls([at(x) for x in sorted((*ROUND_THRESHOLDS, *_BETWEEN))], current)

    @property
    def table(self) -> list[Point]:
        return [point for point in self.points if point.threshold in ROUND_THRESHOLDS]
