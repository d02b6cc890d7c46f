"""Labels that the user names, each with the words that describe it.

A list of names is too short for the guesses that find a data file's header and columns, and a
name such as "question" would pass for a heading. So only the cells come from ``data.formats``.
"""

import logging
from pathlib import Path

from syngraph.data.labels import labels_in
from syngraph.errors import InputError
from syngraph.io.formats.excel import read_sheets
from syngraph.io.formats.parquet import read_parquet
from syngraph.io.formats.raw_file import RawFile, read_raw
from syngraph.io.formats.text_file import TextFile, note_guessed_encoding
from syngraph.io.label_names.entry import Entry
from syngraph.io.label_names.in_json import names_in_json
from syngraph.io.label_names.in_lines import names_in_lines
from syngraph.io.label_names.in_tables import names_in_csv, names_in_rows, names_in_sheets
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.limits import check_label_count

log = logging.getLogger(__name__)


def read_label_names(path: Path) -> dict[str, str]:
    """From a list, a table or JSON. A name without a description describes itself."""
    file = read_raw(path)
    names: dict[str, str] = {}
    for place, written, description in _entries(file):
        name = next(iter(labels_in(written)), None)
        if name is None:
            raise InputError(f"{file.name}, {place}: it has no name. Add one, or delete it.")
        if name in names:
            raise InputError(
                f"{file.name}, {place}: {quote_list([name])} is named twice. Keep one, or put "
                "double quotes around a name that has a colon."
            )
        names[name] = description.strip() or name
        check_label_count(names, file.name)
    if not names:
        raise InputError(f"{file.name} is empty. Give each label's name a line.")
    log.info("%s: %s (%s).", file.name, plural(len(names), "label"), quote_list(names, 5))
    return names


def _entries(raw: RawFile) -> list[Entry]:
    if raw.is_workbook:
        return names_in_sheets(raw.name, read_sheets(raw, None))
    if raw.is_parquet:
        table = read_parquet(raw)
        return names_in_rows(raw.name, [table.columns, *table.rows], has_header=True)
    file = TextFile(raw, None)
    if file.guessed_encoding:
        note_guessed_encoding(file.name, file.guessed_encoding)
    for read in (names_in_json, names_in_csv):
        if (entries := read(file)) is not None:
            return entries
    return names_in_lines(file.name, file.lines())
