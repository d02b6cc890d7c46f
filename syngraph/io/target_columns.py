"""The columns that place a row's targets in its text, and reading the targets from them."""

import logging
from collections.abc import Collection, Sequence
from typing import NamedTuple

from syngraph.data.table import Row, Table, cell_text
from syngraph.data.targets import Target, TargetLocator, check_target_length
from syngraph.errors import InputError
from syngraph.io.formats.headers import name_key
from syngraph.io.markup.base import Mention
from syngraph.io.markup.cells import OFFSET_NAMES, whole_number
from syngraph.io.offsets import OffsetConverter, holds_its_words
from syngraph.io.write import needs_guard
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

_IMPLICIT = "NULL"  # What corpora write for an aspect that the text does not name.
_NO_OFFSETS = ([0, 0], [-1, -1])
_TARGET_NAMES = {"term", "span", "target", "entity", "feature"}
_ROWS_TO_TRY = 50


class TargetColumns(NamedTuple):
    """The column of a target's words, and those of its start and its end if there are any.

    Attributes:
        ordinal: Instead of offsets, SetFit's column that says which occurrence is meant.
    """

    words: int
    offsets: tuple[int, ...] = ()
    ordinal: int | None = None

    @property
    def places(self) -> tuple[int, ...]:
        return self.words, *self.offsets, *([] if self.ordinal is None else [self.ordinal])


def find_target_columns(table: Table, words: int, *, is_only: bool) -> TargetColumns:
    """Names such as ``from`` and ``to`` may mean anything, so the words must confirm them."""
    known, name = {name_key(x): at for at, x in enumerate(table.columns)}, table.columns[words]
    edges = [f"{name}_start", f"{name}_end"]
    if found := tuple(known[key] for key in map(name_key, edges) if key in known):
        if len(found) == 1:
            raise InputError(
                f"{table.name} needs both of the columns {quote_list(edges)}, or neither."
            )
        return TargetColumns(words, found)
    outer = name.rpartition(".")[0]
    prefixes = [name, f"{name}.", *([f"{outer}."] if outer else [])]
    for prefix in [*prefixes, "", "span", "term", "aspect", "target"] if is_only else prefixes:
        for pair in OFFSET_NAMES:
            found = tuple(known[key] for x in pair if (key := name_key(prefix + x)) in known)
            if len(found) == 2 and _confirm_offsets(table, words, found):
                return TargetColumns(words, found)
    return TargetColumns(words, ordinal=known.get("ordinal") if is_only else None)


def _confirm_offsets(table: Table, words: int, columns: Sequence[int]) -> bool:
    fits = []
    for row in table.sample().rows[:_ROWS_TO_TRY]:
        start, end = (whole_number(row[at]) for at in columns)
        if start is not None and end is not None and [start, end] not in _NO_OFFSETS:
            mention = Mention(start, end, words=cell_text(row[words]))
            text = max(map(cell_text, row), key=len)
            fits.append(holds_its_words(text, *OffsetConverter().convert(text, [mention], 0)))
    if fits and 2 * sum(fits) <= len(fits):
        note = "%s: ignored %s, because as character offsets they do not hold the targets' words."
        log.warning(note, table.name, quote_list(table.columns[at] for at in columns))
    return 2 * sum(fits) > len(fits)


class TargetReader:
    """Reads targets from cells, and notes the rows in which it guessed or converted."""

    def __init__(self) -> None:
        self._locator, self._converter = TargetLocator(), OffsetConverter()

    def read(self, text: str, row: Row, columns: TargetColumns, number: int, place: str) -> Target:
        words, *cells = (cell_text(row[at]).strip() for at in columns.places)
        numbers = list(map(whole_number, cells))
        if not words or (words == _IMPLICIT and words not in text):
            return Target("")
        if not any(cells) or numbers in _NO_OFFSETS:
            return self._locator.locate(text, words, number, place)
        check_target_length(len(words), place)
        match numbers:
            case [int(ordinal)]:
                start = _occurrence(text, words, ordinal, place)
                return Target(words, start, start + len(words))
            case [int(start), int(end)]:
                return self._at(text, Mention(start, end, words=words), number, place)
        wanted = "offsets must be two whole numbers" if columns.offsets else "ordinal is a number"
        raise InputError(f"{place}: the target's {wanted}, not {quote_list(cells)}.")

    def note_guesses(self, name: str) -> None:
        self._converter.note_conversions(name)
        self._locator.note_guesses(name)

    def _at(self, text: str, mention: Mention, number: int, place: str) -> Target:
        start, end, _, words = mention
        is_shifted = start > 0 and text[start - 1 : end - 1] == words != text[start:end]
        if is_shifted and needs_guard(text):
            mention = Mention(start - 1, end - 1)  # They were counted with the formula guard.
        [mention] = self._converter.convert(text, [mention], number)
        target = self._locator.locate(text, mention[:2], number, place)
        if not holds_its_words(text, mention):
            raise InputError(
                f"{place}: the target is {quote_list([words])}, but its offsets, {start} and "
                f"{end}, hold {quote_list([text[start:end]])}. Fix them, or leave them empty."
            )
        return target


def _occurrence(text: str, words: str, ordinal: int, place: str) -> int:
    """As SetFit counts: from 0, in the same letter case, and also within longer words."""
    start = -1
    for count in range(max(ordinal, 0) + 1):
        if (start := text.find(words, start + 1)) < 0:
            raise InputError(
                f"{place}: the ordinal is {ordinal}, but the text has {quote_list([words])} "
                f"{plural(count, 'time')}. It counts from 0. Fix it, or leave it empty."
            )
    return start


def note_unnamed_targets(table: Table, text: int, taken: Collection[int | None]) -> None:
    """Warn about a column that seems to say what the labels are about."""
    rows = table.sample().rows
    texts = [cell_text(row[text]).casefold() for row in rows]
    repeat = len(set(texts)) < 0.9 * len(texts)
    for at, name in enumerate(table.columns):
        is_aspect = (key := name_key(name.rpartition(".")[2])).startswith("aspect")
        if at in taken or not (is_aspect or repeat or key in _TARGET_NAMES):
            continue
        cells = (cell_text(row[at]).strip().casefold() for row in rows)
        within = [x in y and x != y for x, y in zip(cells, texts, strict=True) if len(x) > 1]
        if within and (is_aspect or sum(within) > 0.8 * len(within)):
            log.warning(
                "%s: the column %r is not used. If each label is about the words in it, pass "
                "--target-column %r.",
                *(table.name, name, name),
            )
            return
