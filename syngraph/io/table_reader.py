"""The one reader that serves every command: a file in, examples out."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress, repeat

from pyarrow import compute

from syngraph.data.arrow_examples import Examples
from syngraph.data.example import Example, check_text, is_blank
from syngraph.data.input_file import InputFile
from syngraph.data.labels import (
    NO_LABEL,
    Answer,
    Labels,
    LeftOut,
    NoLabels,
    NotLabels,
    count_known_labels,
    normalize_label,
)
from syngraph.data.options import SPLIT_BY_NAME, Hints, ReadOptions
from syngraph.data.spans import SpanChecker
from syngraph.data.table import Row, Table, cell_text, holds_objects
from syngraph.data.targets import (
    Target,
    TargetLocator,
    check_target_length,
    spelled_alike,
    tree_with_appended,
)
from syngraph.errors import InputError
from syngraph.io.annotations import find_annotations
from syngraph.io.columns import Columns, TargetColumns, choose_columns, is_clearly_label
from syngraph.io.formats.detect import Source, opened, read_table
from syngraph.io.formats.lines import PLAIN_LINES
from syngraph.io.label_columns import column_labels, note_other_separator
from syngraph.io.suggestion_sheet import guessed_columns
from syngraph.io.write import needs_guard
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.limits import check_label_count
from syngraph.utils.progress import quiet

log = logging.getLogger(__name__)

_OFFSET = re.compile(r"-?[0-9]{1,12}(\.0*)?")  # pandas writes 5.0 in a column with a gap.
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
    hints = Hints(options, labelled, remembered or ReadOptions(), known_labels, not_labels)
    table = read_table(source, hints)
    if not table.rows and (labelled or not table.columns):
        raise InputError(f"{table.name} has no rows.")

    annotations = find_annotations(table, hints)
    spans = annotations.spans if labelled and not hints.label_columns else None
    columns = choose_columns(table, replace(hints, labelled=False) if spans else hints, annotations)
    answers: Iterator[Answer]
    if isinstance(columns.label, str):
        places = [*columns.text, *(at for x in columns.targets for at in (x.words, *x.offsets))]
        subject = [table.columns[at] for at in places]
        names, answers = [columns.label], annotations.questions[columns.label](subject)
    else:
        names = [table.columns[index] for index in columns.label]
        answers = column_labels(table, columns.label, hints.separator) if names else repeat(())
    left_out = dict(annotations.left_out)
    nothing = (NO_LABEL,) if names and (options.learn_none or hints.remembered.learn_none) else ()
    try:
        rows = _examples(table, columns, _labels(answers, nothing, left_out))
        examples = Examples.spill(_with_spans(rows, spans, table.name) if spans else rows)
    except NotLabels as error:
        raise InputError(
            f"{table.name}: {quote_list(names)} holds spans, scores or objects that name no label, "
            f"such as {error}. Name another --label-column. In a CSV file, --label-separator '' "
            "takes each cell as one label."
        ) from None
    file = InputFile(
        table,
        examples,
        tuple(table.columns[index] for index in columns.text),
        tuple(names),
        tuple(table.columns[target.words] for target in columns.targets),
        {} if columns.split is None else _by_split(table, columns.split, examples, hints),
        left_out,
    )
    labels = dict.fromkeys(compute.list_flatten(examples.table["labels"]).unique().to_pylist())
    check_label_count(labels, table.name)
    if columns.is_guess:
        _check_guess(file, labels, hints)
    log.info("%s", _summary(file, labels, annotations.tool))
    if guessed := [name for name in names if name in guessed_columns(table)]:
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


def _labels(
    answers: Iterator[Answer], nothing: Labels, left_out: dict[int, LeftOut]
) -> Iterator[Labels]:
    """An empty answer becomes ``nothing``. The reasons for skipped rows go into ``left_out``."""
    for number, answer in enumerate(answers, start=1):
        if isinstance(answer, LeftOut):
            left_out[number] = answer
        yield () if isinstance(answer, LeftOut) or number in left_out else answer or nothing


def _by_split(table: Table, at: int, examples: Examples, hints: Hints) -> dict[str, Examples]:
    """A row whose cell is empty is for training."""
    name = table.columns[at]
    values = [normalize_label(cell_text(row[at])) or "train" for row in table.rows]
    if unknown := [value for value in dict.fromkeys(values) if value not in SPLIT_BY_NAME]:
        found = (
            f"{table.name}: {name!r} has {quote_list(unknown, 3)} instead of train, val or test."
        )
        if hints.options.split_column:
            raise InputError(f"{found} Fix those cells, or name another --split-column.")
        log.warning("%s It will not split the rows until you fix those cells.", found)
        return {}
    splits = [SPLIT_BY_NAME[value] for value in values]
    # Without training rows, "dev" and "test" may be anything, or the file is one split already.
    if len(counts := Counter(splits)) == 1 or not ("train" in counts or hints.options.split_column):
        return {}
    sizes = ", ".join(f"{count:,} {split}" for split, count in counts.items())
    log.info("%s: %r marks %s rows. --split-column '' ignores it.", table.name, name, sizes)
    return {x: Examples.spill(compress(examples, (s == x for s in splits))) for x in counts}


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


def _examples(table: Table, columns: Columns, answers: Iterator[Labels]) -> Iterator[Example]:
    locator = TargetLocator()
    for number, (row, labels) in enumerate(zip(table.rows, answers, strict=False), start=1):
        place = f"{table.name}, row {number}"
        text = _text(table, row, columns.text, place)
        group = None if columns.group is None else cell_text(row[columns.group]).strip() or None
        tree = table.trees[number - 1] if table.trees and columns.text == (0,) else None
        wanted = () if is_blank(text) else columns.targets
        try:
            targets = tuple(_target(locator, text, row, each, number, place) for each in wanted)
        except InputError:
            if labels or not columns.label:
                raise
            targets = (Target(""),) * len(wanted)  # Training skips the row anyway.
        if tree:
            tree = tree_with_appended(tree, targets)
        yield Example(number, text, labels, group, tree, targets)
    locator.note_guesses(table.name)


def _with_spans(
    examples: Iterator[Example], given: Iterator[tuple[object, object]], name: str
) -> Iterator[Example]:
    checker = SpanChecker()
    for each, lists in zip(examples, given, strict=True):
        spans, relations = checker.read(each.text, *lists, each.row, f"{name}, row {each.row}")
        yield replace(each, spans=spans, relations=relations)
    checker.note_repairs(name)


def _target(
    locator: TargetLocator, text: str, row: Row, columns: TargetColumns, number: int, place: str
) -> Target:
    words, *offsets = (cell_text(row[at]).strip() for at in (columns.words, *columns.offsets))
    if not words or not any(offsets):
        return locator.locate(text, words, number, place)
    if not all(map(_OFFSET.fullmatch, offsets)):
        raise InputError(
            f"{place}: the target's offsets must be two whole numbers, not {quote_list(offsets)}."
        )
    check_target_length(len(words), place)
    start, end = (int(float(offset)) for offset in offsets)
    if needs_guard(text) and start > 0 and text[start - 1 : end - 1] == words != text[start:end]:
        start, end = start - 1, end - 1  # They were counted with the formula guard in the text.
    target = locator.locate(text, [start, end], number, place)
    if not spelled_alike(target.text, words):
        raise InputError(
            f"{place}: the target is {quote_list([words])}, but its offsets, {target.start} and "
            f"{target.end}, hold {quote_list([target.text])}. Fix them, or leave them empty."
        )
    return target


def _text(table: Table, row: Row, columns: Sequence[int], place: str) -> str:
    if nested := [at for at in columns if not isinstance(row[at], str) and holds_objects(row[at])]:
        raise InputError(
            f"{place}: {table.columns[nested[0]]!r} holds objects instead of a text. "
            "Name another --text-column, or give each text a row of its own."
        )
    parts = [cell_text(row[column]) for column in columns]
    # A blank line between the columns makes each start a new sentence.
    text = parts[0] if len(parts) == 1 else "\n\n".join(p for p in parts if not is_blank(p))
    check_text(text, place)
    return text


def _summary(file: InputFile, labels: Collection[str], tool: str | None) -> str:
    table = file.table
    facts = [
        f"{table.format} from {tool}" if tool else table.format,
        plural(len(table.rows), "row"),
        f"text in {quote_list(file.text_columns)}",
    ]
    if file.target_columns:
        facts.append(f"targets in {quote_list(file.target_columns)}")
    count, columns = plural(len(labels), "label"), quote_list(file.label_columns)
    if len(file.label_columns) > 1 and set(labels) <= {*file.label_columns, NO_LABEL}:
        facts.append(f"{count} as 0s and 1s in {columns}")
    elif file.label_columns:
        shown = f" ({quote_list(sorted(labels), 5)})" if labels else ""
        facts.append(f"{count} in {columns}{shown}")
    return f"{table.name}: {', '.join(facts)}."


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
