"""The rows of a delimited file. Each is read whole or named in an error, never swallowed."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from syngraph.corpus.formats.layout import Layout
from syngraph.corpus.table import Row
from syngraph.corpus.text_file import TextFile
from syngraph.errors import InputError

RowsByLine = dict[int, tuple[str, ...]]

_ESCAPE = re.compile(r"\\.", re.DOTALL)


def read_rows(file: TextFile, layout: Layout) -> list[Row]:
    """Try each way of quoting, and report the usual one's error if none reads every row."""
    try:
        rows = _rows(file.name, file.lines(), layout, skipinitialspace=layout.spaced)
    except InputError:
        if not (rows := _with_backslashes(file, layout) or _without_quoting(file, layout)):
            raise
    else:
        # Most TSV files know no quoting, and there one stray quote would run on to the next.
        if layout.delimiter == "\t":
            rows = max(rows, _without_quoting(file, layout), key=len)
        _refuse_swallowed_rows(file.name, rows, layout.delimiter)
    return list(rows.values())


def _with_backslashes(file: TextFile, layout: Layout) -> RowsByLine:
    """Quotes escaped as databases write them. The backslashes of a path stay as they are."""

    def kept(escape: re.Match[str]) -> str:
        return escape[0] if escape[0][1] in f'"\\{layout.delimiter}' else "\\" + escape[0]

    lines = (_ESCAPE.sub(kept, line) for line in file.lines())
    return _regular_rows(file.name, lines, layout, escapechar="\\")


def _without_quoting(file: TextFile, layout: Layout) -> RowsByLine:
    if layout.delimiter == ",":  # Such a file is rare: a quote left open there is a mistake.
        return {}
    return _regular_rows(file.name, file.lines(), layout, quoting=csv.QUOTE_NONE)


def _regular_rows(name: str, lines: Iterable[str], layout: Layout, **dialect: Any) -> RowsByLine:
    """The rows if every one has exactly the right number of cells, and otherwise none."""
    try:
        return _rows(name, lines, layout, exact=True, **dialect)
    except InputError:
        return {}


def _rows(
    name: str, lines: Iterable[str], layout: Layout, *, exact: bool = False, **dialect: Any
) -> RowsByLine:
    rows, width = {}, layout.width
    for line, row in _records(name, lines, layout, dialect):
        if not any(row) or (len(row) == 1 and row[0].isspace()):
            continue
        if any(map(str.strip, row[width:])) or (exact and len(row) != width):
            raise InputError(
                f"{name}, line {line}: this row has {len(row)} cells, not {width}. "
                f"Put quotes around a text that has {layout.delimiter!r}."
            )
        rows[line] = (*row[:width], *[""] * (width - len(row)))
    return rows


def _records(
    name: str, lines: Iterable[str], layout: Layout, dialect: dict[str, Any]
) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line that it starts on."""
    lines = islice(lines, layout.start, None)
    reader = csv.reader(lines, delimiter=layout.delimiter, strict=True, **dialect)
    line = layout.start + 1
    try:
        for row in reader:
            yield line, row
            line = layout.start + reader.line_num + 1
    except csv.Error:
        raise _open_quote(name, line) from None


def _refuse_swallowed_rows(name: str, rows: RowsByLine, delimiter: str) -> None:
    """A stray quote can be closed by another, rows later, which makes one valid cell of them.

    The lines of such a cell all end, or all start, as the other rows do.
    """
    firsts, lasts = ({row[edge] for row in rows.values()} - {""} for edge in (0, -1))
    for line, row in rows.items():
        for cell in row:
            if "\n" in cell and delimiter in cell:
                parts = [part.split(delimiter) for part in cell.splitlines() if part]
                ends = all(len(part) > 1 and part[-1] in lasts for part in parts[:-1])
                starts = all(
                    len(part) >= len(row) and part[0] in firsts and not part[1].startswith(" ")
                    for part in parts[1:]
                )
                if len(parts) > 1 and (ends or starts):
                    raise _open_quote(name, line)


def _open_quote(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: a quote opens here and is not closed at the end of its cell. "
        'Close it, and write a quote inside a text as "".'
    )
