"""JSON Lines, and a table as one JSON value in any of the shapes that pandas writes."""

import json
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from syngraph.data.table import Table, Typed, as_cell
from syngraph.errors import InputError
from syngraph.io.formats.grids import grid_table
from syngraph.io.formats.headers import (
    LABEL_NAMES,
    TEXT_NAMES,
    TOKEN_NAMES,
    count_known,
    known_names,
    name_key,
)
from syngraph.io.formats.rows import LazyRows, Record, Rows, record_table
from syngraph.io.formats.text_file import TextFile
from syngraph.utils.formatting import quote_list
from syngraph.utils.limits import JSON_DEPTH, check_expansion

# It skips space, comment lines, and the commas of an array that has lost its brackets.
_NEXT_VALUE = re.compile(r"(?:[\s,\ufeff]|(?:#|//)[^\r\n]*)*+(?!\Z)")

# Numbers stay as written. pandas writes a column of integers with a gap as 5.0, which is 5.
_DECODER = json.JSONDecoder(
    parse_int=lru_cache(lambda text: Typed(text, int(text) if len(text) < 20 else text)),
    parse_float=lru_cache(lambda text: Typed(re.sub(r"\.0+$", "", text), float(text))),
    parse_constant=lambda _: None,
    strict=False,
)
_PANDAS_METADATA = ("index", "schema.fields", "schema.primaryKey")


class NotJson(InputError):
    """It may be prose that only starts as JSON would."""


def read_json(file: TextFile, expected_columns: Collection[str]) -> Table:
    first, names = list(islice(json_values(file), 2)), known_names(expected_columns)
    document = _rows_in_document(first[0], file.name, names) if len(first) == 1 else None
    kind = "JSON Lines" if document is None else "JSON"

    def rows() -> Iterable[Any]:
        lines = map(_rows_in_line, json_values(file))
        return chain.from_iterable(lines) if document is None else document

    def records() -> Iterator[Record]:
        for number, row in enumerate(rows(), start=1):
            if not isinstance(row, dict):
                deque(rows(), maxlen=0)  # A syntax error further on would be the real cause.
                raise InputError(
                    f"{file.name}, row {number}: expected an object such as "
                    '{"text": "...", "label": "..."}.'
                )
            yield row

    if not first or document == [] or dict in map(type, rows()):
        return record_table(file.name, kind, records, disk_size=file.disk_size)
    if list not in map(type, rows()):  # Only texts, of which a blank one is a row like any other.
        count = sum(1 for _ in rows()) if document is None else len(document)
        return Table(file.name, kind, ("text",), LazyRows(lambda: zip(map(as_cell, rows())), count))
    lists = [row if isinstance(row, list) else [row] for row in rows()]
    width = max(map(len, lists))
    check_expansion(file.name, file.disk_size, cells=len(lists) * width)
    grid = [(*map(as_cell, row), *[""] * (width - len(row))) for row in lists]
    if width <= 1:
        return Table(file.name, kind, ("text",), Rows.spill(row or ("",) for row in grid))
    return grid_table(file.name, kind, grid, expected_columns)


def json_values(file: TextFile) -> Iterator[Any]:
    """A block at a time. A value that runs past its block is tried again with twice the text."""
    blocks = file.blocks()
    text, position, lines_before, wanted, error = "", 0, 0, 1, None
    while more := list(islice(blocks, wanted)):
        while not more[-1].endswith(("\n", "\r")) and (rest := next(blocks, "")):
            more.append(rest)  # Only JSON may have lines of any length.
        lines_before += text.count("\n", 0, position)
        text, position, error = text[position:] + "".join(more), 0, None
        more.clear()
        while start := _NEXT_VALUE.match(text, position):
            position = start.end()
            try:
                value, end = _DECODER.raw_decode(text, position)
                if text.count("[", position, end) + text.count("{", position, end) > JSON_DEPTH:
                    _check_depth(value)
            except (json.JSONDecodeError, RecursionError) as cause:
                error = _error(file.name, cause, text.count("\n", 0, position), lines_before)
                break
            except MemoryError:
                raise InputError(
                    f"{file.name} does not fit in memory as one JSON value. Save it as JSON "
                    "Lines or CSV, which are read row by row."
                ) from None
            position = end
            yield value
        wanted = 2 * wanted if error and not position else 1
    if error:
        raise error


def _error(name: str, cause: Exception, line: int, lines_before: int) -> InputError:
    place = f"{name}, line {lines_before + line + 1}: the value that starts here"
    if isinstance(cause, json.JSONDecodeError):
        where = f"line {lines_before + cause.lineno} column {cause.colno}"
        return NotJson(f"{place} is not valid JSON ({cause.msg}: {where}).")
    return InputError(f"{place} is nested over {JSON_DEPTH} deep. Flatten it.")


