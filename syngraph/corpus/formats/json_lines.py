"""JSON Lines: one object a line. A JSON array of objects is read alike."""

import json
import re
from collections.abc import Iterator

from syngraph.corpus.example import encodable
from syngraph.corpus.table import Cell, Table, cell_text
from syngraph.corpus.text_file import TextFile
from syngraph.errors import InputError

_BETWEEN_VALUES = re.compile(r"(?:[\s\ufeff]|(?:#|//).*)*")  # Space, and comment lines.

# Numbers stay as written. pandas writes a column of integers with a gap as 5.0, which is 5.
_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=lambda written: re.sub(r"\.0+$", "", written),
    parse_constant=lambda _: None,
    strict=False,
)


def read_json_lines(file: TextFile) -> Table:
    records = []
    for row, record in enumerate(_values(file), start=1):
        if not isinstance(record, dict):
            raise InputError(
                f"{file.name}, row {row}: expected an object such as "
                '{"text": "...", "label": "..."}.'
            )
        records.append(record)
    if len(records) == 1 and not any(isinstance(value, str) for value in records[0].values()):
        raise InputError(
            f"{file.name} is one JSON object, not one object a row. "
            'From pandas, write it with orient="records".'
        )
    keys = tuple(dict.fromkeys(key for record in records for key in record))
    rows = [tuple(_cell(record.get(key)) for key in keys) for record in records]
    return Table(file.name, "JSON Lines", tuple(map(encodable, keys)), rows)


def _values(file: TextFile) -> Iterator[object]:
    text = "".join(file.lines())
    position = 0
    while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
        try:
            value, position = _DECODER.raw_decode(text, gap.end())
        except (json.JSONDecodeError, RecursionError) as error:
            line = text.count("\n", 0, gap.end()) + 1
            cause = error if isinstance(error, ValueError) else "it is nested too deeply"
            raise InputError(
                f"{file.name}, line {line}: the value that starts here is not valid JSON ({cause})."
            ) from None
        yield from value if isinstance(value, list) else [value]


def _cell(value: object) -> Cell:
    match value:
        case None:
            return ""
        case str():
            return encodable(value)
        case list():
            return tuple(cell_text(_cell(item)) for item in value)
        case _:
            return encodable(json.dumps(value, ensure_ascii=False))
