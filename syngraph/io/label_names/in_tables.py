"""Label names in a column of a CSV file or a sheet, perhaps beside their descriptions."""

import csv
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from syngraph.data.table import Row, cell_text
from syngraph.errors import InputError
from syngraph.io.formats.headers import TITLE_ROWS, count_filled, name_key
from syngraph.io.formats.text_file import TextFile
from syngraph.io.label_names.entry import Entry
from syngraph.io.label_names.in_lines import COMMENT, HEADINGS, names_in_lines, note_header
from syngraph.utils.formatting import quote_list

NAME_HEADINGS = (*HEADINGS, "name", "names")
DESCRIPTION_HEADINGS = ("description", "descriptions", "desc", "definition", "meaning")
_ID_HEADINGS = ("", "id", "index", "no", "#", "number", "labelid")
_DELIMITERS = "\t;,|"
_DECLARATION = re.compile(r'"?sep=."?[,;\t]*\s*', re.IGNORECASE)
_DESCRIBED_LINE = re.compile(r'("[^"]*"|[^",;\t]*)(: |：)')
_MARKDOWN_RULE = re.compile(r"\s*\|[-:| ]*--[-:| ]*\s*")


def names_in_csv(file: TextFile) -> list[Entry] | None:
    """``None`` if it is a list of lines, whose commas belong to the names and descriptions."""
    skipped = (COMMENT.match, _DECLARATION.fullmatch, _MARKDOWN_RULE.fullmatch)
    lines = ["\n" if any(test(line) for test in skipped) else line for line in file.lines()]
    is_csv, grids = file.suffix in (".csv", ".tsv"), {}
    for delimiter in _DELIMITERS:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        with suppress(csv.Error):  # Its quotes do not fit this delimiter.
            grids[delimiter] = list(reader)
    headers = [
        (grid[at], grid) for grid in grids.values() if (at := _find_header(grid)) is not None
    ]
    if tables := [grid for header, grid in headers if len(header) > 1]:
        return names_in_rows(file.name, tables[0])
    if headers and is_csv:  # It has one column, so a comma belongs to the name.
        return names_in_rows(file.name, [["\t".join(row)] for row in headers[0][1]])
    filled = list(filter(str.strip, lines))
    if any(map(_DESCRIBED_LINE.match, filled)):
        return None
    if is_csv:
        if not grids:
            raise InputError(f"{file.name} has a quote that does not end its cell. Close it.")
        widest = max(grids.values(), key=lambda grid: sum(len(row) > 1 for row in grid))
        return names_in_rows(file.name, widest)
    for delimiter in grids.keys() & {",", ";"}:
        # Prose has a space after each comma.
        if all(re.match(rf"[^,;\t]+{delimiter}(?! )", line) for line in filled):
            return names_in_rows(file.name, grids[delimiter])
    return None


def names_in_sheets(file: str, sheets: Mapping[str, Sequence[Row]]) -> list[Entry]:
    filled = [name for name, grid in sheets.items() if any(map(any, grid))]
    if len(chosen := [name for name in filled if name_key(name) in NAME_HEADINGS] or filled) > 1:
        raise InputError(
            f"{file} has the sheets {quote_list(filled)}. Call the one with the names 'labels'."
        )
    return names_in_rows(file, sheets[chosen[0]]) if chosen else []


def names_in_rows(
    file: str, grid: Sequence[Row | list[str]], *, has_header: bool = False
) -> list[Entry]:
    """Without a header, the first column has the names and the others describe them."""
    rows = [[cell_text(cell, ", ").strip() for cell in row] for row in grid]
    rows = [[] if row and row[0].startswith("# ") else row for row in rows]
    if (at := 0 if has_header else _find_header(rows)) is not None:
        if not has_header:
            note_header(file, filter(None, rows[at]))
        return _under_header(rows[at], rows[at + 1 :])
    if max(map(count_filled, rows), default=0) < 2:
        return names_in_lines(file, map("".join, rows), "row")
    first = min(next(at for at, cell in enumerate(row) if cell) for row in rows if any(row))
    return [
        Entry(f"row {number}", row[first], ", ".join(filter(None, row[first + 1 :])))
        for number, row in enumerate(filter(any, rows), start=1)
    ]


def _find_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row with a heading, unless a row above it is too full to be a title."""
    widest = 0
    for at, row in enumerate(rows[:TITLE_ROWS]):
        keys = [name_key(cell) for cell in row if cell.strip()]
        is_named = not {*NAME_HEADINGS, *DESCRIPTION_HEADINGS}.isdisjoint(keys)
        is_short = all(len(cell.split()) <= 4 and ": " not in cell for cell in row)
        is_under_title = keys in (["label"], ["labels"])
        if is_named and is_short and (len(keys) > widest or (is_under_title and widest == 1)):
            return at
        widest = max(widest, len(keys))
    return None


def _under_header(header: list[str], rows: list[list[str]]) -> list[Entry]:
    keys = list(map(name_key, header))
    body = [row + [""] * (len(keys) - len(row)) for row in rows if any(row) and row != header]
    others = [key for key in keys if key not in (*_ID_HEADINGS, *DESCRIPTION_HEADINGS)]
    name = next((key for key in (*NAME_HEADINGS, "text", *others) if key in keys), keys[0])
    # A column of colours or counts has no spaces, and describes nothing.
    prose = [key for key in others if any(" " in row[keys.index(key)] for row in body)]
    about = [key for key in (*DESCRIPTION_HEADINGS, "name", *prose) if key in keys and key != name]

    def description(row: list[str]) -> str:
        if not about:
            return ""
        at = keys.index(about[0])  # The last column takes what its unquoted commas split off.
        return ", ".join(filter(None, row[at:])) if at == len(keys) - 1 else row[at]

    return [
        Entry(f"row {number}", row[keys.index(name)], description(row))
        for number, row in enumerate(body, start=1)
    ]
