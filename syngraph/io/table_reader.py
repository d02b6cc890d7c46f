"""The one reader that serves every command: a file in, examples out."""

import logging
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress

from pyarrow import compute

from syngraph.data.arrow_examples import Examples
from syngraph.data.input_file import InputFile
from syngraph.data.labels import (
    NoLabels,
    count_known_labels,
    normalize_label,
)
from syngraph.data.options import SPLIT_BY_NAME, Hints, ReadOptions
from syngraph.data.table import Table, cell_text
from syngraph.errors import InputError
from syngraph.io.annotations import find_annotations
from syngraph.io.columns import Columns, is_clearly_label
from syngraph.io.formats.detect import Source, opened, read_table
from syngraph.io.formats.lines import PLAIN_LINES
from syngraph.io.label_columns import note_other_separator
from syngraph.io.marked_file import read_marked
from syngraph.io.markup import find_markup
from syngraph.io.suggestion_sheet import guessed_columns
from syngraph.io.summary import summary
from syngraph.io.table_examples import read_columns
from syngraph.io.target_columns import note_unnamed_targets
from syngraph.io.target_rows import as_documents
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.limits import check_label_count
from syngraph.utils.progress import quiet

log = logging.getLogger(__name__)

_MOJIBAKE = re.compile("Ã[¡-¿]|â€[™œ“”]")  # UTF-8, read as Windows-1252.


def read_file(
    source: Source,
    options: ReadOptions,
    *,
    labelled: bool,
    remembered: ReadOptions | None = None,
    known_labels: Collection[str] = (),
    not_labels: Collection[str] = (),
    lines_up: bool = True,
) -> InputFile:
    """Read a file or a folder of texts, and log a summary of it. See ``Hints``.

    ``lines_up`` is whether each of its rows will get a row of results.
    """
    if options.task == "text-classification" and options.target_columns:
        raise InputError("Give either --task text-classification or --target-column, not both.")
    hints = Hints(options, labelled, remembered or ReadOptions(), known_labels, not_labels)
    table = read_table(source, hints)
    if not table.rows and (labelled or not table.columns):
        raise InputError(f"{table.name} has no rows.")

    file, columns = _read_for_task(table, hints)
    table, examples = file.table, file.examples
    assert isinstance(examples, Examples)
    labels = dict.fromkeys(compute.list_flatten(examples.table["labels"]).unique().to_pylist())
    check_label_count(labels, table.name)
    if columns.is_guess:
        _check_guess(file, labels, hints)
    splits = [] if columns.split is None else _split_of_rows(table, columns.split, hints)
    if labelled and hints.task == "extraction" and file.target_columns:
        file, labels = as_documents(file, splits), {}
    if splits:
        rows = {x: compress(file.examples, map(x.__eq__, splits)) for x in dict.fromkeys(splits)}
        file = replace(file, splits={x: Examples.spill(each) for x, each in rows.items()})
    log.info("%s", summary(file, labels))
    if guessed := [name for name in file.label_columns if name in guessed_columns(table)]:
        log.warning("%s: %r holds a model's guesses, not checked labels.", table.name, guessed[0])
    note_other_separator(labels)
    _check_mojibake(table, examples)
    blank = compute.sum(compute.equal(examples.table["text"], "")).as_py()
    if blank and lines_up and not labelled:
        note = "%s: kept %s, so that the results line up with the file. Delete any unwanted ones."
        log.info(note, table.name, plural(blank, "empty row"))
    # A prediction carries its own note on missing columns.
    if labelled and len(texts := hints.remembered.text_columns) > len(file.text_columns):
        note = "The model learned from the columns %s, but %s has fewer text columns."
        log.warning(note, quote_list(texts), table.name)
    return file


def read_partly_labelled(
    source: Source,
    options: ReadOptions,
    *,
    remembered: ReadOptions | None,
    known_labels: Collection[str],
    not_labels: Collection[str] = (),
) -> InputFile:
    """Read a file with its labels if it has any, and otherwise as unlabelled texts."""
    read = partial(read_file, source := opened(source), remembered=remembered, lines_up=False)
    texts_alone = options.with_label_columns(())
    try:
        return read(options, labelled=True, known_labels=known_labels, not_labels=not_labels)
    except NoLabels:
        pass
    except InputError:  # Prose with commas makes a broken table.
        with quiet():
            if read_table(source, Hints(texts_alone, labelled=False)).format != PLAIN_LINES:
                raise
    return read(texts_alone, labelled=False)


