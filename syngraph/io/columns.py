"""Choosing the columns of the text, the label, the group, the split and the targets.

Columns that the user did not name are guessed from their names and from the first rows.
"""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from syngraph.data.labels import NoLabels, as_flag, count_known_labels, normalize_label
from syngraph.data.options import SPLIT_BY_NAME, Hints
from syngraph.data.table import Table, cell_text, holds_objects
from syngraph.data.targets import MAX_TARGETS
from syngraph.errors import InputError
from syngraph.io.annotations.base import Annotations
from syngraph.io.formats.headers import LABEL_NAMES, TEXT_NAMES, name_key
from syngraph.io.suggestion_sheet import asked_columns, guessed_columns
from syngraph.io.target_columns import TargetColumns, find_target_columns
from syngraph.utils.formatting import did_you_mean, plural, quote_list

log = logging.getLogger(__name__)

_LABEL = {"label", "labels"}
_CLEAR_LABEL_NAMES = {"label", "labels", "class", "target", "y", "sentiment", "polarity"}
_INDEX_NAME = re.compile(r"|id|idx|index|row|unnamed:\d+|indexlevel\d+")
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[./]\d\d?[./]\d{4}")
_TIME = re.compile(r"\d:\d\d|\b(19|20)\d\d\b")
_TIME_WORD = re.compile(
    r"(?i:[ap]m|[apmtz]|at|st|nd|rd|th|utc|gmt)|[A-Z]{1,3}T"
    r"|(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
)
_LETTERS = re.compile(r"[^\W\d_]+")
_FEWEST_IDS = 10


@dataclass(frozen=True)
class Columns:
    """Positions in a table's rows.

    Attributes:
        label: A column, several, or the name of a question in an annotation tool's file.
        is_guess: Whether the label column was guessed.
    """

    text: tuple[int, ...]
    label: tuple[int, ...] | str
    is_guess: bool
    group: int | None
    split: int | None
    targets: tuple[TargetColumns, ...]


def choose_columns(
    table: Table, hints: Hints, annotations: Annotations, *, has_label: bool
) -> Columns:
    """Take the named columns, and guess each other column if there is only one choice.

    ``has_label`` is false if the labels are not in a column, but on spans or targets.
    """
    options, remembered = hints.options, hints.remembered
    text = options.text_columns or _if_present(table, remembered.text_columns)
    texts = tuple(_index_of(table, name) for name in text)
    question, labels = _named_labels(table, hints, annotations) if has_label else (None, ())
    group = options.group_column
    if group and group == remembered.group_column and not _has_column(table, group):
        group = None  # Only the training file is split, so only it needs its groups.
    group_at = None if group is None else _index_of(table, group)
    spans = _all_target_columns(table, hints)
    targets = [index for each in spans for index in each.places]
    if both := [table.columns[index] for index in labels if index in texts]:
        raise InputError(
            f"{table.name}: {both[0]!r} cannot be both the text and the label. "
            "Name two different columns."
        )
    if both := [table.columns[index] for index in targets if index in (*texts, *labels)]:
        raise InputError(
            f"{table.name}: {both[0]!r} cannot be both a --target-column and the text or the "
            "label. Name different columns."
        )

    guess = _ColumnGuesser(table)
    guess.exclude([*texts, *labels, group_at, *targets], names=[question or ""])
    split_name = _split_name(table, hints)
    split = _index_of(table, split_name) if split_name else None
    guess.exclude([split], names=[*annotations.reserved, *guessed_columns(table)])
    texts = texts or guess.text(remembered.text_columns)
    label = question or labels
    guess.exclude(texts)
    if not split_name:  # A split column is never the label, even if it is ignored.
        found = guess.split(needs_label=has_label and not label and not annotations.questions)
        guess.exclude([found])
        split = found if split_name is None else None
    if is_guess := has_label and hints.labelled and not label:
        not_labels = {*hints.not_labels, *annotations.imported}
        guess.exclude(names=not_labels)
        taken = {table.columns[at] for at in (*texts, *targets, group_at, split) if at is not None}
        questions = [x for x in annotations.questions if x not in taken and x not in not_labels]
        if questions:
            label = guess.question(questions, prefers_label=not annotations.may_be_imported)
        else:
            label = guess.labels(hints)
    if split_name is None and split is None:
        guess.exclude(() if isinstance(label, str) else label)
        split = guess.split(share=0.5)
    return Columns(texts, label, is_guess, group_at, split, spans)


def _has_column(table: Table, name: str) -> bool:
    return bool(_matches(table, name))


def _if_present(table: Table, names: Sequence[str]) -> Sequence[str]:
    # A number is only a position, and says little about another file's columns.
    return names if all(x and not x.isdigit() and _has_column(table, x) for x in names) else ()


