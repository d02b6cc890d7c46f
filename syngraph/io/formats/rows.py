"""A table's rows in Arrow, so that they need not be in memory."""

import datetime
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import pyarrow as pa

from syngraph.data.example import encodable
from syngraph.data.table import SAMPLE_ROWS, Cell, Row, Table, Typed, as_cell
from syngraph.utils.arrow import ArrowSequence
from syngraph.utils.limits import check_expansion

Record = Mapping[str, object]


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
    """Stores the rows only when more than a sample is needed, so that column errors come early."""

    def __init__(self, rows: Callable[[], Iterable[Row]], count: int) -> None:
        self._rows, self._count = rows, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        return iter(self._stored)

    def __getitem__(self, at: Any) -> Any:
        return self._sample if at == slice(SAMPLE_ROWS) else self._stored[at]

    @cached_property
    def _sample(self) -> list[Row]:
        return list(islice(self._rows(), SAMPLE_ROWS))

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
