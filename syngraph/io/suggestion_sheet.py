"""The sheet that ``suggest`` writes, with a model's suggestions next to a person's labels."""

from itertools import pairwise

from syngraph.data.table import Table

SCORE_COLUMN = "suggestion_score"
_PREFIX = "suggested_"


def suggestion_column(label_column: str) -> str:
    """Its name tells a reader of the sheet which column the person was to fill in."""
    return _PREFIX + label_column


def guessed_columns(table: Table) -> list[str]:
    """The columns that a model filled in. They are the label only if the user names them."""
    notes = [b for a, b in pairwise(table.columns) if a == SCORE_COLUMN and b.startswith("note")]
    return [x for x in table.columns if x.startswith(_PREFIX) or x == SCORE_COLUMN] + notes


def asked_columns(table: Table) -> list[str]:
    """The column that a person was to fill in, if ``suggest`` wrote the table."""
    if SCORE_COLUMN not in table.columns[1:]:
        return []
    before = table.columns[table.columns.index(SCORE_COLUMN) - 1]
    return [name for name in table.columns if suggestion_column(name) == before][:1]
