"""Strict scores of spans and relations: every offset and every label must be right."""

from collections import Counter
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel

from syngraph.config import Metric
from syngraph.data.example import Example
from syngraph.data.spans import LabelledSpan
from syngraph.tasks.base import RELATIONS, SPANS
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.metrics import PrecisionRecall


class Fact(NamedTuple):
    """A span, or a relation with its two spans. Equal facts are the same answer."""

    label: str
    spans: tuple[LabelledSpan, ...]

    def describe(self, text: str) -> str:
        head, *tail = (text[start:end] for start, end, _ in self.spans)
        return f"{head} → {self.label} → {tail[0]}" if tail else f"{head} ({self.label})"


class FactMetrics(PrecisionRecall):
    """``count`` is how many true spans or relations have the label."""

    count: int


class Scores(BaseModel):
    """The macro average covers the labels that the true annotations have."""

    micro: PrecisionRecall
    macro: PrecisionRecall
    per_label: dict[str, FactMetrics]

    def f1(self, metric: Metric) -> float:
        return (self.macro if metric == "macro-f1" else self.micro).f1


class ExtractionMetrics(BaseModel):
    rows: int
    spans: Scores
    relations: Scores

    def of(self, kind: str) -> Scores:
        return self.spans if kind == SPANS else self.relations


def span_facts(document: Example | ExtractedDocument) -> list[Fact]:
    return [Fact(span.label, (LabelledSpan(*span[:3]),)) for span in document.spans or ()]


def relation_facts(document: Example | ExtractedDocument) -> list[Fact]:
    spans = [LabelledSpan(*span[:3]) for span in document.spans or ()]
    return [Fact(x.label, (spans[x.head], spans[x.tail])) for x in document.relations]


FACTS = {SPANS: span_facts, RELATIONS: relation_facts}


def scored_facts(document: ExtractedDocument) -> dict[Fact, float]:
    scores = [x.score for x in document.spans] + [x.score for x in document.relations]
    return dict(zip(span_facts(document) + relation_facts(document), scores, strict=True))


def extraction_metrics(
    truth: Sequence[Example], answers: Sequence[ExtractedDocument]
) -> ExtractionMetrics:
    spans, relations = (
        score_facts(list(map(facts, truth)), list(map(facts, answers))) for facts in FACTS.values()
    )
    return ExtractionMetrics(rows=len(truth), spans=spans, relations=relations)


def score_facts(truth: Sequence[Collection[Fact]], found: Sequence[Collection[Fact]]) -> Scores:
    """Each has the facts of each document."""
    right = [set(ours) & set(theirs) for ours, theirs in zip(truth, found, strict=True)]
    hits, given, wanted = (
        Counter(fact.label for facts in each for fact in facts) for each in (right, found, truth)
    )
    per_label = {
        label: FactMetrics(
            count=wanted[label], **dict(_rates(hits[label], given[label], wanted[label]))
        )
        for label in sorted(given | wanted)
    }
    true: list[PrecisionRecall] = [per_label[label] for label in wanted]
    means = {
        name: fmean([getattr(x, name) for x in true] or [0])
        for name in PrecisionRecall.model_fields
    }
    return Scores(
        micro=_rates(hits.total(), given.total(), wanted.total()),
        macro=PrecisionRecall(**means),
        per_label=per_label,
    )


def _rates(hits: int, given: int, wanted: int) -> PrecisionRecall:
    return PrecisionRecall(
        precision=hits / max(1, given),
        recall=hits / max(1, wanted),
        f1=2 * hits / max(1, given + wanted),
    )
