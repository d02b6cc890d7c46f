"""CSV, TSV and their relatives, told apart from lines of prose that happen to have commas.

A sample gives the layout. Passes over the whole file then choose the quoting and check for stray
quotes, and the last pass writes the rows.
"""

import csv
import logging
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, islice
from typing import Any, Literal

from syngraph.data.options import Hints
from syngraph.data.table import SAMPLE_ROWS, Row, Table
from syngraph.errors import InputError
from syngraph.io.formats import grids
from syngraph.io.formats.headers import (
    count_filled,
    count_known,
    find_header,
    known_names,
    name_key,
)
from syngraph.io.formats.rows import Rows
from syngraph.io.formats.text_file import TextFile
from syngraph.utils.limits import COLUMNS, LABELS, check_expansion

log = logging.getLogger(__name__)

_TABLE_SUFFIXES = (".csv", ".tsv")
_FORMAT_NAMES = {",": "CSV", "\t": "TSV"}
DELIMITERS = "\t;,|"  # The first wins a tie, so those that are rare in prose come early.
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_LINE_BREAK = re.compile(r"[\r\n]")


@dataclass(frozen=True)
class _Layout:
    """How a table is written.

    Attributes:
        start: The line of the header, or else of the first row, counted from 0.
        titles: How many rows are above the header, or ``None`` if there is no header.
        known: How many of the header's names are known ones.
        spaced: Whether a space follows each delimiter, as in prose or a file typed by hand.
        padded: Whether all columns but the first are empty, as a spreadsheet leaves them.
        row_names: Whether the rows start with a number that has no heading, as R writes them.
        regularity: The share of rows that have ``width`` cells.
        quoting: Whether a quote inside a cell is doubled, has a backslash, or is just text.
    """

    delimiter: str
    quote: str
    width: int
    start: int
    titles: int | None
    known: int
    spaced: bool
    padded: bool
    row_names: bool
    regularity: float
    quoting: Literal["doubled", "backslash", "none"] = "doubled"


def read_csv(file: TextFile, hints: Hints) -> Table | None:
    """The file's table, or ``None`` if it is only lines of text."""
    csv.field_size_limit(2**31 - 1)  # The default refuses a cell over 131,072 characters.
    expected, lines = hints.expected_columns, list(islice(file.lines(), SAMPLE_ROWS))
    layout, quote = _sniff_with_quote(file.name, lines, hints)
    padding = layout.delimiter if layout and layout.padded else ""
    first = next(filter(str.strip, lines), "").strip().strip(f"{quote}{padding}")
    layout = None if padding else layout
    column = _single_column(file, padding or ",", quote, padded=bool(padding))
    if not (layout and layout.known) and _is_column_name(first, file.suffix, expected):
        rows = islice(grids.with_gaps(column), 1, None)
        return Table(file.name, "CSV", (first,), Rows.spill(rows))
    is_asked_for = hints.labelled or hints.options.quote is not None
    if layout and (is_asked_for or _is_clearly_a_table(layout, file.suffix)):
        return _read_table(file, layout, expected)
    if file.suffix not in _TABLE_SUFFIXES:
        return None
    return grids.single_column_table(file.name, "CSV", column, expected)


def _is_column_name(line: str, suffix: str, expected: Collection[str]) -> bool:
    """Outside a table, a first line such as "Question" is likelier to be a text."""
    if suffix in _TABLE_SUFFIXES:
        return name_key(line) in known_names(expected)
    return suffix != ".txt" and name_key(line) in map(name_key, ("text", *expected))


def _is_clearly_a_table(layout: _Layout, suffix: str) -> bool:
    regular = layout.regularity == 1
    if suffix in _TABLE_SUFFIXES:
        return layout.known > 0 or (not layout.spaced and (regular or layout.titles is not None))
    plain = not layout.titles and not layout.spaced
    return plain and (layout.known > 0 or (regular and layout.delimiter == "\t"))


def _single_column(file: TextFile, delimiter: str, quote: str, *, padded: bool) -> Iterator[Row]:
    """With nothing to separate, a comma belongs to the text, and so does a quote left open."""

    def rows(mark: str, *, strict: bool = False) -> Any:
        lines = dropwhile(SEPARATOR_LINE.fullmatch, file.lines())
        return _reader(lines, delimiter, mark, strict=strict)

    try:
        deque(rows(quote, strict=True), maxlen=0)
    except csv.Error:
        quote = ""
    for row in rows(quote):
        cells = list(filter(str.strip, row)) if padded else row
        yield (delimiter.join(cells),) if cells else ()


