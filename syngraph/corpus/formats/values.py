"""Typed values, as JSON, Parquet and spreadsheets hold them, into cells of text."""

import datetime
import json
import math
from collections.abc import Iterable, Iterator, Mapping

from syngraph.corpus.example import encodable
from syngraph.corpus.table import Cell, Table, Typed, cell_text
from syngraph.disk.spool import Spool
from syngraph.limits import check_expansion

Record = Mapping[str, object]


def record_table(name: str, form: str, records: Iterable[Record], *, stored: int) -> Table:
    """A column for each key. That of a nested object is named as ``outer.inner``."""
    flat = Spool(dict(_flattened(record)) for record in records)
    keys = tuple(dict.fromkeys(key for record in flat for key in record))
    check_expansion(name, stored, cells=len(flat) * len(keys))
    rows = Spool(tuple(record.get(key, "") for key in keys) for record in flat)
    return Table(name, form, tuple(encodable(key).strip() for key in keys), rows)


def as_cell(value: object) -> Cell:
    match value:
        case None:
            return ""
        case Typed():
            return value
        case str():
            return encodable(value)
        case bytes():
            return value.decode("utf-8", "replace")
        case list() | tuple():
            return tuple(cell_text(as_cell(item)) for item in value)
        case dict():
            written = json.dumps(_plain(value), ensure_ascii=False, default=str)
            return Typed(encodable(written), value)
        case float() if math.isnan(value):  # What pandas makes of an empty cell.
            return ""
        case _:
            return Typed(_written(value), value)


def _written(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():  # A spreadsheet has no other numbers, and shows 15 digits of each.
            return f"{value:.0f}" if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"
        case datetime.datetime() if value.time() == datetime.time():
            return str(value.date())
        case _:
            return str(value)


def _flattened(record: Record, prefix: str = "") -> Iterator[tuple[str, Cell]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, as_cell(value)


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.value if isinstance(value, Typed) else value
