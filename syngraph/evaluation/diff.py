"""Comparing a new model with an old one on the same rows."""

from typing import Literal, Self

from pydantic import BaseModel, computed_field

from syngraph.config import Metric
from syngraph.data.example import Example
from syngraph.data.labels import common_spellings, respelled
from syngraph.data.splits import assign_groups
from syngraph.errors import InputError
from syngraph.evaluation.bootstrap import Difference, PairedBootstrap
from syngraph.evaluation.evaluate import Answer, Evaluation, Labels
from syngraph.evaluation.extraction import ExtractionEvaluation
from syngraph.tasks.metrics import compute_metrics
from syngraph.tasks.span_metrics import FACTS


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

    @computed_field  # type: ignore[prop-decorator]
    @property
    def is_worse(self) -> bool:
        return self.figures[self.metric].verdict == "worse"

    @property
    def verdict(self) -> str:
        change = self.figures[self.metric]
        if change.noise:
            return f"The difference in {self.metric} is not significant on these rows."
        return f"The new model is {change.verdict} in {self.metric}. The difference is significant."


def diff_evaluations(
    old: Evaluation | ExtractionEvaluation,
    new: Evaluation | ExtractionEvaluation,
    metric: Metric,
    *,
    exact_labels: bool,
) -> ModelDiff:
    if isinstance(old, Evaluation) and isinstance(new, Evaluation):
        return diff_models(old.answers, new.answers, metric, exact_labels=exact_labels)
    if isinstance(old, ExtractionEvaluation) and isinstance(new, ExtractionEvaluation):
        return _diff_extractors(old, new, metric)
    raise InputError("An extractor cannot be compared with a classifier.")


def _diff_extractors(
    old: ExtractionEvaluation, new: ExtractionEvaluation, metric: Metric
) -> ModelDiff:
    """By the spans or the relations, as the new one is judged. A row lists only what changed."""
    if [row.text for row in old.truth] != [row.text for row in new.truth]:
        raise InputError("The two models read different texts. Choose one --text-column for both.")
    facts, scores = FACTS[new.kind], new.metrics.of(new.kind)
    truth, before, after = ([set(facts(x)) for x in y] for y in (new.truth, old.found, new.found))
    runs = {"old": [before], "new": [after]}
    bootstrap = PairedBootstrap(truth, runs, assign_groups(new.truth))
    changed = []
    for row, true, was, now in zip(new.truth, truth, before, after, strict=True):
        if moved := was ^ now:
            own = (tuple(sorted(x.describe(row.text) for x in y & moved)) for y in (true, was, now))
            wanted, earlier, later = own
            changed.append(_changed_row(Answer(row.row, row.text, wanted, later, 0), earlier))
    names: tuple[Metric, ...] = "micro-f1", "macro-f1"
    figures = {name: scores.f1(name) for name in names}
    f1 = {label: of.f1 for label, of in scores.per_label.items()}
    return _diff(bootstrap, len(truth), metric, figures, f1, changed)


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
    changed = [
        _changed_row(answer, earlier)
        for answer, earlier in zip(new, before, strict=True)
        if set(earlier) != set(answer.predicted)
    ]
    return _diff(bootstrap, len(new), metric, metrics.by_name(), f1, changed)


def _diff(
    bootstrap: PairedBootstrap,
    rows: int,
    metric: Metric,
    figures: dict[Metric, float],
    f1: dict[str, float],
    changed: list[ChangedRow],
) -> ModelDiff:
    """``figures`` and ``f1`` are the new model's."""
    return ModelDiff(
        rows=rows,
        metric=metric,
        figures={
            name: MetricChange.of(bootstrap.difference("new", "old", name), value)
            for name, value in figures.items()
        },
        per_label={
            label: MetricChange.of(difference, f1.get(label, 0.0))
            for label, difference in bootstrap.by_label("new", "old").items()
        },
        changed=changed,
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