def _read_for_task(table: Table, hints: Hints) -> tuple[InputFile, Columns]:
    if markup := find_markup(table, hints):
        return read_marked(markup, hints)
    needs_marks = hints.labelled and hints.task in ("target-classification", "extraction")
    asked = hints.options.task is not None or hints.task == "extraction"
    lacks_columns = not hints.options.target_columns and not hints.has_target_columns(table)
    if needs_marks and asked and lacks_columns:
        raise NoLabels(
            f"{table.name} marks no spans or targets, which {hints.task} needs. Give each row a "
            "list of 'spans', each with a 'start', an 'end' and a 'label', or name a "
            "--target-column."
        )
    file, columns = read_columns(table, hints, find_annotations(table, hints))
    if hints.labelled and hints.task is None and len(columns.text) == 1:
        labels = () if isinstance(columns.label, str) else columns.label
        taken = {*columns.text, *labels, columns.group, columns.split}
        note_unnamed_targets(table, columns.text[0], taken)
    return file, columns


def _split_of_rows(table: Table, at: int, hints: Hints) -> list[str]:
    """Empty if the column does not split the rows. A row whose cell is empty is for training."""
    name = table.columns[at]
    values = [normalize_label(cell_text(row[at])) or "train" for row in table.rows]
    if unknown := [value for value in dict.fromkeys(values) if value not in SPLIT_BY_NAME]:
        found = (
            f"{table.name}: {name!r} has {quote_list(unknown, 3)} instead of train, val or test."
        )
        if hints.options.split_column:
            raise InputError(f"{found} Fix those cells, or name another --split-column.")
        log.warning("%s It will not split the rows until you fix those cells.", found)
        return []
    splits = [SPLIT_BY_NAME[value] for value in values]
    # Without training rows, "dev" and "test" may be anything, or the file is one split already.
    if len(counts := Counter(splits)) == 1 or not ("train" in counts or hints.options.split_column):
        return []
    sizes = ", ".join(f"{count:,} {split}" for split, count in counts.items())
    log.info("%s: %r marks %s rows. --split-column '' ignores it.", table.name, name, sizes)
    return splits


def _check_guess(file: InputFile, labels: Collection[str], hints: Hints) -> None:
    """A file that lacks the training file's label column may have no labels at all."""
    expected, found = hints.remembered.label_columns, quote_list(file.label_columns)
    if not labels or not hints.known_labels or expected == file.label_columns:
        return
    name = file.table.name
    place = f"{name} has no column {quote_list(expected)}" if expected else name
    has_clear_name = not expected and any(map(is_clearly_label, file.label_columns))
    if not has_clear_name and not count_known_labels(labels, hints.known_labels):
        raise NoLabels(
            f"{place}: {found} has none of the known labels. Add them, or name their column with "
            "--label-column."
        )
    if expected:
        log.warning("%s, so its labels are taken from %s.", place, found)


def _check_mojibake(table: Table, examples: Examples) -> None:
    """Warn about garbled text, which may be a quotation. Refuse it if our guess caused it."""
    guess, texts = table.guessed_encoding, examples.table["text"]
    numbered = enumerate((text for chunk in texts.chunks for text in chunk.to_pylist()), start=1)
    if not (rows := [row for row, text in numbered if _is_mojibake(text, guess)]):
        return
    count, where = plural(len(rows), "text"), quote_list(rows, 3)
    found = f"{table.name}: the accents of {count} look garbled, as in 'cafÃ©' (row {where})."
    if guess and 2 * len(rows) >= len(texts) - compute.sum(compute.string_is_ascii(texts)).as_py():
        raise InputError(
            f"{found} It seems to be UTF-8 with a few bad bytes. --encoding utf-8 names the line "
            f"to fix, and --encoding {guess} reads it as it is."
        )
    log.warning("%s The file was probably opened in a wrong encoding, and saved again.", found)


def _is_mojibake(text: str, guessed_encoding: str | None) -> bool:
    """Whether a text is UTF-8 that was read as Windows-1252, or as the guessed encoding."""
    if guessed_encoding:
        with suppress(UnicodeError):
            return not text.encode(guessed_encoding).decode("utf-8").isascii()
    return _MOJIBAKE.search(text) is not None
