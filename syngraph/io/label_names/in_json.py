"""Label names in JSON: a list of names or of objects, or an object with a key for each label."""

import re
from typing import Any

from syngraph.data.labels import structure
from syngraph.data.table import Typed, as_cell, cell_text
from syngraph.errors import InputError
from syngraph.io.formats.headers import name_key
from syngraph.io.formats.json import NotJson, json_values
from syngraph.io.formats.text_file import TextFile
from syngraph.io.label_names.entry import Entry
from syngraph.io.label_names.in_lines import COMMENT
from syngraph.io.label_names.in_tables import DESCRIPTION_HEADINGS, NAME_HEADINGS, names_in_rows

_START = re.compile(r"""\s*(\[\s*([\[{"'\]]|-?\d+\s*,)|\{\s*["'}])""")  # Unlike "[urgent]".
_WRAPPERS = (*NAME_HEADINGS, "label2id", "id2label")


def names_in_json(file: TextFile) -> list[Entry] | None:
    """``None`` if it is not JSON."""
    text = "".join(line for line in file.lines() if not COMMENT.match(line))
    if not _START.match(text) and file.suffix not in (".json", ".jsonl"):
        return None
    try:
        values = list(json_values(file))
    except NotJson:
        if isinstance(literal := structure(text), str):  # Python prints single quotes.
            raise
        values = [literal]
    return _entries(file.name, values[0] if len(values) == 1 else values)


def _entries(file: str, value: Any) -> list[Entry]:
    if isinstance(value, dict):
        nested = [key for key, inner in value.items() if isinstance(inner, list | dict)]
        wrappers = nested if len(value) == 1 else [x for x in nested if name_key(x) in _WRAPPERS]
        if wrappers and (len(wrappers) == len(nested) or len(nested) < len(value)):
            return _entries(file, value[wrappers[0]])
        return [Entry(f"key {key!r}", key, _description(inner)) for key, inner in value.items()]
    items = value if isinstance(value, list) else [value]
    if items and all(isinstance(item, dict) for item in items):
        keys = tuple(dict.fromkeys(key for item in items for key in item))
        if len(keys) == len(items) > 1 and all(len(item) == 1 for item in items):
            return _entries(file, {key: item[key] for key, item in zip(keys, items, strict=True)})
        rows = [tuple(as_cell(item.get(key)) for key in keys) for item in items]
        return names_in_rows(file, [keys, *rows], has_header=True)
    if items and all(isinstance(item, list) for item in items):
        return names_in_rows(file, [tuple(map(as_cell, item)) for item in items])
    if any(isinstance(item, dict | list) for item in items):
        raise InputError(f"{file} mixes names with objects or lists. Write every label alike.")
    return [Entry(f"item {at}", cell_text(as_cell(x))) for at, x in enumerate(items, start=1)]


def _description(value: object) -> str:
    """A number is the label's id, and describes nothing."""
    if isinstance(value, dict):
        value = next((x for key, x in value.items() if name_key(key) in DESCRIPTION_HEADINGS), "")
    return "" if isinstance(cell := as_cell(value), Typed) else cell_text(cell, ", ")
