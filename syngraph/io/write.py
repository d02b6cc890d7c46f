"""Writing rows as CSV or xlsx, so that no text becomes a formula."""

import datetime
import io
import logging
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

import xlsxwriter

from syngraph.data.table import Typed
from syngraph.errors import InputError
from syngraph.utils.formatting import plural, printable

log = logging.getLogger(__name__)

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_NUMBER = re.compile(r"\s*[-+]?(\d+([.,]\d*)*|[.,]\d+)([eE][-+]?\d+)?%?\s*")

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_WIDEST_COLUMN, _MOST_BARS = 60, 30
_DATE_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def check_fits_sheet(rows: int, columns: int) -> None:
    if rows >= _SHEET_ROWS or columns > _SHEET_COLUMNS:
        raise InputError(f"{rows:,} rows of {columns:,} cells do not fit a sheet. Use CSV.")


def write_xlsx(path: Path, rows: Iterable[list[str]]) -> None:
    with workbook(path) as book:
        add_sheet(book, rows)


@contextmanager
def workbook(path: Path) -> Iterator[xlsxwriter.Workbook]:
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        yield book
    path.write_bytes(buffer.getvalue())


def add_sheet(book: xlsxwriter.Workbook, rows: Iterable[list[str]], name: str | None = None) -> Any:
    """The first row is the header. Numbers and dates keep their types."""
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    dates = {kind: book.add_format({"num_format": f}) for kind, f in _DATE_FORMATS.items()}
    widths: dict[int, int] = {}
    truncated = 0
    for row, cells in enumerate(rows):
        check_fits_sheet(row, len(cells))
        for column, cell in enumerate(cells):
            widths[column] = max(widths.get(column, 0), len(cell))
            truncated += len(cell) > _CELL_CHARACTERS
            if _fits_as_value(value := cell.value if isinstance(cell, Typed) else None):
                sheet.write(row, column, value, dates.get(type(value)))
            elif cell:
                sheet.write_string(row, column, _not_markup(cell), None if row else bold)
    for column, width in widths.items():
        sheet.set_column(column, column, min(width + 2, _WIDEST_COLUMN))
    sheet.freeze_panes(1, 0)
    if truncated:
        count = plural(truncated, "cell")
        log.warning("Truncated %s to Excel's 32,767 characters. CSV has no such limit.", count)
    return sheet


def add_sheet_with_bars(
    book: xlsxwriter.Workbook, rows: list[list[str]], name: str, fills: list[dict[str, object]]
) -> None:
    """Beside it, a chart has a bar for each of the first rows.

    The bars stack as many columns after the first as there are ``fills``.
    """
    sheet = add_sheet(book, rows, name)
    if not (last := min(len(rows) - 1, _MOST_BARS)):
        return
    chart = book.add_chart({"type": "bar", "subtype": "stacked"})
    for at, fill in enumerate(fills, start=1):
        cells = {"categories": [name, 1, 0, last, 0], "values": [name, 1, at, last, at]}
        chart.add_series({"name": [name, 0, at], "gap": 40} | cells | fill)
    chart.set_title({"name": f"Rows of the first {name.lower()}"})
    chart.set_legend({"none": len(fills) == 1})
    chart.set_y_axis({"reverse": True, "interval_unit": 1})
    chart.set_size({"width": 640, "height": 140 + 22 * last})
    sheet.insert_chart(1, len(rows[0]) + 1, chart)


def _fits_as_value(value: Any) -> bool:
    """A sheet keeps 15 digits, and knows neither time zones nor years before 1900."""
    if isinstance(value, int | float):
        return abs(value) < 1e15
    is_date = type(value) in _DATE_FORMATS and getattr(value, "tzinfo", None) is None
    return is_date and getattr(value, "year", math.inf) > 1900


def _not_markup(text: str) -> str:
    """XlsxWriter writes a string of this shape as raw XML. A trailing space prevents that."""
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text


def write_csv(stream: TextIO, rows: Iterable[list[str]], *, raw: bool) -> None:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(newline="")  # Otherwise Windows would double the line endings.
    if not raw:
        rows = ([f"'{cell}" if needs_guard(cell) else cell for cell in row] for row in rows)
    if stream.isatty():
        rows = ([printable(cell) for cell in row] for row in rows)
    stream.writelines((",".join(map(_csv_field, row)) or '""') + "\r\n" for row in rows)


@lru_cache(maxsize=256)  # A long text is repeated for each of its targets, and is quoted only once.
def _csv_field(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def needs_guard(cell: str) -> bool:
    """A leading ``'`` stops a spreadsheet from running a cell as a formula.

    A cell that only looks guarded needs one too, or reading it back would shorten it.
    """
    bare = cell.lstrip("'")
    return _FORMULA.match(bare) is not None and not _NUMBER.fullmatch(bare)
