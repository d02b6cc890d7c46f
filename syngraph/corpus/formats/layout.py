"""The delimiter and the header of a CSV-like file, worked out from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from syngraph.corpus.column_names import LABEL_NAMES, TEXT_NAMES, name_key

# The rarer a character is in prose, the earlier it comes: the first wins a tie.
_DELIMITERS = "\t;,|"
_TITLE_ROWS = 20
_NAME = re.compile(r"([^\W\d][\w\-/#():]*( [\w\-/#():]+){0,3})?")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


@dataclass(frozen=True)
class Layout:
    """How a table is laid out.

    Attributes:
        start: The line of the header, or else of the first row, counted from 0.
        titles: How many rows stand above the header.
        named: Whether the header has a name that was expected.
        spaced: Whether a space follows each delimiter, as in prose or a file typed by hand.
        regularity: The share of rows that have ``width`` cells.
    """

    delimiter: str
    width: int
    start: int
    has_header: bool
    titles: int
    named: bool
    spaced: bool
    regularity: float


def find_layout(lines: list[str], expected_columns: Collection[str]) -> Layout | None:
    """The likeliest layout with several columns, or ``None`` if no delimiter gives one."""
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0].rstrip("\r\n"), re.IGNORECASE)
    names = usual_names(expected_columns)
    delimiters = declared[1] if declared else _DELIMITERS
    layouts = [_layout(lines, d, names, skip=1 if declared else 0) for d in delimiters]
    return max(
        filter(None, layouts), key=lambda layout: (layout.named, layout.regularity), default=None
    )


def usual_names(expected_columns: Collection[str]) -> frozenset[str]:
    # Numbers name columns only in files that have no header.
    expected = {name_key(name) for name in expected_columns if name and not name.isdigit()}
    return TEXT_NAMES | LABEL_NAMES | expected


def looks_like_a_name(cell: str) -> bool:
    return _NAME.fullmatch(cell) is not None


def _layout(lines: list[str], delimiter: str, names: frozenset[str], *, skip: int) -> Layout | None:
    rows = _rows_by_line(lines, delimiter, skip)
    if not rows:
        return None
    cells = list(rows.values())
    [(width, _)] = Counter(map(len, cells)).most_common(1)
    header = _header_position(cells, width, names)
    titles = header or 0
    table, start = cells[titles:], list(rows)[titles]
    width = width if header is None else len(table[0])
    if width == 1:
        return None
    return Layout(
        delimiter,
        width,
        start,
        has_header=header is not None,
        titles=titles,
        named=header is not None and _known(table[0], names) > 0,
        spaced=delimiter != "\t" and lines[start].count(f"{delimiter} ") >= width - 1,
        regularity=sum(len(row) == width for row in table) / len(table),
    )


def _header_position(rows: list[list[str]], width: int, names: frozenset[str]) -> int | None:
    top = list(enumerate(rows[:_TITLE_ROWS]))
    for position, row in top:
        if _known(row, names) >= 2:
            return position
    for position, row in top:
        under_titles = all(_filled(title) < max(2, _filled(row)) for title in rows[:position])
        if under_titles and len(row) >= width and _is_header(row, rows[position + 1 :], names):
            return position
    return None


def _rows_by_line(lines: list[str], delimiter: str, skip: int) -> dict[int, list[str]]:
    reader = csv.reader(lines[skip:], delimiter=delimiter, skipinitialspace=True)
    rows, line = {}, skip
    for row in reader:
        if _filled(row):
            rows[line] = [cell.strip() for cell in row]
        line = skip + reader.line_num
    return rows


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _known(row: list[str], names: frozenset[str]) -> int:
    return len({name_key(cell) for cell in row} & names)


def _is_header(row: list[str], below: list[list[str]], names: frozenset[str]) -> bool:
    """Whether ``row``, with at most one usual name in it, stands apart from the rows below."""
    known = _known(row, names)
    if len(row) < 2 or (_filled(row) < 2 and not (known and not row[0])):
        return False
    others = [other for other in below if len(other) == len(row) and other != row]
    columns = [[other[index] for other in others if other[index]] for index in range(len(row))]
    if any(cell in column for cell, column in zip(row, columns, strict=True)):
        return False  # A label that turns up again.
    if known:
        # Beside a label that happens to be a usual name, such as "question", stands a text.
        return 2 * len(others) >= len(below) and not _is_text_and_label(row, columns, names)
    return all(map(looks_like_a_name, row)) and any(map(_is_coded, columns))


def _is_text_and_label(row: list[str], columns: list[list[str]], names: frozenset[str]) -> bool:
    return any(
        name_key(cell) in names & TEXT_NAMES and _is_coded(column) and " " not in "".join(column)
        for cell, column in zip(row, columns, strict=True)
    ) and any(cell.count(" ") > 1 for cell in row)


def _is_coded(column: list[str]) -> bool:
    """Whether a column holds numbers or a few repeated values, so that a name stands out."""
    return bool(column) and (
        all(map(_NUMBER.fullmatch, column)) or len(set(column)) <= 0.7 * len(column)
    )