def _matches(table: Table, name: str) -> list[int]:
    numbered = list(enumerate(table.columns))
    exact = [index for index, column in numbered if column == name]
    return exact or [index for index, column in numbered if name_key(column) == name_key(name)]


def _index_of(table: Table, name: str) -> int:
    if not (found := _matches(table, name)):
        advice = did_you_mean(name, table.columns)
        raise InputError(f"{table.name} has no column {name!r}. {advice}")
    if len(found) > 1:
        raise _repeated_name(table, name)
    return found[0]


def _repeated_name(table: Table, name: str) -> InputError:
    return InputError(f"{table.name} has several columns named {name!r}. Rename one of them.")


def _named_labels(
    table: Table, hints: Hints, annotations: Annotations
) -> tuple[str | None, tuple[int, ...]]:
    """A question or columns: those that the user named, or else the training file's."""
    free = (
        x for x in annotations.aliases if x in annotations.reserved or not _has_column(table, x)
    )
    questions = {name_key(alias): annotations.aliases[alias] for alias in free}
    questions |= {name_key(name): name for name in annotations.questions}
    given, names = hints.options.label_columns, hints.label_columns
    if not given and set(map(name_key, names)) & set(map(name_key, annotations.imported)):
        return None, ()  # The training file's labels were imported, and then annotated afresh.
    if len(names) == 1 and name_key(names[0]) in questions:
        return questions[name_key(names[0])], ()
    if missing := [name for name in given if not _has_column(table, name)]:
        advice = did_you_mean(missing[0], dict.fromkeys([*annotations.questions, *table.columns]))
        raise NoLabels(f"{table.name} has no column {missing[0]!r}. {advice}")
    present = given or _if_present(table, names) or (asked_columns(table) if hints.labelled else ())
    return None, tuple(dict.fromkeys(_index_of(table, name) for name in present))


def _all_target_columns(table: Table, hints: Hints) -> tuple[TargetColumns, ...]:
    names = hints.target_columns
    if not hints.options.target_columns and not all(_has_column(table, name) for name in names):
        can_find = len(names) == 1 and not hints.labelled
        advice = " To search the texts for them, use --find-targets." if can_find else ""
        raise InputError(
            f"{table.name} lacks the targets, which were in {quote_list(names)} in training. "
            f"Add them, or name their column with --target-column.{advice}"
        )
    if len(names) > MAX_TARGETS or len(set(names)) < len(names):
        raise InputError("Give --target-column once, or twice with different columns.")
    is_only = len(names) == 1
    return tuple(find_target_columns(table, _index_of(table, x), is_only=is_only) for x in names)


def _split_name(table: Table, hints: Hints) -> str | None:
    """The split column's name: empty to use none, or ``None`` to search for one."""
    remembered = hints.remembered.split_column
    name = remembered if hints.options.split_column is None else hints.options.split_column
    if not hints.labelled:
        return ""
    return None if name and name == remembered and not _has_column(table, name) else name


