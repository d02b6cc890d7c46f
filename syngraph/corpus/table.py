"""What every file format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from syngraph.tree import Tree

SAMPLE_ROWS = 2_000
"""How many rows a layout, a header or a column is judged by."""

Cell = str | tuple[str, ...]
"""Text as it was written, or a list of it. Only an empty cell is missing."""

Row = tuple[Cell, ...]


class Typed(str):
    """A number, truth value, date or object as text, which remembers what it was."""

    value: object

    def __new__(cls, text: str, value: object = None) -> Self:
        cell = super().__new__(cls, text)
        cell.value = value
        return cell


@dataclass(frozen=True)
class Table:
    """The rows of a file, each with one cell a column.

    Attributes:
        name: The file, as messages call it.
        format: Its format, likewise.
        columns: The header, or ``1``, ``2``, ... where the file has none.
        trees: A tree for each row, where the format brings them.
    """

    name: str
    format: str
    columns: tuple[str, ...]
    rows: Sequence[Row]
    trees: list[Tree] | None = None


def cell_text(cell: Cell, separator: str = " ") -> str:
    return cell if isinstance(cell, str) else separator.join(cell)