def _reader(lines: Iterable[str], delimiter: str, quote: str, **dialect: Any) -> Any:
    dialect |= {"quotechar": quote} if quote else {"quoting": csv.QUOTE_NONE}
    return csv.reader(lines, delimiter=delimiter, **dialect)


def _sniff_with_quote(name: str, lines: list[str], hints: Hints) -> tuple[_Layout | None, str]:
    """A non-standard quote is used only on request, or if it makes the table regular."""
    names, given = known_names(hints.expected_columns), hints.options.quote
    if given is not None:
        if len(given) > 1 or given.isalnum() or given.isspace():
            raise InputError(f"--quote takes one mark, or '' for none, but got {given!r}.")
        return _sniff(lines, names, given), given
    standard, remembered = _sniff(lines, names, '"'), hints.remembered.quote
    if remembered and _has_quoted_cell(lines, remembered) and not _has_quoted_cell(lines, '"'):
        return _sniff(lines, names, remembered), remembered
    quote = "'" if remembered is None else remembered
    if not (standard and standard.regularity == 1) and _has_quoted_cell(lines, quote or '"'):
        other = _sniff(lines, names, quote)
        if other and other.regularity == 1:
            log.warning("%s was read with --quote %s, which makes it a table.", name, f'"{quote}"')
            return other, quote
    return standard, '"'


def _has_quoted_cell(lines: list[str], quote: str) -> bool:
    mark = re.escape(quote)
    cell = re.compile(rf"(?:^|[{DELIMITERS}] ?){mark}(?:[^{mark}]|{mark * 2}|\\{mark})*+{mark}")
    ends = (
        line[x.end() : x.end() + 1] for line in lines if quote in line for x in cell.finditer(line)
    )
    return any(end in f"{DELIMITERS}\r\n" for end in ends)


def _sniff(lines: list[str], names: frozenset[str], quote: str) -> _Layout | None:
    """The likeliest layout with several columns, or ``None`` if no delimiter gives one."""

    def likelihood(layout: _Layout) -> tuple[int, int, float]:
        # Of two unmistakable headers the higher wins, since a text further down may quote one.
        return min(layout.known, 2), -layout.start * (layout.known > 1), layout.regularity

    declared = SEPARATOR_LINE.fullmatch(lines[0])
    delimiters, skip = (declared[1], 1) if declared else (DELIMITERS, 0)
    layouts = (_layout_with(x, quote, lines, names, skip) for x in delimiters if x != quote)
    return max(filter(None, layouts), key=likelihood, default=None)


def _layout_with(
    delimiter: str, quote: str, lines: list[str], names: frozenset[str], skip: int
) -> _Layout | None:
    reader = _reader(lines[skip:], delimiter, quote, skipinitialspace=True)
    rows, starts, line = [], [], skip
    for row in reader:
        if len(row) > COLUMNS:
            return None
        if count_filled(row):
            rows.append([cell.strip() for cell in row])
            starts.append(line)
        line = skip + reader.line_num
    if not rows:
        return None
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    header = find_header(rows, width, names)
    table, start = rows[header or 0 :], starts[header or 0]
    numbers = {row[0] for row in table[1:] if row[0].isdigit() and len(row) == width}
    row_names = header is not None and len(table[0]) == width - 1 and len(numbers) == len(table) - 1
    width = width if header is None or row_names else len(table[0])
    if width == 1:
        return None
    unquoted = "".join(lines[start].split(quote)[::2]) if quote else lines[start]
    return _Layout(
        delimiter,
        quote,
        width,
        start,
        titles=header,
        known=0 if header is None else count_known(table[0], names),
        spaced=delimiter != "\t" and unquoted.count(f"{delimiter} ") >= width - 1,
        padded=not any(any(row[1:]) for row in rows),
        row_names=row_names,
        regularity=sum(len(row) == width for row in table) / len(table),
    )


def _read_table(file: TextFile, layout: _Layout, expected: Collection[str]) -> Table:
    lines = sum(1 for _ in file.lines()) - layout.start
    check_expansion(file.name, file.disk_size, cells=lines * layout.width)
    layout = _choose_quoting(file, layout, lines)
    rows: Iterator[Row] = (tuple(row) for _, row in _rows(file, layout))
    if layout.row_names:
        rows = chain([("", *next(rows)[:-1])], rows)
    kind = _FORMAT_NAMES.get(layout.delimiter, f"CSV with {layout.delimiter!r}")
    if layout.titles is None:
        return grids.table_without_header(file.name, kind, rows)
    return grids.table_with_header(file.name, kind, rows, expected, titles=layout.titles)


