"""Argilla. A question has a response from each annotator, and only a submitted one counts.

Flattened records have the lists ``NAME.responses`` and ``NAME.responses.status``. Nested ones have
a list of objects, each with a ``value`` and a ``user_id``. A suggestion is a model's, and no label.
"""

from collections.abc import Iterator
from itertools import zip_longest

from syngraph.data.exports.export import Export, majority
from syngraph.data.formats.table import Table
from syngraph.data.labels import Answer, labels_in, structure

_UNFINISHED = ("draft", "discarded")
_RESERVED = ("id", "_server_id", "status", "inserted_at", "updated_at", "external_id")


def read_argilla(table: Table) -> Export | None:
    nested = {
        name
        for row in table.sample().rows
        for name, cell in zip(table.columns, row, strict=True)
        if cell and isinstance(cell, tuple) and _is_response(structure(cell[:1])[0])
    }
    names = [name for name in table.columns if name.endswith(".responses") or name in nested]
    if not names:
        return None
    about = [name for name in table.columns if ".responses" in name or "suggestion" in name]
    questions = {name: _answers(table, name) for name in names}
    return Export("Argilla", questions, {*_RESERVED, *about, *names})


def _is_response(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= {"value", "user_id"}


def _answers(table: Table, name: str) -> Iterator[Answer]:
    for cells in table.select(name, f"{name}.status"):
        values, states = (x if isinstance(x, list) else [x] for x in map(structure, cells))
        responses = (
            (value["value"], value.get("status")) if _is_response(value) else (value, state)
            for value, state in zip_longest(values, states)
        )
        given = (x for x, state in responses if x not in (None, "") and state not in _UNFINISHED)
        yield majority(list(map(labels_in, given)))
