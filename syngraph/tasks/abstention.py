"""When a classifier leaves a text unlabelled."""

from numbers import Real
from typing import Self

from pydantic import BaseModel

from syngraph.errors import InputError, option
from syngraph.tasks.prediction import Prediction


class Thresholds(BaseModel, frozen=True):
    """A text that is under either one gets no label. At 0, a threshold has no effect."""

    min_score: float = 0.0
    min_familiarity: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.min_score or self.min_familiarity)

    def __str__(self) -> str:
        return " and ".join(option(name, value) for name, value in self if value)

    def overruled(self, min_score: float | None, min_familiarity: float | None) -> Self:
        """With those that are not ``None`` in place of its own."""
        given = {"min_score": min_score, "min_familiarity": min_familiarity}
        for name, value in given.items():
            if value is not None and not (isinstance(value, Real) and 0 <= value <= 1):
                raise InputError(f"{option(name)} takes a number from 0 to 1, not {value!r}.")
        return self.model_copy(update={k: float(v) for k, v in given.items() if v is not None})

    def apply(self, found: Prediction) -> Prediction:
        """For a prediction that has scores."""
        if max(found.scores.values()) < self.min_score:
            found = found.abstaining(f"unsure: under {self.min_score:g}")
        if found.familiarity is not None and found.familiarity < self.min_familiarity:
            found = found.abstaining(f"unfamiliar: under {self.min_familiarity:g}")
        return found
