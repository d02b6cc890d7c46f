"""syngraph's own form for documents with spans and relations."""

from syngraph.data.table import Cell, Table, Typed
from syngraph.io.annotations.base import Annotations


def read_native(table: Table) -> Annotations | None:
    if not table.has("spans") or table.has("answer"):
        return None
    rows = table.select("spans", "relations")
    spans = ((_objects(spans), _objects(relations)) for spans, relations in rows)
    return Annotations(reserved=("spans", "relations"), spans=spans)


def _objects(cell: Cell) -> object:
    if isinstance(cell, str):
        return cell or []
    return [item.value if isinstance(item, Typed) else item for item in cell]
