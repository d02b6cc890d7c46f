"""Target classification: labels for one span of a document (an aspect), or two (a relation)."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np

from syngraph.config import Config
from syngraph.data.example import Example, count_targets, is_blank
from syngraph.data.featurizer import Featurizer, Graph
from syngraph.data.targets import describe_targets
from syngraph.errors import InputError
from syngraph.parsing.language import base_language
from syngraph.parsing.sentences import sentences
from syngraph.tasks.base import TaskRecord
from syngraph.tasks.classification import TextClassification, refuse_span_slots
from syngraph.tasks.pair_order import PairOrder, count_orders
from syngraph.tasks.target_arrays import target_distances
from syngraph.tasks.target_finding import TaggedRows
from syngraph.utils.formatting import quote_list

# Punctuation suggests a second sentence in a few rows even where each has one.
_CONTEXT_QUANTILE = 0.95
_MOST_CONTEXT = 12  # Or a document with many targets would take quadratic time.
_ABSENT = "the target is not in the text, and the model has only learned targets that are"
_UNSEEN_ORDER = "the targets are in an order that the training rows did not show"


@dataclass(frozen=True)
class TargetClassification(TextClassification):
    """The instance is the targets' sentences, with as many around them as the training rows had."""

    subject_columns = ("target",)

    @staticmethod
    def adapt(config: Config) -> Config:
        if not config.reads_words:
            raise InputError(
                "A target is made of words, and features.over=pieces gives subwords. "
                "Set features.over=words."
            )
        refuse_span_slots(config)
        # Prototypes know only the whole text, and two joined texts have no one target.
        prototypes = False if config.has_prototypes else None
        return config.changed({"head.prototypes": prototypes, "labels.joined_rows": 0})

    @staticmethod
    def learn(rows: Sequence[Example], config: Config) -> TaskRecord:
        count, context = count_targets(rows), None
        around = [
            (own.start, len(sentences(row.text)) - own.stop)
            for row in rows
            if (own := _target_sentences(row))
        ]
        if around and config.training.match_context:
            usual = np.quantile(around, _CONTEXT_QUANTILE, axis=0, method="higher")
            context = usual.clip(max=_MOST_CONTEXT).tolist()
        return TaskRecord(
            kind="target-classification",
            targets=count,
            context=context,
            finds_targets=count == 1 and bool(around) and config.training.finder_weight > 0,
            targets_in_text=len(around) == len(rows),
            pair_counts=count_orders(rows) if count == 2 else None,
        )

    @staticmethod
    def annotations(instance: Example) -> Graph:
        return {"target_mask": instance.target_mask}

    def instances(self, document: Example) -> list[Example]:
        [whole] = super().instances(document)
        if self.record.context is None or not (own := _target_sentences(document)):
            return [whole]
        (before, after), spans = self.record.context, sentences(document.text)
        first, last = max(0, own.start - before), min(len(spans), own.stop + after) - 1
        return [document.within((spans[first][0], spans[last][1]))]

    def graphs(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        """The distances come last, so that they follow a transform's edges."""
        return [x | target_distances(x) for x in featurizer(instances, self.annotations)]

    def training_graphs(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        if not self.record.finds_targets:
            return super().training_graphs(instances, featurizer)
        lang, by_sentence = base_language(featurizer.limit.lang), self.record.context is not None
        tagged = TaggedRows(instances, lang, by_sentence=by_sentence)
        graphs = super().training_graphs([*instances, *tagged.extra], featurizer)
        return [x | tags for x, tags in zip(graphs, tagged.arrays(graphs), strict=True)]

    def encode(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        return self.graphs(self._order.in_usual_order(instances), featurizer)

    def logits(self, instances: Sequence[Example], outputs: Sequence[Graph]) -> np.ndarray:
        return self._order.mirrored(instances, super().logits(instances, outputs))

    @staticmethod
    def subject(example: Example) -> dict[str, object]:
        return {"targets": [target._asdict() for target in example.targets]}

    @staticmethod
    def subject_cells(example: Example) -> list[str]:
        return [describe_targets(example.targets)]

    def usage(self) -> tuple[str, str]:
        if self.record.targets == 1:
            return "a target in a text", '("a new text", "its target")'
        return "a pair of targets in a text", '("a new text", "first target", "second target")'

    @staticmethod
    def row_facts(count: int, columns: Sequence[str]) -> list[tuple[str, str]]:
        source = f", from {quote_list(columns)}" if columns else ""
        return [("targets", f"{count} a row{source}")]

    def facts(self) -> list[tuple[str, str]]:
        record, facts = self.record, []
        if record.finds_targets:
            facts.append(("finds targets", "yes"))
        if record.context is not None:
            before, after = record.context
            around = f", with {before} before it and {after} after it" if before or after else ""
            facts.append(("reads", f"the target's sentence{around}"))
        return facts

    @cached_property
    def _order(self) -> PairOrder:
        return PairOrder.of(self.labels.names, self.record.pair_counts)

    def _why_unanswered(self, instance: Example, labels: Sequence[str]) -> str | None:
        if instance.has_blank_target and not is_blank(instance.text):
            return "blank target"
        is_absent = any(target.start is None for target in instance.targets)
        if is_absent and self.record.targets_in_text and not is_blank(instance.text):
            return _ABSENT
        if not self._order.can_answer(instance, labels):
            return _UNSEEN_ORDER
        return super()._why_unanswered(instance, labels)


def _target_sentences(document: Example) -> range:
    """Their positions. It is empty unless all the targets are in the text."""
    if not document.targets or any(target.start is None for target in document.targets):
        return range(0)
    spans, (starts, ends) = sentences(document.text), zip(*document.target_spans, strict=True)
    first = bisect_right(spans, min(starts), key=itemgetter(1))
    return range(first, bisect_left(spans, max(ends), key=itemgetter(0)))
