"""The table that every format is read into: its cells, and how its rows are stored."""

import datetime
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import pyarrow as pa

from syngraph.data.example import encodable
from syngraph.tree import Tree
from syngraph.utils.arrow import ArrowSequence
from syngraph.utils.limits import check_expansion

SAMPLE_ROWS = 2_000
"""How many rows a layout, a header or a column is judged by."""

Cell = str | tuple[str, ...]
"""Text as it was written, or a list of it. Only an empty cell is missing."""

Row = tuple[Cell, ...]
Record = Mapping[str, object]


@dataclass(frozen=True)
class Table:
    """The rows of a file, each with one cell a column.

    Attributes:
        name: The file, as messages call it.
        format: Its format, likewise.
        columns: The header, or ``1``, ``2``, ... where the file has none.
        trees: A tree for each row, where the format brings them.
        guessed_encoding: The encoding, if the bytes left it in doubt.
    """

    name: str
    format: str
    columns: tuple[str, ...]
    rows: Sequence[Row]
    trees: list[Tree] | None = None
    guessed_encoding: str | None = None

    def sample(self) -> Self:
        """Its first rows."""
        return replace(self, rows=self.rows[:SAMPLE_ROWS])

    def has(self, *names: str) -> bool:
        """Whether it has all those columns, in any letter case."""
        return set(map(str.lower, names)) <= set(map(str.lower, self.columns))

    def select(self, *names: str) -> Iterator[Row]:
        """Each row's cells in those columns. One that the table lacks is empty."""
        numbered = list(enumerate(self.columns))
        known = {name.lower(): at for at, name in numbered} | {name: at for at, name in numbered}
        places = [known.get(name, known.get(name.lower())) for name in names]
        return (tuple("" if at is None else row[at] for at in places) for row in self.rows)


class Typed(str):
    """A number, boolean, date, object or inner list as text, which keeps its value."""

    value: object

    def __new__(cls, text: str, value: object = None) -> Self:
        cell = super().__new__(cls, text)
        cell.value = value
        return cell

    @property
    def is_nested(self) -> bool:
        return isinstance(self.value, dict | list)


def cell_text(cell: Cell, separator: str = " ") -> str:
    return cell if isinstance(cell, str) else separator.join(cell)


def holds_objects(cell: Cell) -> bool:
    items = (cell,) if isinstance(cell, str) else cell
    return any(isinstance(item, Typed) and isinstance(item.value, dict) for item in items)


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
            return tuple(map(_as_item, value))
        case dict():
            text = encodable(json.dumps(_untyped(value), ensure_ascii=False, default=str))
            return Typed(text, json.loads(text))
        case bool():
            return Typed(str(value).lower(), value)
        case float() if math.isnan(value):  # What pandas makes of an empty cell.
            return ""
        case float():  # A spreadsheet has no other numbers, and shows 15 digits of each.
            is_whole = value.is_integer() and abs(value) < 1e21
            return Typed(format(value, ".0f" if is_whole else ".15g"), value)
        case datetime.datetime() if value.time() == datetime.time():
            return Typed(str(value.date()), value)
        case _:
            return Typed(str(value), value)


def _as_item(value: object) -> str:
    """A list in a list reads as its words, and keeps its items."""
    if isinstance(cell := as_cell(value), str):
        return cell
    return Typed(cell_text(cell), list(map(_untyped, cell)))


def _untyped(value: object) -> object:
    if isinstance(value, dict):
        return {key: _untyped(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_untyped, value))
    return value.value if isinstance(value, Typed) else value


def record_table(
    name: str, kind: str, records: Callable[[], Iterable[Record]], *, disk_size: int
) -> Table:
    """A column for each key, with nested keys as ``outer.inner``. It reads the records twice."""
    keys: dict[str, object] = {}
    count = 0
    for record in records():
        is_nested = dict in map(type, record.values())
        keys.update(_flattened(record) if is_nested else record)
        count += 1
    check_expansion(name, disk_size, cells=count * len(keys))

    def rows() -> Iterator[Row]:
        flat = (dict(_flattened(record)) for record in records())
        return (tuple(as_cell(record.get(key)) for key in keys) for record in flat)

    return Table(name, kind, tuple(encodable(key).strip() for key in keys), LazyRows(rows, count))


class LazyRows(Sequence[Row]):
    """Stored when more than the first are needed, so that a doubt about columns is raised early."""

    def __init__(self, rows: Callable[[], Iterable[Row]], count: int) -> None:
        self._rows, self._count = rows, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        return iter(self._stored)

    def __getitem__(self, at: Any) -> Any:
        is_sample = at == slice(SAMPLE_ROWS)
        return list(islice(self._rows(), SAMPLE_ROWS)) if is_sample else self._stored[at]

    @cached_property
    def _stored(self) -> Sequence[Row]:
        stored = Rows.spill(self._rows())
        self._rows = lambda: stored  # This lets go of the records.
        return stored


def _flattened(record: Record, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


class Rows(ArrowSequence[Row]):
    """Each cell's text, and as JSON the few that are more than text: lists and typed values."""

    schema = pa.schema({"texts": pa.list_(pa.large_string()), "others": pa.large_string()})

    @staticmethod
    def to_record(item: Row) -> dict[str, Any]:
        others = [(at, _to_json(cell)) for at, cell in enumerate(item) if type(cell) is not str]
        if not others:
            return {"texts": item}
        texts = [cell if type(cell) is str else None for cell in item]
        return {"texts": texts, "others": _ENCODER.encode(others)}

    @staticmethod
    def from_record(record: dict[str, Any]) -> Row:
        cells = record["texts"]
        for at, stored in json.loads(record["others"]) if record["others"] else ():
            cells[at] = _from_json(stored)
        return tuple(cells)


_ENCODER = json.JSONEncoder(
    ensure_ascii=False,
    default=lambda x: x.total_seconds() if isinstance(x, datetime.timedelta) else str(x),
)
# The types that a spreadsheet has and JSON lacks. Any other, such as Decimal, returns as text.
_DECODERS: dict[str, Callable[[Any], object]] = {
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "timedelta": lambda seconds: datetime.timedelta(seconds=seconds),
}


def _to_json(cell: Cell) -> object:
    if isinstance(cell, Typed):
        return {"text": cell, "type": type(cell.value).__name__, "value": cell.value}
    return cell if isinstance(cell, str) else list(map(_to_json, cell))


def _from_json(stored: Any) -> Any:
    if isinstance(stored, dict):
        decode = _DECODERS.get(stored["type"])
        return Typed(stored["text"], decode(stored["value"]) if decode else stored["value"])
    return stored if isinstance(stored, str) else tuple(map(_from_json, stored))
