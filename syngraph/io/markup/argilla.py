"""Argilla's span questions, and the records for token classification of Argilla 1."""

from collections.abc import Iterator

from syngraph.data.labels import LeftOut
from syngraph.data.options import Hints
from syngraph.data.table import Table
from syngraph.io.annotations.argilla import find_questions, question_name, submitted
from syngraph.io.markup.base import Annotation, SpanMarkup, Votes
from syngraph.io.markup.cells import (
    FirstItems,
    as_list,
    is_labelled_span,
    items_in,
    labelled_span,
    numbered,
)
from syngraph.io.markup.span_lists import choose_layer


def read_argilla(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    if table.has("annotation", "annotation_agent", "status"):
        if not is_labelled_span(first.get("annotation")):
            return None
        columns, rows = ["annotation", "tokens"], _older_votes(table)
    else:
        questions = find_questions(table) if first else []
        names = {question_name(x): x for x in questions if _asks_for_spans(table, x)}
        if not names:
            return None
        chosen = choose_layer(table, list(names), hints, next(iter(names)))
        columns, rows = [*names, *names.values()], _votes(table, names[chosen])
    return SpanMarkup(table=table, columns=columns, rows=rows, tool="Argilla")


def _asks_for_spans(table: Table, column: str) -> bool:
    responses = (x for [cell] in table.select(column) for x in as_list(cell) or ())
    value = next(filter(None, (x.get("value") if isinstance(x, dict) else x for x in responses)), 0)
    return isinstance(value, list) and is_labelled_span(value[0])


def _votes(table: Table, column: str) -> Iterator[Votes]:
    for (place, _), values in zip(numbered(table), submitted(table, column), strict=True):
        if isinstance(values, LeftOut):
            yield values
        else:
            lists = (value if isinstance(value, list) else [value] for value in values)
            votes = [Annotation([labelled_span(item, place) for item in x]) for x in lists]
            yield votes or LeftOut.UNANSWERED


def _older_votes(table: Table) -> Iterator[Votes]:
    for place, (cell, status) in numbered(table, "annotation", "status"):
        if status == "Discarded":
            yield LeftOut.IGNORED
        elif mentions := [labelled_span(item, place) for item in items_in(cell, place)]:
            yield [Annotation(mentions)]
        else:
            yield [Annotation()] if status == "Validated" else LeftOut.UNANSWERED
