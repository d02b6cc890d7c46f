"""A classifier's output in JSON Lines. ``label`` only repeats the first of ``labels``."""

from syngraph.data.table import Table
from syngraph.io.annotations.base import Annotations


def read_predictions(table: Table) -> Annotations | None:
    has_scores = any(name.startswith("scores.") for name in table.columns)
    is_ours = has_scores and table.has("row", "text", "label", "labels")
    return Annotations(reserved=["label"]) if is_ours else None
