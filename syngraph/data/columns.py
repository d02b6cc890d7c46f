"""Which columns hold the text, the label, the group, the split and the targets."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from syngraph.data.exports.export import Export
from syngraph.data.formats.headers import LABEL_NAMES, TEXT_NAMES, name_key
from syngraph.data.formats.table import Table, cell_text, holds_objects
from syngraph.data.labels import NoLabels, as_flag
from syngraph.data.options import SPLIT_BY_NAME, Hints
from syngraph.data.targets import MAX_TARGETS
from syngraph.errors import InputError
from syngraph.utils.formatting import did_you_mean, plural, quote_list

log = logging.getLogger(__name__)

_CLEAR_LABEL_NAMES = {"label", "labels", "class", "target", "y", "sentiment", "polarity"}
_INDEX_NAME = re.compile(r"|id|idx|index|row|unnamed:\d+|indexlevel\d+")
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[./]\d\d?[./]\d{4}")
_TIME = re.compile(r"\d:\d\d|\b(19|20)\d\d\b")
_TIME_WORD = re.compile(
    r"(?i:[ap]m|[apmtz]|at|st|nd|rd|th|utc|gmt)|[A-Z]{1,3}T"
    r"|(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
)
_LETTERS = re.compile(r"[^\W\d_]+")
_FEWEST_IDS = 5


class TargetColumns(NamedTuple):
    """The column of a target's words, and those of its start and its end if there are any."""

    words: int
    offsets: tuple[int, ...]


@dataclass(frozen=True)
class Columns:
    """Positions in a table's rows.

    Attributes:
        label: A column, several, or the name of a question in a tool's export.
        is_guess: Whether nobody named the label's column.
    """

    text: tuple[int, ...]
    label: tuple[int, ...] | str
    is_guess: bool
    group: int | None
    split: int | None
    targets: tuple[TargetColumns, ...]


def choose_columns(table: Table, hints: Hints, export: Export) -> Columns:
    """Take the named columns, and find the others where only one reading is possible."""
    options, remembered, sample = hints.options, hints.remembered, _Sample(table)
    text = options.text_columns or _if_present(table, remembered.text_columns)
    texts = tuple(_index_of(table, name) for name in text)
    question, labels = _named_labels(table, hints, export)
    group = options.group_column
    if group and group == remembered.group_column and not has_column(table, group):
        group = None  # Only the training file is split, so only it needs its groups.
    group_at = None if group is None else _index_of(table, group)
    spans = _all_target_columns(table, hints)
    targets = [index for words, offsets in spans for index in (words, *offsets)]
    if both := [table.columns[index] for index in labels if index in texts]:
        raise InputError(f"{table.name}: {both[0]!r} cannot be both the text and the label.")
    if both := [table.columns[index] for index in targets if index in (*texts, *labels)]:
        raise InputError(
            f"{table.name}: {both[0]!r} cannot be both a --target-column and the text or the label."
        )

    taken = {*texts, *labels, group_at, *targets}
    split = _split_column(sample, hints, [at for at in sample.places if at not in taken])
    taken |= {split, *sample.spilled_into(), *sample.named(sample.places, {question}, exact=True)}
    free = [
        at for at in sample.places if at not in taken and table.columns[at] not in export.reserved
    ]
    texts = texts or _find_text(sample, free, remembered.text_columns)
    is_guess = hints.labelled and not (question or labels)
    label = question or labels
    if is_guess:
        others = {
            *hints.not_labels,
            *(table.columns[at] for at in taken | {*texts} if at is not None),
        }
        free = [at for at in free if at not in texts and table.columns[at] not in hints.not_labels]
        questions = [name for name in export.questions if name not in others]
        label = _find_question(sample, free, questions) or _find_labels(sample, free, hints)
    return Columns(texts, label, is_guess, group_at, split, spans)


def has_column(table: Table, name: str) -> bool:
    return bool(_matches(table, name))


class _Sample:
    """What the first rows show of each column."""

    def __init__(self, table: Table) -> None:
        self.table, self.places, rows = table, range(len(table.columns)), table.sample().rows
        self.size = len(rows)
        columns = list(zip(*rows, strict=True)) or [()] * len(self.places)
        self.values = [[x for cell in c if (x := cell_text(cell, "|").strip())] for c in columns]
        self.has_objects = [any(map(holds_objects, column)) for column in columns]

    def named(
        self, among: Sequence[int], names: Collection[str | None], *, exact: bool = False
    ) -> list[int]:
        key = str if exact else name_key
        return [at for at in among if key(self.table.columns[at]) in names]

    def spilled_into(self) -> list[int]:
        """The nameless columns at the end, into which a few texts ran on from a comma."""
        table, spare = self.table, []
        for at in reversed(self.places[1:]):
            if table.columns[at] or 2 * len(self.values[at]) >= self.size:
                break
            spare.append(at)
        numbered = enumerate(table.rows if spare else (), start=1)
        if rows := [number for number, row in numbered if any(row[spare[-1] :])]:
            log.warning(
                "%s: left out what spills past the last named column in %s: row %s. "
                "A text there may be cut short at a comma.",
                *(table.name, plural(len(rows), "row"), quote_list(rows, 5)),
            )
        return spare


