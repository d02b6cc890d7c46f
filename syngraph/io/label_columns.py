"""The labels of each row, from one column or from several."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from syngraph.data.labels import Labels, as_flag, between_brackets, flagged, split_labels, structure
from syngraph.data.table import Cell, Table, cell_text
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
        cells = {} if set(cells.values()) == {"-1"} else cells  # -1 means withheld.
        for at, cell in cells.items():
            if as_flag(cell) is None:
                raise InputError(
                    f"{table.name}, row {number}: {table.columns[at]!r} has {quote_list([cell])}, "
                    "where 0 or 1 should be. Fix the cell, or name one --label-column. If "
                    "each column is an aspect, pass --task target-classification."
                )
        yield flagged({names[at]: cell for at, cell in cells.items()})


def _in_one_column(table: Table, at: int, separator: str) -> Iterator[Labels]:
    if _is_multi_hot(row[at] for row in table.rows):
        log.warning("%s has lists of 0s and 1s, so labels are positions from 0.", table.name)
        lists = (enumerate(structure(row[at])) for row in table.rows)
        return (flagged({str(position): str(flag) for position, flag in x}) for x in lists)
    if example := _bracketed_list((row[at] for row in table.rows), separator):
        note_several(table.name, example)
    return (split_labels(row[at], separator, brackets=bool(example)) for row in table.rows)


def _hold_names(table: Table, columns: Sequence[int]) -> bool:
    """Whether the columns hold label names, and not scores or flags such as "ja" and "nein"."""
    rows = [
        [x for at in columns if (x := cell_text(row[at]).strip())] for row in table.sample().rows
    ]
    cells = [cell for row in rows for cell in row]
    words = sum(as_flag(cell) is None and any(map(str.isalpha, cell)) for cell in cells)
    repeats = any(len(set(row)) < len(row) for row in rows)
    return 2 * words > len(cells) and (len(set(cells)) > 2 or not repeats)


def _is_multi_hot(cells: Iterable[Cell]) -> bool:
    """Whether all filled cells are lists like ``[0, 1, 1]``, of the same length."""
    lengths = set()
    for cell in filter(None, cells):
        flags = structure(cell)
        if not isinstance(flags, list) or len(flags) == 1:
            return False
        if not {str(flag).lower() for flag in flags} <= {"0", "1", "false", "true"}:
            return False
        lengths.add(len(flags))
    return len(lengths - {0}) == 1


def _bracketed_list(cells: Iterable[Cell], separator: str) -> str | None:
    """A cell that proves that the column has lists without quotes, such as ``[a, b]``.

    It has several items. Either all other cells have brackets too, or its items also occur alone.
    """
    texts = [x.strip() for x in dict.fromkeys(cells) if x and isinstance(x, str) and separator]
    lists = {text: between_brackets(text, separator) for text in texts}
    are_all = None not in lists.values()
    for text, items in lists.items():
        is_list = items and len(items) > 1 and (are_all or lists.keys() >= set(items))
        if is_list and isinstance(structure(text), str):
            return text
    return None


def note_several(file: str, cell: str) -> None:
    note = "%s: read %s as several labels. --label-separator '' keeps it as one."
    log.info(note, file, quote_list([cell]))


def note_other_separator(labels: Collection[str]) -> None:
    """Warn about a label that looks like a list: its parts also occur alone or in other lists."""
    for separator in ",;\n#/+& ":
        parts = {x: {part.strip(" ()") for part in x.split(separator)} for x in labels}
        uses = Counter(part for each in parts.values() for part in each if separator in ",;\n")
        for label, own in parts.items():
            if separator in label and all(x in labels or uses[x] > 1 for x in own):
                advice = f"To split it, pass --label-separator {separator!r}"
                log.warning("%r is read as one label. %s.", label, advice)
                return
