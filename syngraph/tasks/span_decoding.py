"""From the logits of a sentence's spans and pairs to the spans and relations that it has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from syngraph.data.example import Example
from syngraph.data.featurizer import Graph
from syngraph.tasks.base import CANDIDATES, PAIR_LOGITS, SPAN_LOGITS, TaskRecord
from syngraph.tasks.extracted import ExtractedDocument, FoundRelation, FoundSpan
from syngraph.tasks.label_space import LabelSpace
from syngraph.tasks.span_arrays import LEAST_SPAN_SCORE, MOST_CANDIDATES

_LEAST_RELATION_SCORE = 0.02
_CROWDED = f"a sentence has over {MOST_CANDIDATES} spans, so some of its relations may be missing"


@dataclass(frozen=True)
class SpanDecoder:
    """A relation's raw score is the product of its own probability and those of its two spans."""

    record: TaskRecord
    span_labels: LabelSpace
    relation_labels: LabelSpace

    def decode(self, sentence: Example, outputs: Graph) -> ExtractedDocument:
        """A span is kept if it passes its threshold, or is in a relation that does."""
        if not outputs:
            return ExtractedDocument(sentence)
        spans = self._spans(sentence, outputs[SPAN_LOGITS])
        raw = np.array([span.score for span in spans.values()])
        scores = dict(zip(spans, self.span_labels.scores(raw).tolist(), strict=True))
        kept = {place for place in spans if scores[place] >= self.span_labels.thresholds[0]}
        relations, note = [], None
        if PAIR_LOGITS in outputs:
            candidates = outputs[CANDIDATES].astype(int).tolist()
            relations = self._relations(spans, candidates, outputs[PAIR_LOGITS])
            note = None if kept.issubset(candidates) else _CROWDED
        kept.update(place for relation in relations for place in relation[:2])
        order = {place: at for at, place in enumerate(sorted(kept))}
        return ExtractedDocument(
            sentence,
            tuple(spans[place]._replace(score=scores[place]) for place in order),
            tuple(sorted(x._replace(head=order[x.head], tail=order[x.tail]) for x in relations)),
            note,
        )

    def _spans(self, sentence: Example, logits: np.ndarray) -> dict[int, FoundSpan]:
        """By their place in the flattened logits. Of two that clash, the likelier stays."""
        words, longest = sentence.parsed.spans, self.record.longest_span
        probabilities = self.span_labels.raw_scores(logits[: len(words)].astype(np.float64))
        probabilities = probabilities[..., 1:].reshape(len(words) * longest, -1)
        best = probabilities.max(1)
        places = np.flatnonzero(best >= LEAST_SPAN_SCORE)
        found: dict[int, FoundSpan] = {}
        on_word: list[list[FoundSpan]] = [[] for _ in words]
        for place in places[np.argsort(-best[places], kind="stable")].tolist():
            first, width = divmod(place, longest)
            if first + width >= len(words):
                continue
            start, end = words[first][0], words[first + width][1]
            label = self.span_labels.names[probabilities[place].argmax()]
            span = FoundSpan(start, end, label, sentence.text[start:end], float(best[place]))
            covered = on_word[first : first + width + 1]
            if all(self._may_nest(span, other) for others in covered for other in others):
                found[place] = span
                for others in covered:
                    others.append(span)
        return found

    def _may_nest(self, first: FoundSpan, second: FoundSpan) -> bool:
        inner, outer = sorted((first, second), key=lambda span: span.end - span.start)
        is_inside = outer.start <= inner.start and inner.end <= outer.end and inner[:2] != outer[:2]
        return is_inside and (inner.label, outer.label) in self._nestings

    def _relations(
        self, spans: dict[int, FoundSpan], candidates: list[int], logits: np.ndarray
    ) -> list[FoundRelation]:
        """Their ends are places in ``spans``."""
        rows = [at for at, place in enumerate(candidates) if place in spans]
        places, space = [candidates[at] for at in rows], self.relation_labels
        of_span = np.array([spans[place].score for place in places])
        probabilities = space.raw_scores(logits[np.ix_(rows, rows)].astype(np.float64))[..., 1:]
        raw = probabilities.max(-1) * np.outer(of_span, of_span)
        scores, relations = space.scores(raw), []
        for i, j in np.argwhere((raw >= _LEAST_RELATION_SCORE) & (scores >= space.thresholds[0])):
            head, tail, label = places[i], places[j], space.names[probabilities[i, j].argmax()]
            if (spans[head].label, label, spans[tail].label) in self._signatures:
                relations.append(FoundRelation(head, tail, label, float(scores[i, j])))
        return relations

    @cached_property
    def _nestings(self) -> set[tuple[str, str]]:
        return set(self.record.nestings)

    @cached_property
    def _signatures(self) -> set[tuple[str, str, str]]:
        return set(self.record.signatures)
