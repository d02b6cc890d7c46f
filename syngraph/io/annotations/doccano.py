"""doccano. Its CSV joins a row's labels with ``#``, and each annotator may have a file."""

import re
from collections.abc import Iterator

from syngraph.data.labels import Answer, Labels, labels_in, split_labels
from syngraph.data.table import Cell, Table, cell_text
from syngraph.io.annotations.base import Annotations, majority
from syngraph.io.formats.annotators import ANNOTATOR_FILES, OF
from syngraph.io.label_columns import note_several

_SEPARATOR = re.compile(r"(?<=.)#(?=[^#])")  # But not the # in "C#" or "#1".


def read_doccano(table: Table, separator: str | None) -> Annotations | None:
    if separator is not None or not any(table.has("id", x, "label") for x in ("text", "data")):
        return None
    cells = {cell for [cell] in table.sample().select("label") if isinstance(cell, str)}
    joined = [parts for cell in cells if len(parts := _SEPARATOR.split(cell)) > 1]
    # Elsewhere "FOOD#QUALITY" is one label, whose parts never occur alone.
    if not any(table.has("Comments") or cells.issuperset(parts) for parts in joined):
        return None
    note_several(table.name, "#".join(min(joined)))
    answers = (
        labels_in(_SEPARATOR.split(cell_text(cell, "#"))) for [cell] in table.select("label")
    )
    return Annotations("doccano", {"label": lambda _: answers}, ("id", "label", "Comments"))


def read_doccano_annotators(table: Table, separator: str | None) -> Annotations | None:
    if table.format != ANNOTATOR_FILES:
        return None
    # A project of intents and slots has the text's labels in "cats".
    key = "cats" if any(name.startswith(f"cats{OF}") for name in table.columns) else "label"
    if not (columns := [name for name in table.columns if name.startswith(key + OF)]):
        return None

    def labels(cell: Cell) -> Labels:
        if separator is None and isinstance(cell, str):
            return labels_in(_SEPARATOR.split(cell))
        return split_labels(cell, separator or "")

    def answers(_: object) -> Iterator[Answer]:
        # Each project member's file has all examples, so an empty cell is not a vote.
        votes = (list(filter(None, map(labels, row))) for row in table.select(*columns))
        return (majority(given) if given else () for given in votes)

    return Annotations("doccano", {key: answers}, ("id", *columns))