def _choose_quoting(file: TextFile, layout: _Layout, lines: int) -> _Layout:
    """Standard quoting, unless only another reads every row. If none does, its error is raised."""

    def count_rows(other: _Layout) -> int:
        if other.quoting == "none" and other.delimiter == ",":
            return 0  # Such a file is rare: a quote left open there is a mistake.
        try:
            return sum(1 for _ in _rows(file, other))
        except InputError:
            return 0

    escaped, unquoted = replace(layout, quoting="backslash"), replace(layout, quoting="none")
    try:
        count = sum(1 for _ in _rows(file, layout))
    except InputError:
        if other := next(filter(count_rows, (escaped, unquoted)), None):
            return other
        raise
    if count == lines:  # No quote ran past its line.
        return layout
    # Most TSV files do not use quoting, so a stray quote would join several rows.
    if layout.delimiter == "\t" and count_rows(unquoted) > count:
        log.warning("%s: each line reads as a row, so its quotes were kept as text.", file.name)
        return unquoted
    _refuse_swallowed_rows(file, layout)
    return layout


def _rows(file: TextFile, layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, and its first line. Only standard quoting may be ragged."""
    delimiter, width, quoting = layout.delimiter, layout.width, layout.quoting

    def keep_paths(escape: re.Match[str]) -> str:
        return escape[0] if escape[1] in f"{layout.quote}\\{delimiter}" else "\\" + escape[0]

    lines: Iterator[str] = islice(file.lines(), layout.start, None)
    if quoting == "backslash":
        lines = (re.sub(r"(?s)\\(.)", keep_paths, line) for line in lines)
    reader = _reader(
        lines,
        delimiter,
        "" if quoting == "none" else layout.quote,
        strict=True,
        skipinitialspace=layout.spaced and quoting == "doubled",
        escapechar="\\" if quoting == "backslash" else None,
    )
    line = layout.start + 1
    try:
        for row in reader:
            if any(row) and not (len(row) == 1 and row[0].isspace()):
                if len(row) != width and (quoting != "doubled" or count_filled(row[width:])):
                    raise InputError(
                        f"{file.name}, line {line}: this row has {len(row)} cells, not {width}. "
                        f"Put quotes around a text that has {delimiter!r}, or pass --quote."
                    )
                yield line, row if len(row) == width else (row + [""] * width)[:width]
            line = layout.start + reader.line_num + 1
    except csv.Error:
        raise file.unclosed_quote(line) from None


def _refuse_swallowed_rows(file: TextFile, layout: _Layout) -> None:
    """A stray quote can be closed by another, rows later, which joins those rows into one cell."""
    delimiter = layout.delimiter

    def cells_with_delimiter() -> Iterator[tuple[int, int, str]]:
        rows = _rows(file, layout)
        return ((line, at, x) for line, row in rows for at, x in enumerate(row) if delimiter in x)

    values = None
    for line, column, cell in cells_with_delimiter():
        if "\n" not in cell and "\r" not in cell:
            continue
        lines = [part.split(delimiter) for part in _LINE_BREAK.split(cell) if part]
        values = values or _distinct_values(file, layout)
        if len(lines) > 1 and _look_like_rows(lines, column, values):
            # Two such lines can be chance, in a file that quotes its other cells properly.
            if len(lines) > 2 or len(list(islice(cells_with_delimiter(), 2))) == 1:
                raise file.unclosed_quote(line)
            note = "%s, line %d: read as one cell, though it looks like two rows."
            log.warning(note, file.name, line)


def _distinct_values(file: TextFile, layout: _Layout) -> list[set[str]]:
    """The values of each column, up to as many as a column of labels may have."""
    columns: list[set[str]] = [set() for _ in range(layout.width)]
    for _, row in _rows(file, layout):
        for column, cell in zip(columns, row, strict=True):
            if cell and len(column) <= LABELS:
                column.add(cell)
    return columns


def _look_like_rows(lines: list[list[str]], at: int, values: list[set[str]]) -> bool:
    """Whether the lines of a cell in column ``at`` all end, or all start, as the other rows do."""
    after, before = range(at + 1, len(values)), range(at)
    ends = any(
        all(len(line) > len(after) and line[c - len(values)] in values[c] for line in lines[:-1])
        for c in after
    )
    starts = any(
        all(len(x) > at and x[c] in values[c] and x[at][:1] != " " for x in lines[1:])
        for c in before
    )
    return ends or starts
