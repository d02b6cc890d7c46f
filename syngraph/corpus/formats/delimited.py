"""CSV, TSV and their relatives, told apart from lines of prose that happen to have commas."""

import csv
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, dropwhile, islice

from syngraph.corpus.column_names import name_key
from syngraph.corpus.formats.grids import column_table, headed_table, headless_table
from syngraph.corpus.formats.headers import usual_names
from syngraph.corpus.formats.layout import Layout, find_layout
from syngraph.corpus.formats.quoting import read_rows
from syngraph.corpus.table import SAMPLE_ROWS, Row, Table
from syngraph.corpus.text_file import TextFile
from syngraph.disk.spool import Spool
from syngraph.limits import check_expansion

_TABLE_SUFFIXES = (".csv", ".tsv")
_FORMATS = {",": "CSV", "\t": "TSV"}


def read_delimited(
    file: TextFile, *, expected_columns: Collection[str], labelled: bool
) -> Table | None:
    """The file's table, or ``None`` if it is only lines of text."""
    csv.field_size_limit(2**31 - 1)  # The default refuses a cell over 131,072 characters.
    sample = list(islice(file.lines(), SAMPLE_ROWS))
    layout = find_layout(sample, expected_columns)
    first = next(filter(str.strip, file.lines())).strip().strip('"')
    if not (layout and layout.named) and _names_a_column(first, file.suffix, expected_columns):
        return Table(file.name, "CSV", (first,), Spool(islice(_one_column(file), 1, None)))
    if layout and (labelled or _is_surely_a_table(layout, file.suffix)):
        return _table(file, layout)
    if file.suffix not in _TABLE_SUFFIXES:
        return None
    return column_table(file.name, "CSV", _one_column(file), expected_columns)


def _names_a_column(line: str, suffix: str, expected: Collection[str]) -> bool:
    """Outside a table, a first line such as "Question" is likelier to be a text."""
    if suffix in _TABLE_SUFFIXES:
        return name_key(line) in usual_names(expected)
    return suffix != ".txt" and name_key(line) in map(name_key, ("text", *expected))


def _is_surely_a_table(layout: Layout, suffix: str) -> bool:
    regular = layout.regularity == 1
    if suffix in _TABLE_SUFFIXES:
        return layout.named > 0 or (not layout.spaced and (regular or layout.has_header))
    plain = not layout.titles and not layout.spaced
    return plain and (layout.named > 0 or (regular and layout.delimiter == "\t"))


def _table(file: TextFile, layout: Layout) -> Table:
    lines = sum(max(map(block.count, "\r\n")) for block in file.blocks())
    check_expansion(file.name, file.stored, cells=lines * layout.width)
    rows = read_rows(file, layout)
    name = _FORMATS.get(layout.delimiter, f"CSV with {layout.delimiter!r}")
    if layout.row_names:
        rows = Spool(chain([("", *rows[0][:-1])], islice(rows, 1, None)))
    if not layout.has_header:
        return headless_table(file.name, name, rows)
    return headed_table(file.name, name, rows, titles=layout.titles, named=layout.named > 0)


def _one_column(file: TextFile) -> Sequence[Row]:
    """With nothing to separate, a comma is the text's own, and so is a quote left open."""

    def rows(texts: Iterable[str]) -> Sequence[Row]:
        return Spool((text,) for text in dropwhile(str.isspace, texts))

    try:
        return rows(",".join(row) for row in csv.reader(file.lines(), strict=True) if row)
    except csv.Error:
        return rows(filter(None, (line.rstrip("\r\n") for line in file.lines())))