def _if_present(table: Table, names: Sequence[str]) -> Sequence[str]:
    # A number is only a position, and says little about another file's columns.
    return names if all(x and not x.isdigit() and has_column(table, x) for x in names) else ()


def _matches(table: Table, name: str) -> list[int]:
    numbered = list(enumerate(table.columns))
    exact = [index for index, column in numbered if column == name]
    return exact or [index for index, column in numbered if name_key(column) == name_key(name)]


def _index_of(table: Table, name: str) -> int:
    match _matches(table, name):
        case [index]:
            return index
        case []:
            advice = did_you_mean(name, table.columns)
            raise InputError(f"{table.name} has no column {name!r}. {advice}")
        case _:
            raise InputError(f"{table.name} has several columns named {name!r}. Rename one.")


def _named_labels(table: Table, hints: Hints, export: Export) -> tuple[str | None, tuple[int, ...]]:
    """A question or columns: those that the user named, or else the training file's."""
    questions = {name_key(name): name for name in export.questions}
    if len(questions) == 1 and "annotations" in export.reserved:
        [questions["annotations"]] = questions.values()
    given = hints.options.label_columns
    names = given or (hints.remembered.label_columns if hints.labelled else ())
    if len(names) == 1 and name_key(names[0]) in questions:
        return questions[name_key(names[0])], ()
    if missing := [name for name in given if not has_column(table, name)]:
        advice = did_you_mean(missing[0], dict.fromkeys([*export.questions, *table.columns]))
        raise NoLabels(f"{table.name} has no column {missing[0]!r}. {advice}")
    return None, tuple(
        dict.fromkeys(_index_of(table, x) for x in given or _if_present(table, names))
    )


def _all_target_columns(table: Table, hints: Hints) -> tuple[TargetColumns, ...]:
    names = hints.target_columns
    if not hints.options.target_columns and not all(has_column(table, name) for name in names):
        can_find = len(names) == 1 and not hints.labelled
        raise InputError(
            f"{table.name} lacks the targets, which training had in {quote_list(names)}. "
            "Add them, or name their column with --target-column."
            + " predict --find-targets looks for them."
            * can_find
        )
    if len(names) > MAX_TARGETS or len(set(names)) < len(names):
        raise InputError("Give --target-column once, or twice with different columns.")
    return tuple(_target_columns(table, name) for name in names)


def _target_columns(table: Table, name: str) -> TargetColumns:
    words = _index_of(table, name)
    edges = [f"{table.columns[words]}_{edge}" for edge in ("start", "end")]
    found = [edge for edge in edges if has_column(table, edge)]
    if len(found) == 1:
        raise InputError(f"{table.name} needs both of the columns {quote_list(edges)}, or neither.")
    return TargetColumns(words, tuple(_index_of(table, edge) for edge in found))


def _split_column(sample: _Sample, hints: Hints, among: list[int]) -> int | None:
    """The one that is named, or else the one that holds names of splits."""
    table, given, remembered = (
        sample.table,
        hints.options.split_column,
        hints.remembered.split_column,
    )
    if given == "" or (given is None and remembered == "") or not hints.labelled:
        return None
    name = given or remembered
    if name and (name != remembered or has_column(table, name)):
        return _index_of(table, name)
    for at in among:
        known = sum(value.lower() in SPLIT_BY_NAME for value in sample.values[at])
        key = name_key(table.columns[at])
        if key == "split" or (key not in LABEL_NAMES and 0 < known == len(sample.values[at])):
            return at
    return None


def _find_text(sample: _Sample, among: list[int], remembered: Sequence[str]) -> tuple[int, ...]:
    table, values = sample.table, sample.values
    if exact := sample.named(among, {"text"}):
        return (_only(table, exact, "text"),)
    size = {at: sum(map(len, values[at])) for at in among}
    labels = set(sample.named(among, LABEL_NAMES))
    plain = (at for at in among if at not in labels and not sample.has_objects[at])
    lettered = [
        at for at in plain if any(map(_LETTERS.search, values[at])) and not _are_times(values[at])
    ]
    prose = [at for at in lettered if _is_prose(values[at])]
    # A known name decides, unless another column holds longer prose.
    known = sample.named(prose, TEXT_NAMES) or sample.named(among, TEXT_NAMES)
    longest = max((size[at] for at in known), default=0)
    rivals = [at for at in prose if size[at] > longest]
    candidates = sorted({*known, *rivals}) or lettered
    return _as_in_training(table, candidates, remembered) or (_only(table, candidates, "text"),)


