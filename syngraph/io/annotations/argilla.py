"""Argilla. A question has a response from each annotator, and only a submitted one counts.

Flattened records have the lists ``NAME.responses`` and ``NAME.responses.status``. Nested ones have
a list of objects with a ``value`` and a ``user_id``, and since Argilla 2 no status: only the record
has one. A suggestion comes from a model, and is not a label. Older records have one
``annotation``, which they keep when they are discarded.
"""

from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

from syngraph.data.labels import Answer, LeftOut, labels_in, structure
from syngraph.data.table import Cell, Table
from syngraph.errors import InputError
from syngraph.io.annotations.base import Annotations, majority

_UNFINISHED = ("draft", "discarded")
_RESERVED = ("id", "_server_id", "status", "inserted_at", "updated_at", "external_id")


def read_argilla(table: Table) -> Annotations | None:
    if table.has("annotation", "annotation_agent", "status"):
        own = ("prediction", "prediction_agent", "annotation_agent", "multi_label", "inputs.text")
        return Annotations(
            "Argilla", {"annotation": lambda _: _annotations(table)}, (*_RESERVED, *own)
        )
    if not (names := find_questions(table)):
        return None
    about = [name for name in table.columns if ".responses" in name or "suggestion" in name]
    questions = {name: partial(_answers, table, name) for name in names}
    aliases = {question_name(name): name for name in names}
    return Annotations("Argilla", questions, {*_RESERVED, *about, *names}, aliases)


def find_questions(table: Table) -> list[str]:
    """The columns that hold responses."""
    rows, numbered = table.sample().rows, enumerate(table.columns)
    return [name for at, name in numbered if any(_holds_responses(name, row[at]) for row in rows)]


def question_name(column: str) -> str:
    return column.removesuffix(".responses").removeprefix("responses.")


def _annotations(table: Table) -> Iterator[Answer]:
    for cell, status in table.select("annotation", "status"):
        labels = labels_in(structure(cell)) or LeftOut.UNANSWERED
        yield LeftOut.IGNORED if status == "Discarded" else labels


def _holds_responses(column: str, cell: Cell) -> bool:
    if column.endswith(".responses"):
        return isinstance(structure(cell), list)
    return isinstance(cell, tuple) and any(map(_is_response, structure(cell[:1])))


def _is_response(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= {"value", "user_id"}


def _answers(table: Table, name: str, _: object) -> Iterator[Answer]:
    for values in submitted(table, name):
        yield values if isinstance(values, LeftOut) else majority(list(map(labels_in, values)))


def submitted(table: Table, name: str) -> Iterator[list[object] | LeftOut]:
    """For each record, the value of each response that was submitted."""
    has_completed = any(status == "completed" for [status] in table.select("status"))
    for *cells, status in table.select(name, f"{name}.status", "status"):
        values, states = (x if isinstance(x, list) else [x] for x in map(structure, cells))
        responses = (
            (value["value"], value.get("status")) if _is_response(value) else (value, state)
            for value, state in zip_longest(values, states)
        )
        given = [x for x, state in responses if x not in (None, "") and state not in _UNFINISHED]
        if not any(_is_response(value) and "status" not in value for value in values):
            yield given
        elif not has_completed:
            raise InputError(
                f"{table.name} is Argilla's nested export, which does not say whether a response "
                "was submitted or is a draft, and none of its records is completed. Export it "
                "again with dataset.records.to_list(flatten=True), and save that as JSON or CSV."
            )
        else:  # A completed record has a submitted response, but may have drafts too.
            distinct = {frozenset(map(str, x if isinstance(x, list) else [x])) for x in given}
            yield given[:1] if status == "completed" and len(distinct) == 1 else LeftOut.MAYBE_DRAFT
