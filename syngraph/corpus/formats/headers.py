"""Which row of a grid is its header, if any is."""

import logging
import re
from collections.abc import Collection, Sequence
from itertools import islice

from syngraph.corpus.column_names import LABEL_NAMES, TEXT_NAMES, name_key
from syngraph.corpus.table import Row, Table, cell_text
from syngraph.wording import counted, listed

log = logging.getLogger(__name__)

SAMPLE_ROWS = 2_000
_TITLE_ROWS = 20
_NAME = re.compile(r"([^\W\d][\w\-/#():]*( [\w\-/#():]+){0,3})?")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def usual_names(expected_columns: Collection[str]) -> frozenset[str]:
    # Numbers name columns only in files that have no header.
    expected = {name_key(name) for name in expected_columns if name and not name.isdigit()}
    return TEXT_NAMES | LABEL_NAMES | expected


def looks_like_a_name(cell: str) -> bool:
    return _NAME.fullmatch(cell) is not None


def header_position(rows: list[list[str]], width: int, names: frozenset[str]) -> int | None:
    top = list(enumerate(rows[:_TITLE_ROWS]))
    for position, row in top:
        if known(row, names) >= 2:
            return position
    for position, row in top:
        under_titles = all(filled(title) < max(2, filled(row)) for title in rows[:position])
        if under_titles and len(row) >= width and _is_header(row, rows[position + 1 :], names):
            return position
    return None


def grid_table(name: str, form: str, grid: Sequence[Row], expected: Collection[str]) -> Table:
    """From rows of one width, such as a sheet's, which may have titles, gaps and no header."""
    rows = [row for row in grid if any(row)]
    used = [at for at, column in enumerate(zip(*rows, strict=True)) if any(column)]
    rows = [tuple(row[at] for at in used) for row in rows]
    sample, names = _sample_of(rows), usual_names(expected)
    if len(used) == 1:
        header = next((at for at, row in enumerate(sample[:2]) if known(row, names)), None)
    else:
        header = header_position(sample, len(used), names)
    if header is None:
        return headless_table(name, form, rows)
    # A title may reach further than the table, and its cells are no columns.
    used = [at for at, column in enumerate(zip(*rows[header:], strict=True)) if any(column)]
    rows = [tuple(row[at] for at in used) for row in rows[header:]]
    return headed_table(name, form, rows, titles=header, named=known(sample[header], names) > 0)


def has_usual_header(grid: Sequence[Row], expected: Collection[str]) -> bool:
    """Whether a row near the top names a column of texts, or one that was asked for."""
    names = usual_names(expected) - LABEL_NAMES | set(map(name_key, expected))
    top = islice(filter(any, grid), _TITLE_ROWS)
    return any(known(row, names) for row in _sample_of(list(top)))


def _sample_of(rows: Sequence[Row]) -> list[list[str]]:
    return [[cell_text(cell).strip() for cell in row] for row in rows[:SAMPLE_ROWS]]


def headless_table(name: str, form: str, rows: list[Row]) -> Table:
    width = len(rows[0]) if rows else 1
    columns = ("text",) if width == 1 else tuple(map(str, range(1, width + 1)))
    return Table(name, form, columns, rows)


def headed_table(name: str, form: str, rows: list[Row], *, titles: int, named: bool) -> Table:
    """The first row is the header. ``named`` is whether it has a name that was expected."""
    header = rows[0]
    columns = tuple(cell_text(cell).strip() for cell in header)
    if titles:
        log.info("%s: skipped %s above the header.", name, counted(titles, "row"))
    if not named:
        log.warning(
            "%s: took %s for the header. If that is a row of data, add a header above it.",
            name,
            listed(columns),
        )
    # Files that were joined repeat their header, and its byte order mark.
    marked = ("\ufeff" + cell_text(header[0]), *header[1:])
    repeats = (header, marked) if len(header) > 1 else ()
    return Table(name, form, columns, [row for row in rows[1:] if row not in repeats])


def filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def known(row: list[str], names: frozenset[str]) -> int:
    return len({name_key(cell) for cell in row} & names)


def _is_header(row: list[str], below: list[list[str]], names: frozenset[str]) -> bool:
    """Whether ``row``, with at most one usual name in it, stands apart from the rows below."""
    usual = known(row, names)
    if len(row) < 2 or (filled(row) < 2 and not (usual and not row[0])):
        return False
    others = [other for other in below if len(other) == len(row) and other != row]
    columns = [[other[index] for other in others if other[index]] for index in range(len(row))]
    if any(cell in column for cell, column in zip(row, columns, strict=True)):
        return False  # A label that turns up again.
    if usual:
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
