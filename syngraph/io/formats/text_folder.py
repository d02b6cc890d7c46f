"""A folder of text files. Each file is a row, and the name of its subfolder is its label."""

import logging
import os
import re
from collections import Counter
from pathlib import Path

from syngraph.data.example import encodable
from syngraph.data.labels import NoLabels
from syngraph.data.options import Hints
from syngraph.data.table import Row, Table
from syngraph.errors import InputError
from syngraph.io.formats import parts
from syngraph.io.formats.raw_file import is_junk_file, read_raw
from syngraph.io.formats.rows import Rows
from syngraph.io.formats.text_file import TextFile, note_guessed_encoding
from syngraph.utils.files import without_outputs
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

_ABOUT = re.compile(r"readme|licen[cs]e", re.IGNORECASE)


def read_folder(folder: Path, hints: Hints, read: parts.Reader) -> Table:
    files = [path.relative_to(folder) for path in without_outputs(all_files(folder))]
    files.sort(key=natural_order)
    unlabelled = [file for file in files if len(file.parts) == 1]
    if len(unlabelled) == len(files) and (table := _read_flat(folder, files, hints, read)):
        return table
    labelled, encoding = hints.labelled, hints.options.encoding
    if labelled and unlabelled:
        files = [file for file in files if len(file.parts) > 1]
    if tables := list(filter(parts.is_table, files or unlabelled)):
        raise InputError(
            f"{folder} has no file named train, val or test, and holds tables such as {tables[0]}. "
            "Name one file, and any others with --val and --test. To join tables, give them names "
            "that differ only in a number, as train-1.csv and train-2.csv do. A table's name is "
            "its label only if it has just one column."
        )
    if not files:
        raise NoLabels(
            f"{folder} has no file named train, val or test, such as train.csv, and no folder of "
            "text files for each label. Sort its texts into such folders, or name a labelled file."
        )
    if labelled and unlabelled:
        names = quote_list(map(str, unlabelled), 3)
        log.warning("%s: left out %s, which no label's folder contains.", folder, names)

    guesses: Counter[str | None] = Counter()

    def as_row(file: Path) -> Row:
        text = TextFile(read_raw(folder / file), encoding)
        guesses[text.guessed_encoding] += 1
        label = tuple(map(encodable, file.parts[:-1][:1]))
        return encodable(file.as_posix()), "".join(text.verbatim_blocks()).rstrip("\r\n"), label

    rows = Rows.spill(map(as_row, files))
    for guess in filter(None, guesses):
        note_guessed_encoding(f"The text of {plural(guesses[guess], 'file')} in {folder}", guess)
    return Table(str(folder), "a folder of text files", ("file", "text", "label"), rows)


def _read_flat(folder: Path, files: list[Path], hints: Hints, read: parts.Reader) -> Table | None:
    """A folder without subfolders may hold the parts of one table."""
    paths = [folder / x for x in files if not _ABOUT.match(x.name) and x.name != "_SUCCESS"]
    if (
        paths
        and parts.is_table(paths[0])
        and parts.are_numbered(paths)
        and re.search(r"\d", paths[0].stem)
    ):
        return parts.read_numbered(paths, hints, read)
    return parts.read_file_per_label(paths, hints, read) if paths and hints.labelled else None


def all_files(folder: Path) -> list[Path]:
    """The files, at any depth, that could be read as input."""

    def fail(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    # A label's folder may be a link. Links further down are not followed, since they can loop.
    tops = list_folder(folder)
    walks = (step for top in tops if top.is_dir() for step in os.walk(top, onerror=fail))
    paths = [*tops, *(Path(parent, name) for parent, _, names in walks for name in names)]
    return [x for x in paths if x.is_file() and not is_junk_file(x.relative_to(folder))]


def list_folder(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if not is_junk_file(path.relative_to(folder)))
    return sorted(paths, key=natural_order)


def natural_order(file: Path) -> list[str]:
    """The order that a file manager shows: 2.txt comes before 10.txt."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in file.parts]
