"""Reading the file of ``--label-names``: a list, a table or JSON, with optional descriptions.

Such a file is too short for the guesses that find a data file's header and columns, and a name
such as "question" would look like a heading. So ``io.formats`` only supplies the cells.
"""

import csv
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from syngraph.data.labels import labels_in, structure
from syngraph.data.table import Row, Typed, as_cell, cell_text
from syngraph.errors import InputError
from syngraph.io.formats.csv import DELIMITERS, SEPARATOR_LINE
from syngraph.io.formats.excel import read_sheets
from syngraph.io.formats.headers import TITLE_ROWS, count_filled, name_key
from syngraph.io.formats.json import NotJson, json_values
from syngraph.io.formats.parquet import read_parquet
from syngraph.io.formats.raw_file import RawFile, read_raw
from syngraph.io.formats.text_file import TextFile, note_guessed_encoding
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.limits import check_label_count

log = logging.getLogger(__name__)

# The usual headings above the names, the most likely first.
_HEADINGS = (
    *("label", "labels", "labelname", "labelnames", "class", "classes", "classname"),
    *("category", "categories", "categoryname", "intent", "intents", "topic", "topics", "tags"),
)
_NAME_HEADINGS = (*_HEADINGS, "name", "names")
_WRAPPERS = (*_NAME_HEADINGS, "label2id", "id2label")
_JSON_START = re.compile(r"""\s*(\[\s*([\[{"'\]]|-?\d+\s*,)|\{\s*["'}])""")  # Unlike "[urgent]".
_DESCRIPTION_HEADINGS = ("description", "descriptions", "desc", "definition", "meaning")
_ID_HEADINGS = ("", "id", "index", "no", "#", "number", "labelid")
_DESCRIBED_LINE = re.compile(r'("[^"]*"|[^",;\t]*)(: |：)')
_MARKDOWN_RULE = re.compile(r"\s*\|[-:| ]*--[-:| ]*\s*")

_COMMENT = re.compile(r"\s*(#+|//)( |\s*$)")  # Without the space, "#urgent" is a name.
_END_COMMENT = re.compile(r"(?<=\s\s)# .*")  # Two spaces, unlike in "order # missing".
_MARKER = re.compile(r"[•◦▪‣●]\s*|(?:[-*+–—·]|\d{1,4}[.)]|\(\d{1,4}\)|[a-z][.)])\s+(?![\s:])")
_EMPHASIS = re.compile(r"(\*\*|`)(\w[^*`]*?)(:?)\1")
# Only a colon before a space ends a name, since "DESC:reason" is one.
_LINE = re.compile(r'(?:"(?P<quoted>[^"]*)"|(?P<name>.*?))(?:(?::\s|:$|：|\t)(?P<words>.*))?', re.S)


class _Entry(NamedTuple):
    """A name and its description. ``place`` is its line or row, as messages call it."""

    place: str
    name: str
    description: str = ""


def read_label_names(path: Path) -> dict[str, str]:
    """Each label with its description. A label without a description gets its name as one."""
    file = read_raw(path)
    names: dict[str, str] = {}
    for place, written, description in _names_in_file(file):
        name = next(iter(labels_in(written)), None)
        if name is None:
            raise InputError(f"{file.name}, {place}: it has no name. Add one, or delete it.")
        if name in names:
            raise InputError(
                f"{file.name}, {place}: {quote_list([name])} is named twice. Keep one, or put "
                "double quotes around a name that has a colon."
            )
        names[name] = description.strip() or name
        check_label_count(names, file.name)
    if not names:
        raise InputError(f"{file.name} is empty. Write one label name on each line.")
    log.info("%s: %s (%s).", file.name, plural(len(names), "label"), quote_list(names, 5))
    return names


def _names_in_file(raw: RawFile) -> list[_Entry]:
    if raw.is_workbook:
        return _names_in_sheets(raw.name, read_sheets(raw, None))
    if raw.is_parquet:
        table = read_parquet(raw)
        return _names_in_rows(raw.name, [table.columns, *table.rows], has_header=True)
    file = TextFile(raw, None)
    if file.guessed_encoding:
        note_guessed_encoding(file.name, file.guessed_encoding)
    for read in (_names_in_json, _names_in_csv):
        if (entries := read(file)) is not None:
            return entries
    return _names_in_lines(file.name, file.lines())


def _names_in_json(file: TextFile) -> list[_Entry] | None:
    """``None`` if it is not JSON."""
    text = "".join(line for line in file.lines() if not _COMMENT.match(line))
    if not _JSON_START.match(text) and file.suffix not in (".json", ".jsonl"):
        return None
    try:
        values = list(json_values(file))
    except NotJson:
        if isinstance(literal := structure(text), str):  # Python prints single quotes.
            raise
        values = [literal]
    return _names_in_value(file.name, values[0] if len(values) == 1 else values)