def _find_question(
    sample: _Sample, among: list[int], questions: list[str]
) -> str | tuple[int] | None:
    """In a tool's export. A column with a label's name may still have been added to it."""
    if not questions:
        return None
    table = sample.table
    choices: dict[str, str | tuple[int]] = {
        table.columns[x]: (x,) for x in sample.named(among, LABEL_NAMES)
    }
    choices |= {name: name for name in questions}
    for names in ({"label", "labels"}, LABEL_NAMES):
        named = [x for x in choices if name_key(x) in names]
        named = named or [x for x in questions if not names.isdisjoint(map(name_key, x.split(".")))]
        if named:
            break
    if len(found := named or list(choices)) > 1:
        raise _ambiguous(table, found, "label")
    return choices[found[0]]


def _find_labels(sample: _Sample, among: list[int], hints: Hints) -> tuple[int, ...]:
    table, values = sample.table, sample.values
    named = sample.named(among, {"label", "labels"}) or sample.named(among, LABEL_NAMES)
    if table.format == "CoNLL-U" and not named:
        raise NoLabels(f"{table.name} has no labels. Give each row a comment: # label = NAME")
    others = [at for at in among if not _is_metadata(table.columns[at], values[at])]
    others = [at for at in others if not _are_distinct(values[at])] or others
    flags = [at for at in others if all(as_flag(value) is not None for value in values[at])]
    if len(flags) > 1 and flags == others:
        if not named:
            return tuple(flags)
        if len(flags) > 3 and not sample.named(named, _CLEAR_LABEL_NAMES):
            named = flags  # Among so many, one may be called "rating" or "tag" by chance.
    candidates = named or others
    remembered = _as_in_training(table, candidates, hints.remembered.label_columns)
    return remembered or (_only(table, candidates, "label"),)


def _as_in_training(table: Table, candidates: list[int], names: Sequence[str]) -> tuple[int, ...]:
    """Without a header, the training file's positions choose among the columns that could serve."""
    places = {table.columns[at]: at for at in candidates}
    return tuple(map(places.__getitem__, names)) if places.keys() >= set(names) else ()


def _only(table: Table, candidates: list[int], role: str) -> int:
    names = [table.columns[index] for index in candidates]
    if len(candidates) == 1:
        return candidates[0]
    if len(set(names)) == 1:
        return _index_of(table, names[0])  # Which says to rename one.
    if candidates:
        raise _ambiguous(table, names, role)
    raise (NoLabels if role == "label" else InputError)(
        f"{table.name} has no {role} column. Read as {table.format}, it has only "
        f"{quote_list(table.columns)}. Add one, or name it with --{role}-column."
    )


def _ambiguous(table: Table, names: list[str], role: str) -> InputError:
    several = "to join several" if role == "text" else "for columns of 0s and 1s, or of names"
    return InputError(
        f"{table.name}: the {role} could be in any of the columns {quote_list(names)}. "
        f"Name one with --{role}-column, or repeat it {several}."
    )


def _is_prose(values: list[str]) -> bool:
    """Texts are mostly distinct, and have spaces or a script that needs none."""
    wordy = sum(
        len(value.split(None, 1)) > 1 or (len(value) > 8 and not value.isascii())
        for value in values
    )
    long = sum(map(len, values)) > 40 * len(values)
    return 2 * wordy >= len(values) and (long or 2 * len(set(values)) > len(values))


def _is_metadata(name: str, values: list[str]) -> bool:
    """Whether a column is empty, numbers the rows or dates them, and so cannot be the label."""
    counts = len(values) > 2 and all(map(str.isdigit, values)) and len(set(values)) == len(values)
    dates = all(map(_DATE.match, values)) or _are_times(values)
    return counts or dates or bool(_INDEX_NAME.fullmatch(name_key(name)))


def _are_times(values: list[str]) -> bool:
    """Whether they are such as ``Mar 1, 2024 9:10 AM GMT``."""
    return all(
        len(x) > 8 and _TIME.search(x) and all(map(_TIME_WORD.fullmatch, _LETTERS.findall(x)))
        for x in values
    )


def _are_distinct(values: list[str]) -> bool:
    return len(set(values)) == len(values) >= _FEWEST_IDS
