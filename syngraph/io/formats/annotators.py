"""doccano's file for each annotator, joined into one table with columns for each one's work."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from syngraph.data.options import Hints
from syngraph.data.table import Cell, Row, Table
from syngraph.errors import InputError
from syngraph.io.formats.lines import is_doccano_lines, read_fasttext
from syngraph.io.formats.parts import Reader
from syngraph.io.formats.raw_file import read_raw
from syngraph.io.formats.rows import Rows
from syngraph.io.formats.text_file import TextFile
from syngraph.utils.formatting import quote_list
from syngraph.utils.progress import quiet

log = logging.getLogger(__name__)

ANNOTATOR_FILES = "a file for each annotator"
OF = " of "  # As in the column "label of anna".
_ANSWERS = ("label", "cats", "entities", "relations")
_SUFFIXES = (".jsonl", ".json", ".csv", ".txt")
_SHARED_FILE = "all"  # doccano's name for the one file of a project with shared annotations.


def find_annotators(files: Sequence[Path], hints: Hints, read: Reader) -> list[tuple[Path, ...]]:
    """The sets of doccano's files that are in one folder and have examples in common."""
    folders: dict[tuple[Path, str], dict[Path, Table]] = defaultdict(dict)
    for file in files if len(files) > 1 else ():
        if table := _read_one(file, hints, read):
            folders[file.absolute().parent, file.suffix][file] = table

    def overlap(tables: dict[Path, Table]) -> bool:
        keys = [set(map(hash, table.select("id", "text"))) for table in tables.values()]
        return len(set().union(*keys)) < sum(map(len, keys))

    return [tuple(tables) for tables in folders.values() if overlap(tables)]


def read_annotators(files: Sequence[Path], hints: Hints, read: Reader) -> Table | None:
    """A row for each example, or ``None`` unless doccano wrote all the files."""
    tables: dict[str, Table] = {}
    for file in files:
        if (table := _read_one(file, hints, read)) is None or file.stem in tables:
            return None
        tables[file.stem] = table
    if len(tables) < 2 or not any(table.rows for table in tables.values()):
        return None
    columns = dict.fromkeys(x for table in tables.values() if table.rows for x in table.columns)
    own = [name for name in _ANSWERS if any(table.has(name) for table in tables.values())]
    shared = [name for name in columns if name.lower() not in (*own, "comments")]
    examples: dict[Row, Row] = {}
    work: dict[Row, dict[str, Cell]] = defaultdict(dict)
    for annotator, table in tables.items():
        for cells in table.select("id", "text", *own, *shared):
            examples.setdefault(key := cells[:2], cells[2 + len(own) :])
            work[key] |= {x + OF + annotator: y for x, y in zip(own, cells[2:], strict=False) if y}
    name = str(files[0].absolute().parent if files[0].parent == Path() else files[0].parent)
    if hints.labelled:
        log.warning(
            "%s: read %s as doccano's annotators, so the majority decides. If one file corrects "
            "the others, move it to another folder and give it last.",
            name,
            quote_list(tables),
        )
    added = [column + OF + annotator for annotator in tables for column in own]
    rows = ((*row, *(work[key].get(x, "") for x in added)) for key, row in examples.items())
    return Table(name, ANNOTATOR_FILES, (*shared, *added), Rows.spill(rows))


def _read_one(path: Path, hints: Hints, read: Reader) -> Table | None:
    if path.suffix not in _SUFFIXES or path.stem == _SHARED_FILE or not path.is_file():
        return None
    with quiet(), suppress(InputError):  # The reader of other files will say what is wrong.
        file = TextFile(read_raw(path), hints.options.encoding)
        start = next(file.blocks())
        if start.strip() in ("", "[]"):  # Only confirmed examples were exported, and there is none.
            return Table(file.name, ANNOTATOR_FILES, (), ())
        if path.suffix == ".txt":
            return read_fasttext(file) if is_doccano_lines(file) else None
        if "Comments" in start:
            table = read(path, replace(hints, labelled=True))
            is_doccano = table.has("id", "text", "Comments") and any(map(table.has, _ANSWERS))
            return table if is_doccano else None
    return None