def _names_in_value(file: str, value: Any) -> list[_Entry]:
    if isinstance(value, dict):
        nested = [key for key, inner in value.items() if isinstance(inner, list | dict)]
        wrappers = nested if len(value) == 1 else [x for x in nested if name_key(x) in _WRAPPERS]
        if wrappers and (len(wrappers) == len(nested) or len(nested) < len(value)):
            return _names_in_value(file, value[wrappers[0]])
        return [_Entry(f"key {key!r}", key, _description(inner)) for key, inner in value.items()]
    items = value if isinstance(value, list) else [value]
    if items and all(isinstance(item, dict) for item in items):
        keys = tuple(dict.fromkeys(key for item in items for key in item))
        if len(keys) == len(items) > 1 and all(len(item) == 1 for item in items):
            return _names_in_value(
                file, {key: item[key] for key, item in zip(keys, items, strict=True)}
            )
        rows = [tuple(as_cell(item.get(key)) for key in keys) for item in items]
        return _names_in_rows(file, [keys, *rows], has_header=True)
    if items and all(isinstance(item, list) for item in items):
        return _names_in_rows(file, [tuple(map(as_cell, item)) for item in items])
    if any(isinstance(item, dict | list) for item in items):
        raise InputError(f"{file} mixes names with objects or lists. Use one form for all.")
    return [_Entry(f"item {at}", cell_text(as_cell(x))) for at, x in enumerate(items, start=1)]


def _description(value: object) -> str:
    """A number is the label's id, and describes nothing."""
    if isinstance(value, dict):
        value = next((x for key, x in value.items() if name_key(key) in _DESCRIPTION_HEADINGS), "")
    return "" if isinstance(cell := as_cell(value), Typed) else cell_text(cell, ", ")


def _names_in_csv(file: TextFile) -> list[_Entry] | None:
    """``None`` if it is a list of lines, whose commas belong to the names and descriptions."""
    skipped = (_COMMENT.match, SEPARATOR_LINE.fullmatch, _MARKDOWN_RULE.fullmatch)
    lines = ["\n" if any(test(line) for test in skipped) else line for line in file.lines()]
    is_csv, grids = file.suffix in (".csv", ".tsv"), {}
    for delimiter in DELIMITERS:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        with suppress(csv.Error):  # Its quotes do not fit this delimiter.
            grids[delimiter] = list(reader)
    headers = [
        (grid[at], grid) for grid in grids.values() if (at := _find_header(grid)) is not None
    ]
    if tables := [grid for header, grid in headers if len(header) > 1]:
        return _names_in_rows(file.name, tables[0])
    if headers and is_csv:  # It has one column, so a comma belongs to the name.
        return _names_in_rows(file.name, [["\t".join(row)] for row in headers[0][1]])
    filled = list(filter(str.strip, lines))
    if any(map(_DESCRIBED_LINE.match, filled)):
        return None
    if is_csv:
        if not grids:
            raise InputError(f"{file.name} has a quote that is not closed. Close it.")
        widest = max(grids.values(), key=lambda grid: sum(len(row) > 1 for row in grid))
        return _names_in_rows(file.name, widest)
    for delimiter in grids.keys() & {",", ";"}:
        # Prose has a space after each comma.
        if all(re.match(rf"[^,;\t]+{delimiter}(?! )", line) for line in filled):
            return _names_in_rows(file.name, grids[delimiter])
    return None


def _names_in_sheets(file: str, sheets: Mapping[str, Sequence[Row]]) -> list[_Entry]:
    filled = [name for name, grid in sheets.items() if any(map(any, grid))]
    if len(chosen := [name for name in filled if name_key(name) in _NAME_HEADINGS] or filled) > 1:
        raise InputError(
            f"{file} has the sheets {quote_list(filled)}. Call the one with the names 'labels'."
        )
    return _names_in_rows(file, sheets[chosen[0]]) if chosen else []


def _names_in_rows(
    file: str, grid: Sequence[Row | list[str]], *, has_header: bool = False
) -> list[_Entry]:
    """Without a header, the first column has the names and the others describe them."""
    rows = [[cell_text(cell, ", ").strip() for cell in row] for row in grid]
    rows = [[] if row and row[0].startswith("# ") else row for row in rows]
    if (at := 0 if has_header else _find_header(rows)) is not None:
        if not has_header:
            _note_header(file, filter(None, rows[at]))
        return _under_header(rows[at], rows[at + 1 :])
    if max(map(count_filled, rows), default=0) < 2:
        return _names_in_lines(file, map("".join, rows), "row")
    first = min(next(at for at, cell in enumerate(row) if cell) for row in rows if any(row))
    return [
        _Entry(f"row {number}", row[first], ", ".join(filter(None, row[first + 1 :])))
        for number, row in enumerate(filter(any, rows), start=1)
    ]


