"""The rows of a delimited file. Each is read whole or named in an error, never swallowed."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from syngraph.corpus.formats.layout import Layout
from syngraph.corpus.table import Row
from syngraph.corpus.text_file import TextFile
from syngraph.disk.spool import Spool
from syngraph.errors import InputError
from syngraph.limits import LABELS

log = logging.getLogger(__name__)

RowsByLine = Sequence[tuple[int, tuple[str, ...]]]

_ESCAPE = re.compile(r"\\.", re.DOTALL)
_LINE_BREAK = re.compile(r"[\r\n]")


def read_rows(file: TextFile, layout: Layout) -> Sequence[Row]:
    """Try each way of quoting, and report the usual one's error if none reads every row."""
    try:
        rows: RowsByLine = Spool(
            _rows(file.name, file.lines(), layout, skipinitialspace=layout.spaced)
        )
    except InputError:
        if not (rows := _with_backslashes(file, layout) or _without_quoting(file, layout)):
            raise
    else:
        # Most TSV files know no quoting, and there one stray quote would run on to the next.
        if layout.delimiter == "\t" and len(plain := _without_quoting(file, layout)) > len(rows):
            log.warning("%s: each line reads as a row, so its quotes were kept as text.", file.name)
            rows = plain
        _refuse_swallowed_rows(file.name, rows, layout.delimiter)
    return Spool(row for _, row in rows)


def _with_backslashes(file: TextFile, layout: Layout) -> RowsByLine:
    """Quotes escaped as databases write them. The backslashes of a path stay as they are."""

    def kept(escape: re.Match[str]) -> str:
        return escape[0] if escape[0][1] in f'"\\{layout.delimiter}' else "\\" + escape[0]

    lines = (_ESCAPE.sub(kept, line) for line in file.lines())
    return _regular_rows(file.name, lines, layout, escapechar="\\")


def _without_quoting(file: TextFile, layout: Layout) -> RowsByLine:
    if layout.delimiter == ",":  # Such a file is rare: a quote left open there is a mistake.
        return []
    return _regular_rows(file.name, file.lines(), layout, quoting=csv.QUOTE_NONE)


def _regular_rows(name: str, lines: Iterable[str], layout: Layout, **dialect: Any) -> RowsByLine:
    """The rows if every one has exactly the right number of cells, and otherwise none."""
    try:
        return Spool(_rows(name, lines, layout, exact=True, **dialect))
    except InputError:
        return []


def _rows(
    name: str, lines: Iterable[str], layout: Layout, *, exact: bool = False, **dialect: Any
) -> Iterator[tuple[int, tuple[str, ...]]]:
    width = layout.width
    for line, row in _records(name, lines, layout, dialect):
        if not any(row) or (len(row) == 1 and row[0].isspace()):
            continue
        if any(map(str.strip, row[width:])) or (exact and len(row) != width):
            raise InputError(
                f"{name}, line {line}: this row has {len(row)} cells, not {width}. "
                f"Put quotes around a text that has {layout.delimiter!r}."
            )
        yield line, (*row[:width], *[""] * (width - len(row)))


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
    """A stray quote can be closed by another, rows later, which makes one valid cell of them."""

    def with_delimiter() -> Iterator[tuple[int, int, str]]:
        return ((line, at, x) for line, row in rows for at, x in enumerate(row) if delimiter in x)

    columns, is_alone = None, len(list(islice(with_delimiter(), 2))) == 1
    for line, at, cell in with_delimiter():
        lines = [part.split(delimiter) for part in _LINE_BREAK.split(cell) if part]
        if len(lines) > 1 and _read_as_rows(lines, at, columns := columns or _values(rows)):
            # Two such lines can be chance, in a file that quotes its other cells properly.
            if len(lines) > 2 or is_alone:
                raise _open_quote(name, line)
            log.warning("%s, line %d: read as one cell, though it looks like two rows.", name, line)


def _values(rows: RowsByLine) -> list[set[str]]:
    """Those of each column, up to as many as a column of labels may have."""
    columns: list[set[str]] = [set() for _ in rows[0][1]]
    for _, row in rows:
        for column, cell in zip(columns, row, strict=True):
            if cell and len(column) <= LABELS:
                column.add(cell)
    return columns


def _read_as_rows(lines: list[list[str]], at: int, columns: list[set[str]]) -> bool:
    """Whether the lines of a cell in column ``at`` all end, or all start, as the other rows do."""
    after, before = range(at + 1, len(columns)), range(at)
    ends = any(
        all(len(line) > len(after) and line[c - len(columns)] in columns[c] for line in lines[:-1])
        for c in after
    )
    starts = any(
        all(len(x) > at and x[c] in columns[c] and x[at][:1] != " " for x in lines[1:])
        for c in before
    )
    return ends or starts


def _open_quote(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: a quote opens here and is not closed at the end of its cell. "
        'Close it, and write a quote inside a text as "".'
    )
