"""Comparing a new model with an old one on the same rows."""

from typing import Literal, Self

from pydantic import BaseModel

from syngraph.config import Metric
from syngraph.data.example import Example
from syngraph.data.labels import common_spellings, respelled
from syngraph.data.splits import assign_groups
from syngraph.errors import InputError
from syngraph.evaluation.bootstrap import Difference, PairedBootstrap
from syngraph.evaluation.evaluate import Answer, Labels
from syngraph.tasks.metrics import compute_metrics


class MetricChange(Difference):
    """A metric of both models, and the new one's minus the old one's."""

    old: float
    new: float

    @classmethod
    def of(cls, difference: Difference, new: float) -> Self:
        return cls(old=new - difference.difference, new=new, **dict(difference))


class ChangedRow(BaseModel):
    row: int
    text: str
    truth: Labels
    old: Labels
    new: Labels
    change: Literal["broken", "fixed", "still wrong"]
    targets: list[str] = []
    note: str | None = None


class ModelDiff(BaseModel):
    """``per_label`` is about F1. ``metric`` is the new model's, and decides the verdict."""

    rows: int
    metric: Metric
    figures: dict[Metric, MetricChange]
    per_label: dict[str, MetricChange]
    changed: list[ChangedRow]

    @property
    def verdict(self) -> str:
        change = self.figures[self.metric]
        if change.noise:
            return f"The difference in {self.metric} is not significant on these rows."
        return f"The new model is {change.verdict} in {self.metric}. The difference is significant."


def diff_models(
    old: list[Answer], new: list[Answer], metric: Metric, *, exact_labels: bool
) -> ModelDiff:
    """Use the rows that both models scored. One may have skipped rows without its text column."""
    by_row = {answer.row: answer.predicted for answer in old}
    if not (new := [answer for answer in new if answer.row in by_row]):
        raise InputError("No row has a text for both models. Choose the column with --text-column.")
    truth, after = [answer.truth for answer in new], [answer.predicted for answer in new]
    before = [by_row[answer.row] for answer in new]
    if not exact_labels:  # The commonest spelling of a label may have changed in between.
        known = sorted({label for row in (*truth, *after) for label in row})
        spellings = common_spellings((label for row in before for label in row), known)
        before = [respelled(row, spellings) for row in before]

    copies = assign_groups([Example(answer.row, answer.text) for answer in new])
    bootstrap = PairedBootstrap(truth, {"old": [before], "new": [after]}, copies)
    metrics = compute_metrics(truth, after, comparable=True)
    f1 = {label: of.f1 for label, of in metrics.per_label.items()}
    return ModelDiff(
        rows=len(new),
        metric=metric,
        figures={
            name: MetricChange.of(bootstrap.difference("new", "old", name), value)
            for name, value in metrics.by_name().items()
        },
        per_label={
            label: MetricChange.of(difference, f1.get(label, 0.0))
            for label, difference in bootstrap.by_label("new", "old").items()
        },
        changed=[
            _changed_row(answer, earlier)
            for answer, earlier in zip(new, before, strict=True)
            if set(earlier) != set(answer.predicted)
        ],
    )


def _changed_row(answer: Answer, old: Labels) -> ChangedRow:
    was_right = set(old) == set(answer.truth)
    return ChangedRow(
        row=answer.row,
        text=answer.text,
        truth=answer.truth,
        old=old,
        new=answer.predicted,
        change="fixed" if answer.right else "broken" if was_right else "still wrong",
        targets=[target.text for target in answer.targets],
        note=answer.note,
    )
