"""Which spans and relations an extractor missed, made up or mislabelled, sentence by sentence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from syngraph.data.example import Example
from syngraph.parsing.sentences import Span, sentence_at
from syngraph.tasks.base import RELATIONS, SPANS
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.span_metrics import FACTS, Fact
from syngraph.viz.annotated import AnnotatedText, ShownRelation, ShownSpan, Status


class Outcome(NamedTuple):
    """A fact that was found or missed. ``expected`` is the truth about a mislabelled one."""

    kind: str
    fact: Fact
    status: Status | None
    expected: Fact | None = None


@dataclass(frozen=True)
class WrongSentence:
    """All that is true or was found in a sentence of ``document`` that has a mistake."""

    document: Example
    outcomes: Sequence[Outcome]

    @property
    def extent(self) -> Span:
        """A true span or relation may reach into other sentences."""
        spans = [span for each in self.outcomes for span in each.fact.spans]
        first, last = min(x.start for x in spans), max(x.end for x in spans) - 1
        return sentence_at(self.document.text, first)[0], sentence_at(self.document.text, last)[1]

    @property
    def text(self) -> str:
        return self.document.text[slice(*self.extent)]

    def annotated(self, span_labels: Sequence[str]) -> AnnotatedText:
        shift = self.extent[0]
        spans: dict[Span, ShownSpan] = {}
        for kind, fact, status, expected in self.outcomes:  # Those of the spans come first.
            for start, end, label in fact.spans:
                own = (status, expected and expected.label) if kind == SPANS else (None, None)
                spans.setdefault((start, end), ShownSpan(start - shift, end - shift, label, *own))
        places = {span: at for at, span in enumerate(spans)}
        relations = [
            ShownRelation(places[head[:2]], places[tail[:2]], each.fact.label, *_shown(each))
            for each in self.outcomes
            if each.kind == RELATIONS
            for head, tail in [each.fact.spans]
        ]
        return AnnotatedText(self.text, list(spans.values()), relations, span_labels)


def wrong_sentences(truth: Example, found: ExtractedDocument) -> Iterator[WrongSentence]:
    by_sentence: dict[Span, list[Outcome]] = defaultdict(list)
    for kind, facts in FACTS.items():
        for outcome in _outcomes(kind, facts(truth), facts(found)):
            by_sentence[sentence_at(truth.text, outcome.fact.spans[0].start)].append(outcome)
    for _, outcomes in sorted(by_sentence.items()):
        if any(each.status for each in outcomes):
            yield WrongSentence(truth, outcomes)


def _outcomes(kind: str, true: Sequence[Fact], found: Sequence[Fact]) -> Iterator[Outcome]:
    """A fact is mislabelled if a true one has the same offsets."""
    right = set(true) & set(found)
    unmatched: dict[tuple[Span, ...], list[Fact]] = defaultdict(list)
    for fact in true:
        if fact not in right:
            unmatched[_offsets(fact)].append(fact)
    for fact in found:
        if fact in right:
            yield Outcome(kind, fact, None)
        elif others := unmatched.get(_offsets(fact)):
            yield Outcome(kind, fact, "mislabelled", others.pop())
        else:
            yield Outcome(kind, fact, "spurious")
    yield from (Outcome(kind, fact, "missed") for facts in unmatched.values() for fact in facts)


def _offsets(fact: Fact) -> tuple[Span, ...]:
    return tuple(span[:2] for span in fact.spans)


def _shown(outcome: Outcome) -> tuple[Status | None, str | None]:
    """Where only the label of a span is wrong, that span shows the mistake."""
    _, relation, status, expected = outcome
    if expected and expected.label == relation.label:
        return None, None
    return status, expected and expected.label
