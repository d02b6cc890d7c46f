"""Removing the ``'`` that keeps a spreadsheet from running a CSV cell as a formula."""

import re
from dataclasses import replace

from pyarrow import compute

from syngraph.data.table import Cell, Table
from syngraph.io.formats.rows import Rows
from syngraph.io.suggestion_sheet import SCORE_COLUMN
from syngraph.io.write import needs_guard

_CLOSING_QUOTE = re.compile(r"'(?!\w)")
# What suggest, predict and audit add to a table.
_OUR_COLUMNS = (
    (SCORE_COLUMN,),
    ("runner_up_score",),
    ("row", "score", "sentence", "note"),
    ("row", "suggested", "score"),
)


def without_guards(table: Table, *, is_csv: bool) -> Table:
    """A ``'`` that is closed later starts a quotation, and stays unless we wrote the CSV file."""
    is_ours = is_csv and any(table.has(*names) for names in _OUR_COLUMNS)

    def unguarded(text: str) -> str:
        is_guard = text.startswith("'") and needs_guard(text)
        return text[1:] if is_guard and (is_ours or not _CLOSING_QUOTE.search(text, 1)) else text

    def as_written(cell: Cell) -> Cell:
        return unguarded(cell) if isinstance(cell, str) else cell

    rows = table.rows
    if not isinstance(rows, Rows) or _may_have_guards(rows):
        rows = Rows.spill(tuple(map(as_written, row)) for row in rows)
    return replace(table, columns=tuple(map(unguarded, table.columns)), rows=rows)


def _may_have_guards(rows: Rows) -> bool:
    cells = (chunk.flatten() for chunk in rows.table["texts"].chunks)
    return any(compute.any(compute.starts_with(chunk, "'")).as_py() for chunk in cells)
