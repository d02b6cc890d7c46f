"""A token on each line with its tags, as in CoNLL-2003.

An empty line ends a sentence, and so does a new value in a column that a header calls "sentence".
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from syngraph.data.table import SAMPLE_ROWS, Table, cell_text
from syngraph.errors import InputError
from syngraph.io.formats.headers import TOKEN_NAMES, name_key
from syngraph.io.formats.rows import Record, record_table
from syngraph.io.formats.text_file import TextFile
from syngraph.utils.formatting import plural

TAG = re.compile(r"O|([BIESLUM])(?:[-_](\S.*))?")
# A token such as #a=b differs from a comment only by the tag after it.
_OTHER_LINE = re.compile(r"-DOCSTART-|#(?: |(?!.*\s(?:O|[BI]-\S+)\s*$))[\w.]+ ?=|# id |#\thttp")
_SEPARATORS = ("\t", None, ",", ";")
_LONGEST_LINE = 10_000


Line = list[str]


class _Layout(NamedTuple):
    header: Line
    width: int
    token: int
    tags: list[int]
    sentence: int | None


def read_tag_columns(file: TextFile, start: Sequence[str]) -> Table | None:
    def lines(texts: Iterable[str], separator: str | None) -> Iterator[Line]:
        return ([] if _OTHER_LINE.match(text) else _cells(text, separator) for text in texts)

    if not any(_find_layout(lines(start, separator)) for separator in _SEPARATORS):
        return None
    sample = list(islice(filter(str.strip, file.lines()), SAMPLE_ROWS))
    for separator in _SEPARATORS:
        if layout := _find_layout(lines(sample, separator), is_sure=True):
            break
    else:
        return None
    return _table(file.name, lambda: lines(file.lines(), separator), layout, file.disk_size)


def with_token_rows_joined(table: Table, disk_size: int) -> Table:
    """A workbook, JSON or Parquet may have such columns too. Any other table stays as it is."""

    def lines(source: Table) -> Iterator[Line]:
        yield list(source.columns)
        yield from ([cell_text(cell).strip() for cell in row] for row in source.rows)

    if _token_column(table.columns) is None:
        return table
    has_lists = any(tuple in map(type, row) for row in table.sample().rows)
    if has_lists or not (layout := _find_layout(lines(table.sample()), is_sure=True)):
        return table
    return _table(table.name, lambda: lines(table), layout, disk_size)


def _table(name: str, lines: Callable[[], Iterable[Line]], layout: _Layout, size: int) -> Table:
    names = [layout.header[at] if layout.header else str(at + 1) for at in layout.tags]

    def records() -> Iterator[Record]:
        for rows in filter(None, _sentences(name, lines(), layout)):
            tags = ([row[at] for row in rows] for at in layout.tags)
            yield {
                "tokens": [row[layout.token] for row in rows],
                **dict(zip(names, tags, strict=True)),
            }

    return record_table(name, "tag columns", records, disk_size=size)


def _cells(line: str, separator: str | None) -> Line:
    """A ``separator`` of ``None`` is any white space."""
    if separator is None:
        cells = re.findall(r"[^ \t\r\n]+", line)  # A token may hold a no-break space.
        return cells if len(cells) > 1 else line.split()
    line = line.rstrip("\r\n")
    is_quoted = separator != "\t" and len(line) < _LONGEST_LINE
    cells = (
        next(csv.reader([line], delimiter=separator), []) if is_quoted else line.split(separator)
    )
    return [cell.strip(" ") for cell in cells]


def _token_column(header: Sequence[str]) -> int | None:
    return next((at for at, x in enumerate(header) if name_key(x) in (*TOKEN_NAMES, "word")), None)


def _find_layout(lines: Iterable[Line], *, is_sure: bool = False) -> _Layout | None:
    """The first lines may all be outside spans. With ``is_sure``, there must be a span."""
    rows = list(filter(any, lines))
    token = _token_column(rows[0]) if rows else None
    header = rows.pop(0) if token is not None and not any(map(TAG.fullmatch, rows[0])) else []
    width = len(header or next(iter(rows), []))
    fitting = [row for row in rows if len(row) == width]
    if len(fitting) < max(2, 0.9 * len(rows)):
        return None
    columns = list(zip(*fitting, strict=True))
    tags = [at for at, cells in enumerate(columns) if _are_tags(cells, is_sure)]
    if not header:
        others = (at for at, cells in enumerate(columns) if not all(map(str.isdigit, cells)))
        token = next((at for at in others if at not in tags), None)
    if not tags or token is None or 10 * sum(" " in x for x in columns[token]) > len(fitting):
        return None
    sentence = next((at for at, key in enumerate(header) if name_key(key).startswith("sent")), None)
    return _Layout(header, width, token, tags, sentence)


def _are_tags(cells: Sequence[str], is_sure: bool) -> bool:
    """Single letters such as S, M and L may be labels, so they count only as B, I and O."""
    tags = set(cells)
    if tags == {"O"}:
        return not is_sure
    has_prefixes = all(map(TAG.fullmatch, tags)) and any(len(tag) > 2 for tag in tags)
    is_unprefixed = 2 * cells.count("O") > len(cells) and not any(" " in tag for tag in tags)
    return has_prefixes or is_unprefixed or {"B", "O"} <= tags <= set("BIOES")


def _sentences(name: str, lines: Iterable[Line], layout: _Layout) -> Iterator[list[Line]]:
    rows: list[Line] = []
    current = None
    for number, cells in enumerate(lines, start=1):
        if not any(cells) or cells == layout.header:
            yield rows
            rows = []
            continue
        if len(cells) != layout.width:
            raise InputError(
                f"{name}, line {number}: it has {plural(len(cells), 'column')}, and the other "
                f"tokens with tags have {layout.width}. Fix or delete the line."
            )
        if layout.sentence is not None and cells[layout.sentence] not in ("", current):
            yield rows
            rows, current = [], cells[layout.sentence]
        rows.append(cells)
    yield rows
