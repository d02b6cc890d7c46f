"""CSV, TSV and their relatives. A row is read whole or named in an error, never swallowed."""

import csv
import logging
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from syngraph.corpus.column_names import name_key
from syngraph.corpus.formats.layout import Layout, find_layout, usual_names
from syngraph.corpus.table import Cell, Table
from syngraph.corpus.text_file import TextFile
from syngraph.errors import InputError
from syngraph.wording import counted

log = logging.getLogger(__name__)

Rows = list[tuple[Cell, ...]]

_SAMPLE_LINES = 2_000
_TABLE_SUFFIXES = (".csv", ".tsv")
_FORMATS = {",": "CSV", "\t": "TSV"}
_QUOTED: dict[str, Any] = {"strict": True}
_SPACED: dict[str, Any] = {"strict": True, "skipinitialspace": True}
_BACKSLASHED: dict[str, Any] = {"strict": True, "escapechar": "\\"}
_UNQUOTED: dict[str, Any] = {"quoting": csv.QUOTE_NONE}


def read_delimited(
    file: TextFile, *, expected_columns: Collection[str], labelled: bool
) -> Table | None:
    """The file's table, or ``None`` if it is only lines of text."""
    csv.field_size_limit(2**31 - 1)  # The default refuses a cell over 131,072 characters.
    sample = list(islice(file.lines(), _SAMPLE_LINES))
    layout = find_layout(sample, expected_columns)
    if not (layout and layout.named) and (column := _one_column(file, sample, expected_columns)):
        return column
    if layout is None or not (labelled or _is_surely_a_table(layout, file.suffix)):
        return None

    rows = _read_rows(file, layout)
    if layout.header is None:
        columns = tuple(str(number) for number in range(1, layout.width + 1))
    else:
        header = rows[0]
        columns = tuple(str(name).strip() for name in header)
        rows = [row for row in rows if row != header]  # Joined files repeat their header.
        if any(line.strip(f"{layout.delimiter} \r\n") for line in sample[: layout.header]):
            log.info("%s: skipped %s above the header.", file.name, counted(layout.header, "line"))
    name = _FORMATS.get(layout.delimiter, f"CSV with {layout.delimiter!r}")
    return Table(file.name, name, columns, rows)


def _is_surely_a_table(layout: Layout, suffix: str) -> bool:
    """Lines of prose have commas too."""
    if suffix in _TABLE_SUFFIXES:
        return layout.header is not None or layout.regularity == 1
    return layout.named or (layout.delimiter == "\t" and layout.regularity == 1)


def _one_column(file: TextFile, sample: list[str], expected: Collection[str]) -> Table | None:
    """A column under a known name, or a CSV file with one cell in each row."""
    first = next((index for index, line in enumerate(sample) if line.strip()), 0)
    name = sample[first].strip().strip('"')
    named = file.suffix != ".txt" and name_key(name) in usual_names(expected)
    if not named and file.suffix not in _TABLE_SUFFIXES:
        return None
    skip = first + 1 if named else first
    try:
        records = [row for row in csv.reader(islice(file.lines(), skip, None), strict=True) if row]
    except csv.Error:
        records = None
    if records is None or any(len(row) > 1 for row in records):
        if not named:
            return None
        # With one column there is nothing to separate, so commas and quotes are the text's own.
        lines = (line.rstrip("\r\n") for line in islice(file.lines(), skip, None))
        records = [[line] for line in lines if line]
    elif not named and all(set(row[0]) & set("\t;|") for row in records[-5:]):
        return None
    return Table(file.name, "CSV", (name if named else "text",), [tuple(row) for row in records])


def _read_rows(file: TextFile, layout: Layout) -> Rows:
    """Try each way of quoting, and report the usual one's error if none reads every row."""
    usual = _SPACED if _has_spaced_quotes(file, layout) else _QUOTED
    try:
        rows = list(_rows(file, layout, usual))
    except InputError:
        # With commas, a file that never quotes is rare, and a quote left open is a mistake.
        for dialect in (_BACKSLASHED,) if layout.delimiter == "," else (_BACKSLASHED, _UNQUOTED):
            if mended := _regular_rows(file, layout, dialect):
                return mended
        raise
    # Most TSV files know no quoting, and there one stray quote would run on to the next.
    if layout.delimiter == "\t":
        unquoted = _regular_rows(file, layout, _UNQUOTED)
        return unquoted if len(unquoted) > len(rows) else rows
    return rows


def _has_spaced_quotes(file: TextFile, layout: Layout) -> bool:
    """Whether the file is typed as ``label, "text"``, judged by its first row."""
    first = next(filter(str.strip, islice(file.lines(), layout.header or 0, None)))
    return first.count(f"{layout.delimiter} ") >= layout.width - 1 and layout.header is not None


def _regular_rows(file: TextFile, layout: Layout, dialect: dict[str, Any]) -> Rows:
    """The rows if every one has exactly the right number of cells, and otherwise none."""
    try:
        return list(_rows(file, layout, dialect, exact=True))
    except InputError:
        return []


def _rows(
    file: TextFile, layout: Layout, dialect: dict[str, Any], *, exact: bool = False
) -> Iterator[tuple[Cell, ...]]:
    skip = layout.header or 0
    reader = csv.reader(islice(file.lines(), skip, None), delimiter=layout.delimiter, **dialect)
    line = skip + 1
    try:
        for row in reader:
            empty = not any(row) or (len(row) == 1 and row[0].isspace())
            if not empty and not (line == 1 and row[0].lower().startswith("sep=")):
                if any(map(str.strip, row[layout.width :])) or (exact and len(row) != layout.width):
                    raise InputError(
                        f"{file.name}, line {line}: this row has {len(row)} cells, not "
                        f"{layout.width}. Put quotes around a text that has {layout.delimiter!r}."
                    )
                yield (*row[: layout.width], *[""] * (layout.width - len(row)))
            line = skip + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{file.name}, line {line}: a quote opens here and is not closed at the end of a "
            'cell. Close it, and write a quote inside a text as "".'
        ) from None
