"""Extraction: the labelled spans of a document, and the relations between them."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from operator import itemgetter
from typing import TYPE_CHECKING

from syngraph.config import Config, SpanPairConfig, SpanSyntaxConfig
from syngraph.data.example import Example, is_blank
from syngraph.data.featurizer import Featurizer, Graph
from syngraph.data.spans import LabelledSpan, Relation
from syngraph.errors import InputError
from syngraph.parsing.sentences import sentences
from syngraph.tasks.base import CANDIDATES, PAIR_LOGITS, SPAN_LOGITS, Task, TaskRecord
from syngraph.tasks.extracted import ExtractedDocument, FoundRelation, FoundSpan
from syngraph.tasks.label_space import LabelSpace
from syngraph.tasks.span_arrays import Alignment, word_shapes, words_of
from syngraph.tasks.span_decoding import SpanDecoder
from syngraph.tree import Tree
from syngraph.utils.formatting import plural, quote_list

if TYPE_CHECKING:
    from syngraph.tasks.span_metrics import ExtractionMetrics


@dataclass(frozen=True)
class Extraction(Task[ExtractedDocument]):
    """An instance is one sentence. ``labels`` are those of spans."""

    relation_labels: LabelSpace
    least_to_hold_out = 300  # Holding out 20 of 150 sentences costs about 3 points of F1.

    @property
    def outputs(self) -> tuple[str, ...]:
        pairs = (CANDIDATES, PAIR_LOGITS) if self.record.relation_labels else ()
        return SPAN_LOGITS, *pairs

    @staticmethod
    def adapt(config: Config) -> Config:
        slots = config.context, config.head
        if list(map(type, slots)) != [SpanSyntaxConfig, SpanPairConfig] or not config.reads_words:
            raise InputError(
                "These rows have spans, and this model only classifies texts. Use the default "
                "preset or more-accurate, with its own context and head."
            )
        training = config.training
        if config.labels.multi_label or training.class_weight not in ("auto", "none"):
            raise InputError("Class weights and multi-label apply only to classifiers. Omit them.")
        if training.metric == "accuracy":
            raise InputError("An extractor has no accuracy. Choose micro-f1 or macro-f1.")
        return config

    @staticmethod
    def learn(rows: Sequence[Example], config: Config) -> TaskRecord:
        assert isinstance(config.head, SpanPairConfig)
        widths = [0]
        signatures: set[tuple[str, str, str]] = set()
        nestings: set[tuple[str, str]] = set()
        for sentence in (each for row in rows for each in by_sentence(row)):
            spans = sentence.spans or ()
            widths += (width for _, width in words_of(sentence.parsed, [x[:2] for x in spans]))
            signatures |= {(spans[a].label, x, spans[b].label) for a, b, x in sentence.relations}
            nestings |= {
                (inner.label, outer.label)
                for inner, outer in permutations(spans, 2)
                if outer.start <= inner.start and inner.end <= outer.end
            }
        return TaskRecord(
            kind="extraction",
            longest_span=min(max(widths) + 1, config.head.max_words),
            signatures=sorted(signatures),
            nestings=sorted(nestings),
        )

    @staticmethod
    def count_instances(rows: Sequence[Example]) -> int:
        return sum(len(sentences(row.text)) for row in rows)

    @staticmethod
    def annotations(instance: Example) -> Graph:
        return word_shapes(instance)

    def instances(self, document: Example) -> list[Example]:
        if document.targets:
            raise InputError("An extractor finds the spans itself, so give it no targets.")
        return by_sentence(document) or [document]

    def encode(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        return featurizer(instances, self.annotations)

    def training_graphs(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        longest = self.record.longest_span
        numbers = [
            {name: number for number, name in enumerate(space.names, start=1)}
            for space in (self.labels, self.relation_labels)
        ]
        return [
            graph | Alignment.of(each, longest).arrays(len(each.parsed), longest, *numbers)
            for each, graph in zip(instances, self.encode(instances, featurizer), strict=True)
        ]

    def unlearnable(self, documents: Sequence[Example]) -> list[str]:
        """A note on each kind of annotation that is past a limit, or had to be repaired."""
        rows: dict[str, Counter[int]] = defaultdict(Counter)
        for document in documents:
            own, faults = by_sentence(document), Counter[str]()
            for sentence in own:
                faults += Alignment.of(sentence, self.record.longest_span).faults
            spans = len(document.spans or ()) - sum(len(each.spans or ()) for each in own)
            relations = len(document.relations) - sum(len(each.relations) for each in own)
            faults["Left out {spans} that a sentence ends in"] = spans
            faults["Left out {relations} between different sentences"] = relations
            for fault, count in (+faults).items():
                rows[fault][document.row] += count
        return [
            fault.format(spans=plural(x.total(), "span"), relations=plural(x.total(), "relation"))
            + f": training row {quote_list(x, 5)}."
            for fault, x in rows.items()
        ]

    def decode(
        self, instances: Sequence[Example], outputs: Sequence[Graph]
    ) -> Iterator[ExtractedDocument]:
        decoder = SpanDecoder(self.record, self.labels, self.relation_labels)
        return map(decoder.decode, instances, outputs)

    def merge(self, document: Example, answers: Sequence[ExtractedDocument]) -> ExtractedDocument:
        spans: list[FoundSpan] = []
        relations: list[FoundRelation] = []
        for each in answers:
            before = len(spans)
            spans += each.spans
            relations += [
                x._replace(head=before + x.head, tail=before + x.tail) for x in each.relations
            ]
        notes = dict.fromkeys(x for each in answers if each.note for x in each.note.split("; "))
        note = "blank text" if is_blank(document.text) else "; ".join(notes) or None
        tree = Tree.from_sentences(document.text, (each.example.parsed.rows() for each in answers))
        return ExtractedDocument(
            document.with_tree(tree), tuple(spans), tuple(relations), note, tuple(self.labels.names)
        )

    def score(
        self, truth: Sequence[Example], answers: Sequence[ExtractedDocument]
    ) -> "ExtractionMetrics":
        from syngraph.tasks.span_metrics import extraction_metrics  # An export may lack its needs.

        return extraction_metrics(truth, answers)

    def usage(self) -> tuple[str, str]:
        return "a text", '"a new text"'

    def facts(self) -> list[tuple[str, str]]:
        limit = f"spans of up to {plural(self.record.longest_span, 'word')}"
        if not (names := self.relation_labels.names):
            return [("finds", limit)]
        return [
            ("relations", quote_list(names, most=30)),
            ("finds", f"{limit}, and relations within a sentence"),
        ]


def by_sentence(document: Example) -> list[Example]:
    """Its sentences, each with the annotations that lie within it."""
    extents = sentences(document.text)
    if document.spans is None:
        return [document.within(extent) for extent in extents]
    spans: list[list[LabelledSpan]] = [[] for _ in extents]
    relations: list[list[Relation]] = [[] for _ in extents]
    places = {}
    for position, span in enumerate(document.spans):
        at = bisect_right(extents, span.start, key=itemgetter(0)) - 1
        if span.end <= extents[at][1]:
            places[position] = at, len(spans[at])
            spans[at].append(span)
    for head, tail, label in document.relations:
        if head in places and tail in places and (at := places[head][0]) == places[tail][0]:
            relations[at].append(Relation(places[head][1], places[tail][1], label))
    return [
        replace(document.within(extent), spans=tuple(own), relations=tuple(links))
        for extent, own, links in zip(extents, spans, relations, strict=True)
    ]
