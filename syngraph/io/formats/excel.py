"""Spreadsheets, xlsx and the older xls: which sheet holds the table, and its cells."""

import logging
import re
from collections.abc import Collection
from functools import lru_cache, reduce
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

from syngraph.data.table import Row, Table, as_cell, cell_text
from syngraph.errors import InputError
from syngraph.io.formats.grids import grid_table
from syngraph.io.formats.headers import LABEL_NAMES, TITLE_ROWS, known_names, name_key
from syngraph.io.formats.raw_file import ZIP_SIGNATURE, RawFile, open_zip
from syngraph.utils.formatting import did_you_mean, plural, quote_list
from syngraph.utils.limits import ALWAYS_ALLOWED_CELLS, SPARSENESS, check_expansion, most_cells

log = logging.getLogger(__name__)

# Only a cell with content counts. Formats alone often reach to the end of a sheet.
_FILLED_CELL = re.compile(
    rb"""<(?:\w{1,9}:)?c\s[^<>]*?(?<=\s)r=["']([A-Za-z]{1,7})(\d{1,10})[^<>]*+(?<!/)>"""
)
_SHARED_USE = re.compile(rb"""\st=["']s["'][^<>]*+>\s*+<(?:\w{1,9}:)?v>(\d{1,10})""")
_SHARED_END = re.compile(rb"</(?:\w{1,9}:)?si>|<(?:\w{1,9}:)?si/>")


def read_workbook(file: RawFile, sheet: str | None, expected_columns: Collection[str]) -> Table:
    """``sheet`` is a name, or a number from 1. It is needed only if several sheets fit."""
    is_xlsx = file.start.startswith(ZIP_SIGNATURE)
    grids = read_sheets(file, sheet)
    name = _choose_sheet(grids, expected_columns, file.name)
    kind = f"sheet {name!r} of an {'xlsx' if is_xlsx else 'xls'} workbook"
    return grid_table(file.name, kind, grids.get(name, []), expected_columns)


def read_sheets(file: RawFile, sheet: str | None) -> dict[str, list[Row]]:
    """The cells of the named sheet, or else of all visible sheets."""
    if file.start.startswith(ZIP_SIGNATURE):
        _check_xlsx_size(file, may_be_sparse=sheet is not None)
    try:
        with file.open() as stream:
            book = CalamineWorkbook.from_filelike(stream)
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = visible if sheet is None else [_find_sheet(sheet, book.sheet_names, file.name)]
        return {name: _grid(book, name) for name in names}
    except PasswordError:
        raise InputError(f"{file.name} has a password. Save a copy without one.") from None
    except BaseException as error:  # A Rust panic is not an Exception.
        unreadable = isinstance(error, CalamineError | OSError | OverflowError | ValueError)
        if isinstance(error, InputError) or not (unreadable or "Panic" in type(error).__name__):
            raise
        raise InputError(
            f"{file.name} is damaged, has a password, or is another kind of document. "
            "Open it, and save the table as xlsx or CSV."
        ) from None


def _find_sheet(sheet: str, names: list[str], file: str) -> str:
    by_number = {str(number): name for number, name in enumerate(names, start=1)}
    known = by_number | {name_key(name): name for name in names}
    if sheet not in names and name_key(sheet) not in known:
        raise InputError(f"{file} has no sheet {sheet!r}. {did_you_mean(sheet, names)}")
    return sheet if sheet in names else known[name_key(sheet)]


def _grid(book: CalamineWorkbook, name: str) -> list[Row]:
    sheet = book.get_sheet_by_name(name)
    # Most of a sheet with a stray cell is empty, and is skipped.
    filled = {at: row for at, row in enumerate(sheet.iter_rows()) if row.count("") < len(row)}
    _, left = sheet.start or (0, 0)
    # A label that was merged down over several rows is stored in the first alone.
    for (first, column), (last, _) in sheet.merged_cell_ranges or []:
        if first in filled and 0 <= (at := column - left) < sheet.width:
            merged = range(first, min(last, sheet.total_height) + 1)
            for below in filter(filled.__contains__, merged):
                filled[below][at] = filled[first][at]
    columns = enumerate(zip(*filled.values(), strict=True))
    used = [at for at, column in columns if column.count("") < len(column)]
    grid: list[Row] = [("",) * len(used)] * (max(filled, default=-1) + 1)
    for number, row in filled.items():
        grid[number] = tuple(as_cell(row[at]) for at in used)
    return grid


def _choose_sheet(grids: dict[str, list[Row]], expected_columns: Collection[str], file: str) -> str:
    filled = [name for name, grid in grids.items() if any(map(any, grid))]
    if len(filled) <= 1:
        return next(iter(filled or grids), "")
    tables = [name for name in filled if _has_text_header(grids[name], expected_columns)]
    # A cover, a summary or a legend may have such a header too, but has fewer rows.
    if tables != [max(filled, key=lambda name: sum(map(any, grids[name])))]:
        raise InputError(f"{file} has the sheets {quote_list(filled)}. Name one with --sheet.")
    others = quote_list(name for name in filled if name not in tables)
    log.warning("%s: left out the sheets %s. To read one, pass --sheet.", file, others)
    return tables[0]


def _has_text_header(grid: list[Row], expected: Collection[str]) -> bool:
    """Whether a row near the top names a column of texts, or one that was asked for."""
    names = known_names(expected) - LABEL_NAMES | set(map(name_key, expected))
    top = islice(filter(any, grid), TITLE_ROWS)
    return any(name_key(cell_text(cell)) in names for row in top for cell in row)


def _check_xlsx_size(file: RawFile, *, may_be_sparse: bool) -> None:
    """Measure the XML first: calamine allocates every cell and copies every shared string."""
    with open_zip(file) as archive:
        names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        strings = names.get("xl/sharedstrings.xml")
        lengths = list(map(len, _SHARED_END.split(archive.read(strings)))) if strings else []
        size, extents = 0, []
        for part in map(archive.read, set(names.values()) - {strings}):
            uses = (int(found[1]) for found in _SHARED_USE.finditer(part))
            size += sum(lengths[index] for index in uses if index < len(lengths))
            extents.append(_extent(part))
    if "xl/workbook.xml" not in names:
        raise InputError(
            f"{file.name} is another kind of document, not xlsx. Save the table as xlsx or CSV."
        )
    cells = sum(area for _, area, _ in extents)
    can_open = cells <= most_cells(file.disk_size)
    for filled, area, corners in () if may_be_sparse and can_open else extents:
        if area > (most := max(ALWAYS_ALLOWED_CELLS, SPARSENESS * filled)):
            other_remedy = ", or name the sheet to read with --sheet" if can_open else ""
            raise InputError(
                f"{file.name} has a sheet with {plural(filled, 'value')} spread over {area:,} "
                f"cells, and the limit is {most:,}. It reaches to {corners}. Delete the stray "
                f"cells{other_remedy}."
            )
    check_expansion(file.name, file.disk_size, size=size, cells=cells)


def _extent(sheet: bytes) -> tuple[int, int, str]:
    """How many cells are filled, how many their rectangle has, and which lie furthest out."""
    last_row = last_column = (0, b"")
    filled = 0
    for found in _FILLED_CELL.finditer(sheet):
        last_row = max(last_row, (int(found[2]), found[1] + found[2]))
        last_column = max(last_column, (_column_number(found[1]), found[1] + found[2]))
        filled += 1
    corners = dict.fromkeys(cell.decode() for _, cell in (last_row, last_column))
    return filled, last_row[0] * last_column[0], " and ".join(corners)


@lru_cache(maxsize=1_024)
def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters.upper(), 0)
