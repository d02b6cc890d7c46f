"""The labels of each row, from one column or from several."""

import logging
from collections.abc import Iterator, Mapping, Sequence

from syngraph.data.labels import (
    Labels,
    as_flag,
    bracketed_list,
    flagged,
    is_multi_hot,
    note_several,
    positions_of_ones,
    split_labels,
)
from syngraph.data.table import Table, cell_text
from syngraph.errors import InputError
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)


def column_labels(table: Table, columns: Sequence[int], separator: str) -> Iterator[Labels]:
    if len(columns) == 1:
        return _in_one_column(table, columns[0], separator)
    if _hold_names(table, columns):
        cells = ([split_labels(row[at], separator) for at in columns] for row in table.rows)
        return (tuple(dict.fromkeys(name for cell in row for name in cell)) for row in cells)
    return flagged_labels(table, {at: table.columns[at] for at in columns})


def flagged_labels(table: Table, names: Mapping[int, str]) -> Iterator[Labels]:
    """From columns that each say whether one label applies."""
    for number, row in enumerate(table.rows, start=1):
        cells = {at: cell_text(row[at]).strip() for at in names}
        cells = {} if set(cells.values()) == {"-1"} else cells  # A competition withholds them.
        for at, cell in cells.items():
            if as_flag(cell) is None:
                raise InputError(
                    f"{table.name}, row {number}: {table.columns[at]!r} has {quote_list([cell])}, "
                    "where 0 or 1 should be. Mend the cell, or name one --label-column."
                )
        yield flagged({names[at]: cell for at, cell in cells.items()})


def _in_one_column(table: Table, at: int, separator: str) -> Iterator[Labels]:
    if is_multi_hot(row[at] for row in table.rows):
        log.warning("%s has lists of 0s and 1s, so each label is a position, from 0.", table.name)
        return (positions_of_ones(row[at]) for row in table.rows)
    if example := bracketed_list((row[at] for row in table.rows), separator):
        note_several(table.name, example)
    return (split_labels(row[at], separator, brackets=bool(example)) for row in table.rows)


def _hold_names(table: Table, columns: Sequence[int]) -> bool:
    """Numbers may be scores, and two words that fill the rows may be "ja" and "nein"."""
    rows = [
        [x for at in columns if (x := cell_text(row[at]).strip())] for row in table.sample().rows
    ]
    cells = [cell for row in rows for cell in row]
    words = sum(as_flag(cell) is None and any(map(str.isalpha, cell)) for cell in cells)
    repeats = any(len(set(row)) < len(row) for row in rows)
    return 2 * words > len(cells) and (len(set(cells)) > 2 or not repeats)
