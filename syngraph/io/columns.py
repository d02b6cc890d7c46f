"""Which columns hold the text, the label, the group, the split and the targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from syngraph.data.labels import NoLabels
from syngraph.data.options import Hints
from syngraph.data.table import Table
from syngraph.data.targets import MAX_TARGETS
from syngraph.errors import InputError
from syngraph.io.annotations.tool import Export
from syngraph.io.column_roles import Guesser
from syngraph.io.formats.headers import name_key
from syngraph.io.suggestion_sheet import asked_columns, guessed_columns
from syngraph.utils.formatting import did_you_mean, quote_list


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
    options, remembered = hints.options, hints.remembered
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

    guess = Guesser(table)
    guess.exclude([*texts, *labels, group_at, *targets], names=[question or ""])
    split_name = _split_name(table, hints)
    split = _index_of(table, split_name) if split_name else None
    guess.exclude([split], names=[*export.reserved, *guessed_columns(table)])
    texts = texts or guess.text(remembered.text_columns)
    label = question or labels
    guess.exclude(texts)
    if not split_name:  # Even one that is to be ignored is not the label.
        found = guess.split(needs_label=not label and not export.questions)
        guess.exclude([found])
        split = found if split_name is None else None
    if is_guess := hints.labelled and not label:
        not_labels = {*hints.not_labels, *export.imported}
        guess.exclude(names=not_labels)
        taken = {table.columns[at] for at in (*texts, *targets, group_at, split) if at is not None}
        questions = [x for x in export.questions if x not in taken and x not in not_labels]
        if questions:
            label = guess.question(questions, prefers_label=not export.may_be_imported)
        else:
            label = guess.labels(hints)
    if split_name is None and split is None:
        guess.exclude(() if isinstance(label, str) else label)
        split = guess.split(share=0.5)
    return Columns(texts, label, is_guess, group_at, split, spans)


def has_column(table: Table, name: str) -> bool:
    return bool(_matches(table, name))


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
    free = (x for x in export.aliases if x in export.reserved or not has_column(table, x))
    questions = {name_key(alias): export.aliases[alias] for alias in free}
    questions |= {name_key(name): name for name in export.questions}
    given, names = hints.options.label_columns, hints.label_columns
    if not given and set(map(name_key, names)) & set(map(name_key, export.imported)):
        return None, ()  # The training file's labels were imported, and then annotated afresh.
    if len(names) == 1 and name_key(names[0]) in questions:
        return questions[name_key(names[0])], ()
    if missing := [name for name in given if not has_column(table, name)]:
        advice = did_you_mean(missing[0], dict.fromkeys([*export.questions, *table.columns]))
        raise NoLabels(f"{table.name} has no column {missing[0]!r}. {advice}")
    present = given or _if_present(table, names) or asked_columns(table) * hints.labelled
    return None, tuple(dict.fromkeys(_index_of(table, name) for name in present))


def _all_target_columns(table: Table, hints: Hints) -> tuple[TargetColumns, ...]:
    names = hints.target_columns
    if not hints.options.target_columns and not all(has_column(table, name) for name in names):
        can_find = len(names) == 1 and not hints.labelled
        finding = " predict --find-targets looks for them." * can_find
        raise InputError(
            f"{table.name} lacks the targets, which training had in {quote_list(names)}. "
            f"Add them, or name their column with --target-column.{finding}"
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


def _split_name(table: Table, hints: Hints) -> str | None:
    """Empty if no column is to split the rows, and ``None`` if one is to be looked for."""
    remembered = hints.remembered.split_column
    name = remembered if hints.options.split_column is None else hints.options.split_column
    if not hints.labelled:
        return ""
    return None if name and name == remembered and not has_column(table, name) else name