def _find_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row with a heading, unless a row above it has too many cells for a title."""
    widest = 0
    for at, row in enumerate(rows[:TITLE_ROWS]):
        keys = [name_key(cell) for cell in row if cell.strip()]
        is_named = not {*_NAME_HEADINGS, *_DESCRIPTION_HEADINGS}.isdisjoint(keys)
        is_short = all(len(cell.split()) <= 4 and ": " not in cell for cell in row)
        is_under_title = keys in (["label"], ["labels"])
        if is_named and is_short and (len(keys) > widest or (is_under_title and widest == 1)):
            return at
        widest = max(widest, len(keys))
    return None


def _under_header(header: list[str], rows: list[list[str]]) -> list[_Entry]:
    keys = list(map(name_key, header))
    body = [row + [""] * (len(keys) - len(row)) for row in rows if any(row) and row != header]
    others = [key for key in keys if key not in (*_ID_HEADINGS, *_DESCRIPTION_HEADINGS)]
    name = next((key for key in (*_NAME_HEADINGS, "text", *others) if key in keys), keys[0])
    # A column of colours or counts has no spaces, and describes nothing.
    prose = [key for key in others if any(" " in row[keys.index(key)] for row in body)]
    about = [key for key in (*_DESCRIPTION_HEADINGS, "name", *prose) if key in keys and key != name]

    def description(row: list[str]) -> str:
        if not about:
            return ""
        at = keys.index(about[0])  # Unquoted commas may have split the last column.
        return ", ".join(filter(None, row[at:])) if at == len(keys) - 1 else row[at]

    return [
        _Entry(f"row {number}", row[keys.index(name)], description(row))
        for number, row in enumerate(body, start=1)
    ]


def _names_in_lines(file: str, lines: Iterable[str], unit: str = "line") -> list[_Entry]:
    """``name``, or ``name: a description``. ``unit`` is what messages call a line."""
    numbered = {
        f"{unit} {number}": _END_COMMENT.sub("", line).rstrip()
        for number, line in enumerate(lines, start=1)
        if line.strip() and not _COMMENT.match(line)
    }
    for place, line in list(numbered.items())[:1]:
        if name_key(line.removesuffix(":")) in _HEADINGS:
            _note_header(file, [numbered.pop(place).strip()])
    if _is_list(list(map(str.strip, numbered.values()))):
        numbered = _items(file, numbered)
    return [_entry(place, line.strip()) for place, line in numbered.items()]


def _note_header(file: str, cells: Iterable[str]) -> None:
    note = "%s: took %s for the header. If it names a label, add the header 'label' above it."
    log.info(note, file, quote_list(cells))


def _is_list(lines: list[str]) -> bool:
    """Whether most lines have a bullet or a number. One "+" and one "-" are label names."""
    markers = [found[0].strip() for line in lines if (found := _MARKER.match(line))]
    return sorted(markers) != ["+", "-"] and 2 * len(markers) > len(lines)


def _items(file: str, lines: dict[str, str]) -> dict[str, str]:
    """The items without markers and title. An indented line continues the item above it."""
    items: dict[str, str] = {}
    margin = 0
    for place, line in lines.items():
        text = line.lstrip()
        marker = _MARKER.match(text)
        # Numbers may be aligned on the right, so an item's depth is where its marker ends.
        depth = len(line) - len(text) + (len(marker[0].rstrip()) if marker else 0)
        if marker and (not items or depth <= margin + 1):
            items[place], margin = text[marker.end() :], depth
        elif not marker and not items and text.endswith(":"):
            log.info("%s: skipped the title %s.", file, quote_list([text]))
        elif not marker and items and depth >= margin and ": " in items[last := [*items][-1]]:
            items[last] += f" {text}"
        else:
            raise InputError(
                f"{file}, {place}: {quote_list([text])} is not at the level of the list's other "
                "items. Write each label the same way, and start any other line with '# '."
            )
    return items


def _entry(place: str, line: str) -> _Entry:
    if emphasis := _EMPHASIS.match(line):
        line = emphasis[2] + emphasis[3] + line[emphasis.end() :]
    found = _LINE.fullmatch(line)
    assert found is not None
    return _Entry(place, found["quoted"] or found["name"] or "", found["words"] or "")
