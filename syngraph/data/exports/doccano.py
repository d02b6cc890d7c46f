"""doccano's CSV, which joins a row's labels with ``#``. Its JSON has plain lists."""

import re

from syngraph.data.exports.export import Export
from syngraph.data.formats.table import Table, cell_text
from syngraph.data.labels import labels_in, note_several

_JOINT = re.compile(r"(?<=.)#(?=[^#])")  # Not that of "C#", nor of "#1".


def read_doccano(table: Table, separator: str | None) -> Export | None:
    if separator is not None or not any(table.has("id", x, "label") for x in ("text", "data")):
        return None
    cells = {cell for [cell] in table.sample().select("label") if isinstance(cell, str)}
    joined = [parts for cell in cells if len(parts := _JOINT.split(cell)) > 1]
    # Elsewhere "FOOD#QUALITY" is one label, whose parts never come alone.
    if not any(table.has("Comments") or cells.issuperset(parts) for parts in joined):
        return None
    note_several(table.name, "#".join(min(joined)))
    answers = (labels_in(_JOINT.split(cell_text(cell, "#"))) for [cell] in table.select("label"))
    return Export("doccano", {"label": lambda _: answers}, ("id", "label", "Comments"))
