"""What a comparison counts as a row's answer: its labels, or its spans or relations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from syngraph.config import Metric
from syngraph.data.example import Example
from syngraph.data.spans import LabelledSpan, Relation
from syngraph.tasks.base import RELATIONS, SPANS
from syngraph.tasks.metrics import PrecisionRecall, compute_metrics, exact_match
from syngraph.tasks.span_metrics import FACTS, score_facts
from syngraph.training.caveats import no_better

Answers = Sequence[Collection[Any]]
"""Each row's labels, or its facts."""


class Figures(NamedTuple):
    """The macro average covers only the true labels, which are the same for every model."""

    accuracy: float
    micro: PrecisionRecall
    macro: PrecisionRecall

    def of(self, metric: Metric) -> float:
        return {"macro-f1": self.macro.f1, "micro-f1": self.micro.f1}.get(metric, self.accuracy)


class LabelScoring:
    subject = ""

    def truth(self, row: Example) -> Collection[Any]:
        return row.labels

    def line(self, found: Any) -> dict[str, Any]:
        """What a run stores of one row."""
        return dict(found.to_dict(raw_scores=True), truth=found.example.labels)

    def answer(self, line: dict[str, Any]) -> Collection[Any]:
        return list(line["labels"])

    def figures(self, truth: Answers, answers: Answers) -> Figures:
        found = compute_metrics(truth, answers, comparable=True)
        return Figures(found.accuracy, found.micro, found.macro)

    def doubts(
        self, metric: Metric, truth: Answers, answers: Answers, model: str, groups: Sequence[int]
    ) -> list[str]:
        return no_better(metric, truth, answers, "these rows", model, groups)


@dataclass(frozen=True)
class FactScoring(LabelScoring):
    """``subject`` is spans or relations. The accuracy is the share of rows with all those right."""

    subject: str

    def truth(self, row: Example) -> Collection[Any]:
        return FACTS[self.subject](row)

    def line(self, found: Any) -> dict[str, Any]:
        return dict(found.to_dict())

    def answer(self, line: dict[str, Any]) -> Collection[Any]:
        spans = tuple(LabelledSpan(x["start"], x["end"], x["label"]) for x in line[SPANS])
        relations = tuple(Relation(x["head"], x["tail"], x["label"]) for x in line[RELATIONS])
        return self.truth(Example(0, "", spans=spans, relations=relations))

    def figures(self, truth: Answers, answers: Answers) -> Figures:
        found = score_facts(truth, answers)
        return Figures(exact_match(truth, answers), found.micro, found.macro)

    def doubts(
        self, metric: Metric, truth: Answers, answers: Answers, model: str, groups: Sequence[int]
    ) -> list[str]:
        return [] if any(answers) else [f"On these rows, {model} finds no {self.subject}."]


def scoring_for(rows: Sequence[Example]) -> LabelScoring:
    if all(row.spans is None for row in rows):
        return LabelScoring()
    return FactScoring(RELATIONS if any(row.relations for row in rows) else SPANS)
