"""Targets that are not in a column of their own: in a list in each row, or as column names."""

from collections.abc import Iterator, Sequence
from typing import Any

from syngraph.data.labels import labels_in, normalize_label, split_labels
from syngraph.data.options import Hints
from syngraph.data.table import Table, cell_text
from syngraph.data.targets import MAX_TARGETS, TARGET_COLUMNS, Target
from syngraph.errors import InputError
from syngraph.io.markup.base import TargetMarkup, TargetRow
from syngraph.io.markup.cells import (
    FirstItems,
    as_list,
    columns_with,
    first_text,
    items_in,
    lists_in,
    numbered,
    offsets_in,
)
from syngraph.utils.formatting import quote_list

_TERM_KEYS = ("term", "aspect", "aspect_term", "target", "category")
_POLARITY_KEYS = ("polarity", "sentiment")
_POLARITIES = {
    *("positive", "negative", "neutral", "pos", "neg", "neu"),
    *("good", "bad", "conflict", "mixed"),
}


class AspectColumns(TargetMarkup):
    """Its label columns are also its targets, so other files need no target column."""


def read_target_lists(table: Table, first: FirstItems, hints: Hints) -> TargetMarkup | None:
    """Our own form: ``targets`` has the one or two targets that the row's labels are about."""
    item = first.get("targets")
    if not isinstance(item, dict) or not {"text"} <= item.keys() <= set(Target._fields):
        return None
    lists = (as_list(cell) for [cell] in table.select("targets"))
    count = min(len(next(filter(None, lists))), MAX_TARGETS)

    def rows() -> Iterator[list[TargetRow]]:
        for place, [cell] in numbered(table, "targets"):
            items = items_in(cell, place)
            if len(items) not in (0, count) or not all(isinstance(x, dict) for x in items):
                raise InputError(
                    f"{place}: 'targets' must hold one or two objects, and as many in every row."
                )
            yield [TargetRow(list(map(_target, items)))] if items else []

    names = TARGET_COLUMNS[:count]
    return TargetMarkup(
        table=table, columns=["targets"], rows=rows(), names=names, has_labels=False
    )


def read_aspect_lists(table: Table, first: FirstItems, hints: Hints) -> TargetMarkup | None:
    """A list of aspects with their polarities, or a list for each of their fields."""
    if not (columns := columns_with(first, lambda item: _is_aspect(_as_object(item)))):
        return None
    wants_categories = hints.target_columns == ("category",)

    def row(item: Any, place: str) -> TargetRow:
        if not isinstance(aspect := _as_object(item), dict):
            raise InputError(
                f"{place}: an aspect needs a 'term' and a 'polarity'. One is {quote_list([item])}."
            )
        category = Target(first_text(aspect, ["category"]))
        label = first_text(aspect, (*_POLARITY_KEYS, "label"))
        return TargetRow([category if wants_categories else _target(aspect)], labels_in(label))

    return TargetMarkup(
        table=table,
        columns=columns,
        rows=(
            [row(item, place) for item in items or ()] for place, items in lists_in(table, columns)
        ),
        names=("category",) if wants_categories else TARGET_COLUMNS[:1],
    )


def _as_object(item: object) -> object:
    match item:
        case [str(term), str(polarity)] if normalize_label(polarity) in _POLARITIES:
            return {"term": term, "polarity": polarity}
    return item


def _is_aspect(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    has_term, has_offsets = bool(item.keys() & _TERM_KEYS), offsets_in(item) is not None
    if "label" in item:
        return has_term and not has_offsets
    return (has_term and not item.keys().isdisjoint(_POLARITY_KEYS)) or (
        has_offsets and bool(item.keys() & {"term", *_POLARITY_KEYS})
    )


def _target(item: dict[str, Any]) -> Target:
    words = first_text(item, (*_TERM_KEYS[:-1], "text"))
    if offsets := offsets_in(item):
        return Target(words, *offsets)
    return Target(words or first_text(item, ["category"]))


def read_aspect_columns(table: Table, first: FirstItems, hints: Hints) -> TargetMarkup | None:
    """Several label columns, each named for an aspect. Without labels, each aspect is asked."""
    names = hints.options.label_columns or hints.remembered.label_columns
    if len(names) < 2 or hints.target_columns or (hints.labelled and not table.has(*names)):
        return None
    cells = (cell_text(cell) for row in table.sample().select(*names) for cell in row if cell)
    if hints.task != "target-classification" and (hints.task or not _are_polarities(list(cells))):
        return None

    def rows() -> Iterator[list[TargetRow]]:
        for row in table.select(*names):
            labels = (split_labels(cell, hints.separator) for cell in row)
            found = (TargetRow([Target(x)], y) for x, y in zip(names, labels, strict=True))
            yield [each for each in found if each.labels or not hints.labelled]

    return AspectColumns(table=table, columns=names, rows=rows(), names=("aspect",))


def _are_polarities(cells: Sequence[str]) -> bool:
    """Most cells are, or most distinct values: "none" may fill the cells of absent aspects."""
    values = list(map(normalize_label, cells))
    return any(2 * sum(x in _POLARITIES for x in each) > len(each) for each in (values, {*values}))
