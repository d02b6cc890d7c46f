"""The table that every format is read into, and its cells."""

import datetime
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from syngraph.data.example import encodable
from syngraph.tree import Tree

SAMPLE_ROWS = 2_000
"""How many rows are used to guess a layout, a header or a column."""

Cell = str | tuple[str, ...]
"""Text as it was written, or a list of it. Only an empty cell is missing."""

Row = tuple[Cell, ...]


@dataclass(frozen=True)
class Table:
    """The rows of a file, each with one cell per column.

    Attributes:
        name: The file, as messages call it.
        format: Its format, as messages call it.
        columns: The header, or ``1``, ``2``, ... where the file has none.
        trees: A tree for each row, if the format includes trees.
        guessed_encoding: The encoding, if it had to be guessed.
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
        """Whether it has all those columns, in any letter case and with spaces for underscores."""
        return set(map(_key, names)) <= set(map(_key, self.columns))

    def select(self, *names: str) -> Iterator[Row]:
        """Each row's cells in those columns. One that the table lacks is empty."""
        numbered = list(enumerate(self.columns))
        known = {_key(name): at for at, name in numbered} | {name: at for at, name in numbered}
        places = [known.get(name, known.get(_key(name))) for name in names]
        return (tuple("" if at is None else row[at] for at in places) for row in self.rows)


def _key(column: str) -> str:
    return column.lower().replace(" ", "_")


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
