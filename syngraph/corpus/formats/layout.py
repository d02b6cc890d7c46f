"""The delimiter and the header of a CSV-like file, worked out from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from syngraph.corpus.formats.headers import filled, header_position, known, usual_names

# The rarer a character is in prose, the earlier it comes: the first wins a tie.
_DELIMITERS = "\t;,|"


@dataclass(frozen=True)
class Layout:
    """How a table is laid out.

    Attributes:
        start: The line of the header, or else of the first row, counted from 0.
        titles: How many rows stand above the header.
        named: How many of the header's names were expected.
        spaced: Whether a space follows each delimiter, as in prose or a file typed by hand.
        row_names: Whether the rows start with a number that has no heading, as R writes them.
        regularity: The share of rows that have ``width`` cells.
    """

    delimiter: str
    width: int
    start: int
    has_header: bool
    titles: int
    named: int
    spaced: bool
    row_names: bool
    regularity: float


def find_layout(lines: list[str], expected_columns: Collection[str]) -> Layout | None:
    """The likeliest layout with several columns, or ``None`` if no delimiter gives one."""
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0].rstrip("\r\n"), re.IGNORECASE)
    names = usual_names(expected_columns)
    delimiters = declared[1] if declared else _DELIMITERS
    layouts = [_layout(lines, d, names, skip=1 if declared else 0) for d in delimiters]
    return max(filter(None, layouts), key=_likelihood, default=None)


def _likelihood(layout: Layout) -> tuple[int, int, float]:
    """Of two plain headers the higher wins, since a text further down may quote one."""
    is_plain = layout.named > 1
    return min(layout.named, 2), -layout.start * is_plain, layout.regularity


def _layout(lines: list[str], delimiter: str, names: frozenset[str], *, skip: int) -> Layout | None:
    rows = _rows_by_line(lines, delimiter, skip)
    if not rows:
        return None
    cells = list(rows.values())
    [(width, _)] = Counter(map(len, cells)).most_common(1)
    header = header_position(cells, width, names)
    titles = header or 0
    table, start = cells[titles:], list(rows)[titles]
    row_names = header is not None and len(table[0]) == width - 1 and _is_numbered(table[1:], width)
    width = width if header is None or row_names else len(table[0])
    if width == 1:
        return None
    return Layout(
        delimiter,
        width,
        start,
        has_header=header is not None,
        titles=titles,
        named=0 if header is None else known(table[0], names),
        spaced=delimiter != "\t" and lines[start].count(f"{delimiter} ") >= width - 1,
        row_names=row_names,
        regularity=sum(len(row) == width for row in table) / len(table),
    )


def _is_numbered(rows: list[list[str]], width: int) -> bool:
    return len({row[0] for row in rows if row[0].isdigit() and len(row) == width}) == len(rows)


def _rows_by_line(lines: list[str], delimiter: str, skip: int) -> dict[int, list[str]]:
    reader = csv.reader(lines[skip:], delimiter=delimiter, skipinitialspace=True)
    rows, line = {}, skip
    for row in reader:
        if filled(row):
            rows[line] = [cell.strip() for cell in row]
        line = skip + reader.line_num
    return rows
