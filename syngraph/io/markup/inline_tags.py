"""Targets that are marked in the text itself, as in ``<e1>Smoke</e1>`` or ``[E1] Smoke [/E1]``."""

from collections.abc import Sequence

from syngraph.data.options import Hints
from syngraph.data.table import Table, cell_text
from syngraph.data.targets import TARGET_COLUMNS
from syngraph.io.formats.tagged_text import PAIR, TAG, without_tags
from syngraph.io.markup.base import TargetMarkup, TargetRow
from syngraph.io.markup.cells import FirstItems, with_cells

_TAG_NAMES = (
    *(PAIR, ("subj", "obj"), ("subject", "object"), ("head", "tail")),
    *(("e1",), ("target",), ("aspect",)),
)
_ROWS_TO_TRY = 50


def read_inline_tags(table: Table, first: FirstItems, hints: Hints) -> TargetMarkup | None:
    if (found := _find_tags(table)) is None:
        return None
    column, names = found
    # A model that is given no targets, or others, can still learn from the tags.
    keeps_tags = hints.task == "text-classification" or hints.has_target_columns(table)
    texts = (without_tags(cell_text(cell), names)[0] for [cell] in table.select(column))
    targets = (without_tags(cell_text(cell), names)[1] for [cell] in table.select(column))
    return TargetMarkup(
        table=table if keeps_tags else with_cells(table, column, texts),
        columns=(),
        rows=([TargetRow(each)] for each in targets),
        names=TARGET_COLUMNS[: len(names)],
        has_labels=False,
        text_column=column,
    )


def _find_tags(table: Table) -> tuple[str, Sequence[str]] | None:
    """The column in which most cells have the tags, and their names."""
    columns = zip(*table.sample().rows[:_ROWS_TO_TRY], strict=True)
    for column, cells in zip(table.columns, columns, strict=False):
        tags = (TAG.findall(cell) for cell in cells if cell and isinstance(cell, str))
        closed = [{name.lower() for slash, name in each if slash} for each in tags]
        for names in _TAG_NAMES:
            if 2 * sum(each.issuperset(names) for each in closed) > len(closed):
                return column, names
    return None