def _check_depth(value: object) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(JSON_DEPTH):
        inner = chain.from_iterable(x.values() if type(x) is dict else x for x in level)
        if not (level := [x for x in inner if type(x) is dict or type(x) is list]):
            return
    raise RecursionError


def _rows_in_line(value: Any) -> list[Any]:
    """A line is one row, unless it is a page of them."""
    if isinstance(value, dict) and not any(" " in v for v in value.values() if isinstance(v, str)):
        pages = [rows for rows in _lists_in(value).values() if _is_list_of(dict, rows)]
        own_texts = count_known(list(value), TEXT_NAMES.union(TOKEN_NAMES))
        if len(pages) == 1 and count_known(pages[0][0], TEXT_NAMES) > own_texts:
            return pages[0]
    return value if _is_list_of(dict, value) else [value]


def _rows_in_document(value: Any, name: str, names: frozenset[str]) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if _is_one_document(value):
        return [value]
    keys, inner = list(value), list(value.values())
    if isinstance(value.get("columns"), list) and _is_list_of(list, value.get("data")):
        return _as_records(list(map(str, value["columns"])), value["data"], name)  # orient="split"
    if keys and all(map(str.isdigit, keys)) and not any(isinstance(v, dict | list) for v in inner):
        return inner  # A pandas Series.
    if _is_list_of(dict, inner) and _is_nested_table(value):
        return inner if _is_keyed_by_row(value, names) else _transposed(value)

    # Otherwise it is one row, or wraps the rows or the columns, as {"data": [...]} does.
    texts = [key for key in keys if isinstance(value[key], str) and name_key(key) in TEXT_NAMES]
    lists = {key: rows for key, rows in _lists_in(value).items() if key not in _PANDAS_METADATA}
    nested = (key for key, rows in lists.items() if isinstance(rows[0], dict | list))
    tables = [key for key in nested if name_key(key) not in LABEL_NAMES]
    if tables and "text" not in map(name_key, [*texts, *lists]):
        if len(tables) > 1:
            raise InputError(
                f"{name} holds several tables: {quote_list(tables)}. Save each in its own file."
            )
        return lists[tables[0]]
    if texts or not lists:
        return [value]
    if len(set(map(len, lists.values()))) > 1:
        raise InputError(
            f"{name}: the columns {quote_list(lists)} differ in length. Give each a value per row."
        )
    return _as_records(list(lists), list(zip(*lists.values(), strict=True)), name)


def _is_one_document(value: dict[str, Any]) -> bool:
    """Whether its lists are one text's tokens and annotations, and not columns or rows."""
    if _is_list_of(dict, value.get("annotations")) and isinstance(value.get("data"), dict):
        return True
    texts = (x for key, x in value.items() if name_key(key) in TEXT_NAMES and isinstance(x, str))
    has_spans = bool(value.keys() & {"spans", "entities", "aspects"}) and any(texts)
    return has_spans or any(_is_list_of(str, value.get(name)) for name in TOKEN_NAMES)


def _lists_in(value: dict[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    """The lists that are not empty, by their path."""
    lists: dict[str, list[Any]] = {}
    for key, inner in value.items():
        if isinstance(inner, dict):
            lists |= _lists_in(inner, f"{prefix}{key}.")
        elif isinstance(inner, list) and inner:
            lists[prefix + key] = inner
    return lists


def _is_nested_table(table: dict[str, dict[str, Any]]) -> bool:
    """Whether objects in an object are a table, and not wrappers around one."""
    first, *others = table.values()
    if others:
        return all(first.keys() & other.keys() for other in others)
    return not _lists_in(first) or any(map(str.isdigit, [*first, *table]))


def _is_keyed_by_row(table: dict[str, dict[str, Any]], names: frozenset[str]) -> bool:
    """pandas keys a table by column and then by row, or the other way round."""

    def like_columns(keys: list[str]) -> tuple[int, bool, int]:
        return count_known(keys, names), not all(map(str.isdigit, keys)), -len(keys)

    return like_columns(list(next(iter(table.values())))) > like_columns(list(table))


def _transposed(table: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for column, cells in table.items():
        for index, cell in cells.items():
            rows.setdefault(index, {})[column] = cell
    return list(rows.values())


def _as_records(columns: list[str], rows: list[Any], name: str) -> list[dict[str, Any]]:
    for number, row in enumerate(rows, start=1):
        if len(row) != len(columns):
            raise InputError(f"{name}, row {number}: it has {len(row)} cells, not {len(columns)}.")
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)
