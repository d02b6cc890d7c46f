"""Comparing an extractor's results with the true annotations."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from syngraph.data.example import Example
from syngraph.evaluation.span_mistakes import WrongSentence, wrong_sentences
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.metrics import calibration_error
from syngraph.tasks.span_metrics import FACTS, ExtractionMetrics, extraction_metrics
from syngraph.utils.formatting import plural, quote_list
from syngraph.viz.annotated import Status


@dataclass(frozen=True)
class ExtractionEvaluation:
    """How an extractor did on some documents.

    Attributes:
        kind: Whether it is judged by its spans or by its relations.
        seen: The numbers of the rows that were used in training, where that was checked.
    """

    kind: str
    truth: Sequence[Example]
    found: Sequence[ExtractedDocument]
    notes: Sequence[str] = ()
    seen: Collection[int] = ()

    @cached_property
    def metrics(self) -> ExtractionMetrics:
        return extraction_metrics(self.truth, self.found)

    @cached_property
    def mistakes(self) -> list[WrongSentence]:
        return [x for own in map(wrong_sentences, self.truth, self.found) for x in own]

    @property
    def kinds(self) -> list[str]:
        """The main one comes first."""
        return [kind for kind in reversed(FACTS) if self.metrics.of(kind).per_label] or [self.kind]

    @property
    def headline(self) -> dict[str, float]:
        return {f"{x.removesuffix('s')} F1": self.metrics.of(x).micro.f1 for x in self.kinds}

    def mistake_counts(self, kind: str) -> dict[str, int]:
        counts = Counter((x.kind, x.status) for each in self.mistakes for x in each.outcomes)
        return {status: counts[kind, status] for status in get_args(Status)}

    def calibration_error(self, kind: str) -> float:
        """The mean gap between the score of what was found and how often it is right."""
        scores: list[float] = []
        right: list[bool] = []
        for truth, found in zip(self.truth, self.found, strict=True):
            scores += [each.score for each in getattr(found, kind)]
            right += map(set(FACTS[kind](truth)).__contains__, FACTS[kind](found))
        return calibration_error(scores, right) if scores else 0.0

    def about_seen(self) -> str:
        return (
            f"This includes {plural(len(self.seen), 'row')} used in training or validation, so "
            "expect a lower score on new texts."
        )

    def to_dict(self) -> dict[str, object]:
        found = self.metrics.model_dump()
        for kind in FACTS:
            found[kind] |= self.mistake_counts(kind)
            found[kind]["calibration_error"] = self.calibration_error(kind)
        return found | {"seen_rows": len(self.seen), "notes": list(self.notes)}


def unknown_labels(info: ModelInfo, truth: Sequence[Example]) -> list[str]:
    """A note on any labels that the model cannot give."""
    known = {*info.labels, *info.task.relation_labels}
    unknown = sorted({label for row in truth for label in row.all_labels} - known)
    note = f"The training rows lack the labels {quote_list(unknown)}, which count as missed."
    return [note] if unknown else []