class _ColumnGuesser:
    """Picks from the columns that have no role yet, and refuses if several fit equally."""

    def __init__(self, table: Table) -> None:
        self._table, self._free, rows = table, list(range(len(table.columns))), table.sample().rows
        columns = list(zip(*rows, strict=True)) or [()] * len(table.columns)
        self._values = [[x for cell in c if (x := cell_text(cell, "|").strip())] for c in columns]
        self._objects = {at for at, column in enumerate(columns) if any(map(holds_objects, column))}
        self.exclude(self._overflow_columns(len(rows)))

    def exclude(self, places: Iterable[int | None] = (), names: Iterable[str] = ()) -> None:
        taken = {*places, *self._named(self._free, set(map(name_key, names)) - {""})}
        self._free = [at for at in self._free if at not in taken]

    def split(self, *, needs_label: bool = False, share: float = 0.9) -> int | None:
        """A column in which over ``share`` of the cells name a split, unless it is the label."""
        has_label = not needs_label or bool(self._named(self._free, LABEL_NAMES))
        is_spare = has_label or len(self._label_candidates()) > 1
        for at in self._free:
            values, key = self._values[at], name_key(self._table.columns[at])
            known = sum(len(x) < 20 and normalize_label(x) in SPLIT_BY_NAME for x in values)
            signs = (key == "split") + (key not in LABEL_NAMES and known > share * len(values))
            if signs + is_spare > 1:
                return at
        return None

    def text(self, remembered: Sequence[str]) -> tuple[int, ...]:
        values, among = self._values, self._free
        if exact := self._named(among, {"text"}):
            return self._only(exact, "text")
        size = {at: sum(map(len, values[at])) for at in among}
        unfit = {*self._named(among, {*LABEL_NAMES, "id"}), *self._objects}
        lettered = [at for at in among if at not in unfit and _has_words(values[at])]
        prose = [at for at in lettered if _is_prose(values[at])]
        # A known name decides, unless another column holds longer prose.
        known = self._named(prose, TEXT_NAMES) or self._named(among, TEXT_NAMES)
        longest = max((size[at] for at in known), default=0)
        rivals = [at for at in prose if size[at] > longest]
        return self._only(sorted({*known, *rivals}) or lettered, "text", remembered)

    def labels(self, hints: Hints) -> tuple[int, ...]:
        table, values, among = self._table, self._values, self._free
        remembered = hints.remembered.label_columns
        named = self._named(among, _LABEL) or self._named(among, LABEL_NAMES)
        if table.format == "CoNLL-U" and not named:
            raise NoLabels(f"{table.name} has no labels. Give each row a comment '# label = NAME'.")
        others = self._label_candidates()
        flags = [at for at in others if all(as_flag(value) is not None for value in values[at])]
        if len(flags) > 1 and flags == others:
            if not named:
                return tuple(flags)
            if len(flags) > 3 and not self._named(named, _CLEAR_LABEL_NAMES):
                named = flags  # Among so many, one may be called "rating" or "tag" by chance.
        if not named and len(others) > 1 and hints.known_labels:
            cells = {at: "|".join(values[at]).split("|") for at in others}
            others = [at for at in others if count_known_labels(cells[at], hints.known_labels)]
        return self._only(named or others, "label", remembered)

    def question(self, questions: Sequence[str], *, prefers_label: bool) -> str | tuple[int, ...]:
        """One of the tool's questions, or a label column that was added to the tool's file.

        ``prefers_label`` is whether the name "label" outranks others such as "sentiment".
        """
        columns = {self._table.columns[at]: (at,) for at in self._named(self._free, LABEL_NAMES)}
        choices = list(dict.fromkeys([*questions, *columns]))
        for keys in (_LABEL, LABEL_NAMES) if prefers_label else (LABEL_NAMES,):
            named = [name for name in choices if name_key(name) in keys]
            if named := named or [x for x in questions if keys & set(map(name_key, x.split(".")))]:
                break
        if len(found := named or choices) > 1:
            raise _ambiguous(self._table, found, "label")
        return found[0] if found[0] in questions else columns[found[0]]

    def _label_candidates(self) -> list[int]:
        columns, values = self._table.columns, self._values
        among = [at for at in self._free if not _is_metadata(columns[at], values[at])]
        return [at for at in among if not _are_distinct(values[at])] or among

    def _named(self, among: Sequence[int], keys: Collection[str]) -> list[int]:
        return [at for at in among if name_key(self._table.columns[at]) in keys]

    def _only(self, among: list[int], role: str, remembered: Sequence[str] = ()) -> tuple[int, ...]:
        """Where there is no header, the positions in the training file may decide."""
        table = self._table
        places = {table.columns[at]: at for at in among}
        if len(among) == 1:
            return tuple(among)
        if len(places) == 1:
            raise _repeated_name(table, table.columns[among[0]])
        if remembered and places.keys() >= set(remembered):
            return tuple(places[name] for name in remembered)
        if among:
            raise _ambiguous(table, [table.columns[at] for at in among], role)
        raise (NoLabels if role == "label" else InputError)(
            f"{table.name} has no {role} column. Read as {table.format}, it has only "
            f"{quote_list(table.columns)}. Add one, or name it with --{role}-column."
        )

    def _overflow_columns(self, sampled: int) -> list[int]:
        """Columns without a name that hold the rest of a few texts with unquoted commas."""
        table = self._table
        nameless = (at for at, name in enumerate(table.columns) if not name)
        places = [at for at in nameless if 2 * len(self._values[at]) < sampled]
        numbered = enumerate(table.rows if places else (), start=1)
        if rows := [number for number, row in numbered if any(row[at] for at in places)]:
            note = "%s: ignored cells beyond the named columns in %s (row %s). Put texts in quotes."
            log.warning(note, table.name, plural(len(rows), "row"), quote_list(rows, 5))
        return places


def is_clearly_label(column: str) -> bool:
    return name_key(column) in _CLEAR_LABEL_NAMES


def _ambiguous(table: Table, names: list[str], role: str) -> InputError:
    several = "to join several columns" if role == "text" else "to use a column for each label"
    return InputError(
        f"{table.name}: the {role} could be in any of the columns {quote_list(names)}. "
        f"Name one with --{role}-column, or repeat it {several}."
    )


def _has_words(values: list[str]) -> bool:
    return any(map(_LETTERS.search, values)) and not _are_times(values)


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
