"""Giving each label of some examples one spelling."""

from collections.abc import Sequence
from dataclasses import replace

from syngraph.data.arrow_examples import Examples
from syngraph.data.example import Example, has_spans
from syngraph.data.labels import common_spellings, respelled
from syngraph.data.spans import SpanChecker


def respell(examples: Sequence[Example], known: Sequence[str]) -> Sequence[Example]:
    """With each label in its spelling among ``known``, or else in its commonest one."""
    if has_spans(examples):
        return _respell_documents(examples, known)
    spellings = common_spellings((label for e in examples for label in e.labels), known)
    if all(label == spelling for label, spelling in spellings.items()):
        return examples
    return Examples.spill(replace(e, labels=respelled(e.labels, spellings)) for e in examples)


def _respell_documents(examples: Sequence[Example], known: Sequence[str]) -> Sequence[Example]:
    of_spans = common_spellings((x.label for e in examples for x in e.spans or ()), known)
    of_relations = common_spellings((x.label for e in examples for x in e.relations), known)
    if all(label == spelling for label, spelling in (*of_spans.items(), *of_relations.items())):
        return examples

    def respelled_document(example: Example) -> Example:
        spans, relations = SpanChecker().check(  # Two spans may have become the same.
            example.text,
            [x._replace(label=of_spans[x.label]) for x in example.spans or ()],
            [x._replace(label=of_relations[x.label]) for x in example.relations],
            example.row,
            place="",
        )
        return replace(example, spans=spans, relations=relations)

    return Examples.spill(map(respelled_document, examples))
