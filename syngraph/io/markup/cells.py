"""The lists and objects in a table's cells, under the key names that tools use for them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from syngraph.data.labels import structure
from syngraph.data.table import Cell, Table
from syngraph.errors import InputError
from syngraph.io.formats.rows import Rows
from syngraph.io.markup.base import Mention
from syngraph.utils.formatting import quote_list

FirstItems = Mapping[str, Any]

OFFSET_NAMES = (
    *(("start", "end"), ("from", "to"), ("begin", "end"), ("start_offset", "end_offset")),
    *(("start_char", "end_char"), ("char_start", "char_end"), ("start_index", "end_index")),
)
_LABEL_KEYS = ("label", "labels", "type", "tag", "entity_group", "entity")
_OPENS_LIST = re.compile(r"""\s*(\[\s*[\[{('"\d]|\{\s*['"]entities)""")


def first_items(table: Table) -> FirstItems:
    """The first item in each column of lists, which shows what the column holds."""
    cells: dict[str, Cell] = {}
    for rows in (table.sample().rows, table.rows):
        unseen = {at: name for at, name in enumerate(table.columns) if name not in cells}
        for row in rows if unseen else ():
            for at in [at for at in unseen if _is_filled(row[at])]:
                cells[unseen.pop(at)] = row[at]
            if not unseen:
                break
    lists = (x for x in table.columns if x in cells and _may_be_list(cells[x]))
    return {name: items[0] for name in lists if (items := as_list(cells[name]))}


def _may_be_list(cell: Cell) -> bool:
    return not isinstance(cell, str) or _OPENS_LIST.match(cell) is not None


def _is_filled(cell: Cell) -> bool:
    return cell not in ("", (), "[]", '{"entities": []}')


def numbered(table: Table, *names: str) -> Iterator[tuple[str, Sequence[Cell]]]:
    """Each row's place in messages, and its cells in those columns."""
    rows = enumerate(table.select(*names), start=1)
    return ((f"{table.name}, row {number}", cells) for number, cells in rows)


def items_in(cell: Cell, place: str) -> list[Any]:
    if (items := as_list(cell) if cell else []) is None:
        raise InputError(f"{place}: expected a list, but found {quote_list([cell])}. Fix the cell.")
    return items


def as_list(cell: Cell) -> list[Any] | None:
    """The list in a cell, even if it is written as JSON or Python text."""
    value = None
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):  # Unlike a list of labels, it may be long.
            value = json.loads(cell)
    value = structure(cell) if value is None else value
    if isinstance(value, dict):  # spaCy 2 wraps the spans of its training data.
        value = value.get("entities")
    return value if isinstance(value, list) else None


def columns_with(first: FirstItems, is_wanted: Callable[[Any], bool]) -> list[str]:
    """The column that lists such objects, or one for each key, as Hugging Face stores them."""
    if name := next((x for x, item in first.items() if is_wanted(item)), None):
        return [name]
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in first:
        outer, _, key = name.rpartition(".")
        groups[outer][key] = name
    nested = (group for outer, group in groups.items() if outer and len(group) > 1)
    wanted = (x for x in nested if is_wanted({key: first[name] for key, name in x.items()}))
    return list(next(wanted, {}).values())


def lists_in(table: Table, columns: Sequence[str]) -> Iterator[tuple[str, list[Any] | None]]:
    """Each row's place and its items in such columns, or ``None`` if it has no list."""
    keys = [name.rpartition(".")[2] for name in columns]
    for place, cells in numbered(table, *columns):
        lists = [items_in(cell, place) for cell in cells]
        if len(set(map(len, lists))) > 1:
            raise InputError(f"{place}: the lists in {quote_list(columns)} differ in length.")
        if all(cell == "" for cell in cells):
            yield place, None
        elif len(lists) == 1:
            yield place, lists[0]
        else:
            yield place, [dict(zip(keys, each, strict=True)) for each in zip(*lists, strict=True)]


def whole_number(value: object) -> int | None:
    """pandas writes 5.0 in a column with a gap, and a spreadsheet may write 5.00E+00."""
    with suppress(ValueError):
        if (number := float(str(value))).is_integer():
            return int(number)
    return None


def first_text(item: Mapping[str, Any], keys: Iterable[str]) -> str:
    """The value of the first of those keys that has one. A list of one value counts as that."""
    for value in map(item.get, keys):
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(value, str | int | float) and (text := str(value).strip()):
            return text
    return ""


def offsets_in(item: Mapping[str, Any]) -> tuple[int, int] | None:
    for first, last in OFFSET_NAMES:
        if first in item:
            start, end = whole_number(item[first]), whole_number(item.get(last))
            if start is not None and end is not None:
                return start, end
    return None


def as_mention(item: object) -> Mention | None:
    """From an object with offsets, or from a list such as ``[0, 5, "name"]``."""
    match item:
        case dict() if offsets := offsets_in(item):
            words = first_text(item, ("text", "word")) or None
            return Mention(*offsets, first_text(item, _LABEL_KEYS), words)
        case [int(start), int(end), str(label), *_] | [str(label), int(start), int(end), *_]:
            return Mention(start, end, label.strip())
    return None


def is_labelled_span(item: object) -> bool:
    return (mention := as_mention(item)) is not None and bool(mention.label)


def labelled_span(item: object, place: str) -> Mention:
    if (mention := as_mention(item)) is None or not mention.label:
        raise InputError(
            f"{place}: a span needs whole numbers in 'start' and 'end', and a 'label'. One is "
            f"{quote_list([item])}."
        )
    return mention


def with_cells(table: Table, column: str, cells: Iterable[Cell]) -> Table:
    """The table with other cells in that column."""
    at, pairs = table.columns.index(column), zip(table.rows, cells, strict=True)
    return replace(table, rows=Rows.spill((*row[:at], x, *row[at + 1 :]) for row, x in pairs))
