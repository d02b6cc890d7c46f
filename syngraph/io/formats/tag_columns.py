"""A token on each line with its tags, as in CoNLL-2003.

An empty line ends a sentence, and so does a new value in a column that a header calls "sentence".
"""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from syngraph.data.table import SAMPLE_ROWS, Table
from syngraph.errors import InputError
from syngraph.io.formats.headers import TOKEN_NAMES, name_key
from syngraph.io.formats.rows import Record, record_table
from syngraph.io.formats.text_file import TextFile
from syngraph.utils.formatting import plural

TAG = re.compile(r"O|([BIESLUM])(?:[-_](\S.*))?")
_OTHER_LINE = re.compile(r"-DOCSTART-|# ?[\w.]+ ?=|# id |#\thttp")
_SEPARATORS = ("\t", None, ",", ";")
_LONGEST_LINE = 10_000


class _Layout(NamedTuple):
    """A ``separator`` of ``None`` is any white space."""

    separator: str | None
    header: list[str]
    width: int
    token: int
    tags: list[int]
    sentence: int | None


def read_tag_columns(file: TextFile, start: Sequence[str]) -> Table | None:
    if not any(_find_layout(start, separator) for separator in _SEPARATORS):
        return None
    sample = [line.rstrip("\r\n") for line in islice(filter(str.strip, file.lines()), SAMPLE_ROWS)]
    layouts = (_find_layout(sample, separator, is_sure=True) for separator in _SEPARATORS)
    if (layout := next(filter(None, layouts), None)) is None:
        return None
    names = [layout.header[at] if layout.header else str(at + 1) for at in layout.tags]

    def records() -> Iterator[Record]:
        for rows in filter(None, _sentences(file, layout)):
            tags = ([row[at] for row in rows] for at in layout.tags)
            yield {
                "tokens": [row[layout.token] for row in rows],
                **dict(zip(names, tags, strict=True)),
            }

    return record_table(file.name, "tag columns", records, disk_size=file.disk_size)


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        cells = re.findall(r"[^ \t\r\n]+", line)  # A token may hold a no-break space.
        return cells if len(cells) > 1 else line.split()
    line = line.rstrip("\r\n")
    is_quoted = separator != "\t" and len(line) < _LONGEST_LINE
    cells = (
        next(csv.reader([line], delimiter=separator), []) if is_quoted else line.split(separator)
    )
    return [cell.strip(" ") for cell in cells]


def _find_layout(
    lines: Sequence[str], separator: str | None, *, is_sure: bool = False
) -> _Layout | None:
    """The first lines may all be outside spans. With ``is_sure``, there must be a span."""
    rows = [_cells(line, separator) for line in lines if not _OTHER_LINE.match(line)]
    keys = [name_key(cell).removesuffix("s") for cell in rows[0]] if rows else []
    token = next((at for at, key in enumerate(keys) if key in (*TOKEN_NAMES, "word")), None)
    header = rows.pop(0) if token is not None and not any(map(TAG.fullmatch, rows[0])) else []
    rows = [row for row in rows if any(row)]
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
    sentence = next((at for at, key in enumerate(keys) if header and key.startswith("sent")), None)
    return _Layout(separator, header, width, token, tags, sentence)


def _are_tags(cells: Sequence[str], is_sure: bool) -> bool:
    """Single letters such as S, M and L may be labels, so they count only as B, I and O."""
    tags = set(cells)
    if tags == {"O"}:
        return not is_sure
    has_prefixes = all(map(TAG.fullmatch, tags)) and any(len(tag) > 2 for tag in tags)
    is_unprefixed = 2 * cells.count("O") > len(cells) and not any(" " in tag for tag in tags)
    return has_prefixes or is_unprefixed or {"B", "O"} <= tags <= set("BIOES")


def _sentences(file: TextFile, layout: _Layout) -> Iterator[list[list[str]]]:
    rows: list[list[str]] = []
    current = None
    for number, line in enumerate(file.lines(), start=1):
        cells = _cells(line, layout.separator)
        if not any(cells) or _OTHER_LINE.match(line) or cells == layout.header:
            yield rows
            rows = []
            continue
        if len(cells) != layout.width:
            raise InputError(
                f"{file.name}, line {number}: it has {plural(len(cells), 'column')}, and the other "
                f"tokens with tags have {layout.width}. Fix or delete the line."
            )
        if layout.sentence is not None and cells[layout.sentence] not in ("", current):
            yield rows
            rows, current = [], cells[layout.sentence]
        rows.append(cells)
    yield rows
