"""One table from several files: numbered parts, texts and their labels, or a file per label."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from os.path import commonpath
from pathlib import Path

from syngraph.data.example import encodable, is_blank
from syngraph.data.options import Hints, ReadOptions
from syngraph.data.table import Row, Table, cell_text
from syngraph.errors import InputError
from syngraph.io.formats.headers import name_key
from syngraph.io.formats.raw_file import plain_name
from syngraph.io.formats.rows import Rows
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

Reader = Callable[[Path, Hints], Table]

_TABLE_SUFFIXES = {".csv", ".tsv", ".jsonl", ".xlsx", ".xls", ".parquet", ".conllu", ".safetensors"}
_LABEL_WORDS = {"label", "labels", "y"}
_WORD = re.compile(r"[^\W_]+")
_PART_OF = re.compile(r"-\d+-of-(\d+)")
_NUMBERING = re.compile(r"-[0-9a-f]{16}\b|\d+")  # Hugging Face may add a hash to the number.


def are_numbered(files: Sequence[Path]) -> bool:
    """Whether their names differ only in numbers."""
    names = [plain_name(file.name).name for file in files]
    return len(set(names)) == len(names) and len({_NUMBERING.sub("", x) for x in names}) == 1


def holds_labels(file: Path) -> bool:
    return bool(_LABEL_WORDS.intersection(_WORD.findall(file.name.lower())))


def read_parts(files: Sequence[Path], hints: Hints, read: Reader) -> Table:
    """Join the files of one split in the way that their names suggest."""
    if are_numbered(files):
        return read_numbered(files, hints, read)
    if sorted(map(holds_labels, files)) == [False, True]:
        texts, labels = sorted(files, key=holds_labels)
        return _side_by_side(texts, labels, hints, read)
    if table := read_file_per_label(files, hints, read):
        return table
    raise InputError(
        f"{files[0].parent} has several files for one split: {quote_list(x.name for x in files)}. "
        "If they are copies, keep one. If they are parts, give them names that differ only in a "
        "number, as train-1.csv and train-2.csv do."
    )


def read_numbered(files: Sequence[Path], hints: Hints, read: Reader) -> Table:
    """Join the parts in order, with their columns matched by name."""
    if (part := _PART_OF.search(files[0].name)) and int(part[1]) != len(files):
        count = plural(int(part[1]), "part")
        log.warning("%s is one of %s, and its folder has %d.", files[0], count, len(files))
    tables = [read(file, hints) for file in files]
    first, *others = tables = [table for table in tables if table.rows] or tables[:1]
    if not others:
        return first
    columns, texts = first.columns, _longest_cells(first)
    for table in others:
        if sum(map(first.has, table.columns)) < min(2, len(first.columns)):
            raise InputError(
                f"{table.name} has the columns {quote_list(table.columns)}, and {first.name} has "
                f"{quote_list(first.columns)}. Give the parts the same header."
            )
        if 2 * len(texts & (own := _longest_cells(table))) > min(len(texts), len(own)):
            note = "%s repeats most of %s. If they are versions or folds, and not parts, name one."
            log.warning(note, table.name, first.name)
        joined = replace(first, columns=columns)
        columns += tuple(x for x in table.columns if not joined.has(x))
    parts = (table.rows if table.columns == columns else table.select(*columns) for table in tables)
    rows = Rows.spill(row for part in parts for row in part)
    trees = [tree for table in tables for tree in table.trees or ()]
    name = f"{first.name} and {plural(len(others), 'more part')}"
    return Table(name, first.format, columns, rows, trees if len(trees) == len(rows) else None)


def _longest_cells(table: Table) -> set[str]:
    return {max(map(cell_text, row), key=len) for row in table.sample().rows}


def read_file_per_label(files: Sequence[Path], hints: Hints, read: Reader) -> Table | None:
    """``None`` unless each has only texts, and a name that differs from the others in words."""
    words = [_WORD.findall(file.name) for file in files]
    shared = set(words[0]).intersection(*words) | {"txt", "gz"}
    labels = [encodable("_".join(word for word in name if word not in shared)) for name in words]
    are_names = len(set(labels)) == len(files) > 1 and all(x[:1].isalpha() for x in labels)
    are_documents = are_numbered(files) or re.search(r"\d\d", " ".join(labels))
    if not are_names or are_documents:
        return None
    tables = []
    for file in files:
        tables.append(table := read(file, replace(hints, labelled=False)))
        if len(table.columns) != 1 or len(table.rows) < 2:
            return None
    name, named = commonpath(files), dict(zip(labels, tables, strict=True))
    log.warning("%s: read each line as a text, with its file's name as its label.", name)
    texts = ((cell_text(text), label) for label, table in named.items() for [text] in table.rows)
    rows = Rows.spill((text, (label,)) for text, label in texts if not is_blank(text))
    return Table(name, "a file for each label", ("text", "label"), rows)


def is_table(file: Path) -> bool:
    return plain_name(file.name).suffix in _TABLE_SUFFIXES


def _side_by_side(text_file: Path, label_file: Path, hints: Hints, read: Reader) -> Table:
    texts = read(text_file, replace(hints, labelled=False))
    as_lines = ReadOptions(encoding=hints.options.encoding, line_format="{text}")
    options = hints.options if is_table(label_file) else as_lines
    labels = read(label_file, replace(hints, options=options, labelled=False))
    if (count := _count_rows(texts)) != _count_rows(labels) or "label" in texts.columns:
        if len(texts.columns) == 1:
            raise InputError(
                f"{texts.name} has {plural(count, 'row')}, and {labels.name} has "
                f"{_count_rows(labels):,}. Give each text one label, in the same order."
            )
        log.info("Left out %s, which does not add a label to each row.", labels.name)
        return read(text_file, hints)

    names = ("label",) if len(labels.columns) == 1 else labels.columns
    ids = _shared_ids(texts, labels) if len(names) > 1 else {}
    pairs = zip(texts.select(*ids), labels.select(*ids.values()), strict=False)
    if any(left != right for left, right in pairs):
        raise InputError(f"{texts.name} and {labels.name} have different ids. Sort both by id.")
    added = [at for at, name in enumerate(names) if name not in ids.values()]
    columns = (*texts.columns, *("label" if len(added) == 1 else names[at] for at in added))
    pairs = zip(texts.rows, labels.rows, strict=False)
    rows: Sequence[Row] = Rows.spill((*left, *(right[at] for at in added)) for left, right in pairs)
    return replace(
        texts, format=f"{texts.format} beside {label_file.name}", columns=columns, rows=rows
    )


def _shared_ids(texts: Table, labels: Table) -> dict[str, str]:
    """The columns that both have: by their names, or else the first ones, by their values."""
    shared = {x: y for x in texts.columns for y in labels.columns if name_key(x) == name_key(y)}
    if named := {x: y for x, y in shared.items() if not x.isdigit()}:
        return named
    are_alike = {row[0] for row in texts.rows} == {row[0] for row in labels.rows}
    return {texts.columns[0]: labels.columns[0]} if are_alike else {}


def _count_rows(table: Table) -> int:
    """Blank lines at the end do not count."""
    return max((number for number, row in enumerate(table.rows, start=1) if any(row)), default=0)
