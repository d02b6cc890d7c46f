"""spaCy's ``cats``: an object with 0 or 1 for each label. Other tools call it ``labels``."""

from collections import defaultdict
from collections.abc import Collection

from syngraph.data.labels import as_flag
from syngraph.data.table import Table, cell_text
from syngraph.io.annotations.base import Annotations
from syngraph.io.label_columns import flagged_labels


def read_spacy(table: Table) -> Annotations | None:
    objects: dict[str, dict[int, str]] = defaultdict(dict)
    for at, column in enumerate(table.columns):
        for key in ("cats", "labels", "label"):
            outer, found, name = f".{column}".partition(f".{key}.")
            if found:
                objects[f"{outer}.{key}"[1:]][at] = name
                break
    rows = table.sample().rows if objects else []

    def are_flags(places: Collection[int]) -> bool:
        cells = (cell_text(row[at]) for row in rows for at in places)
        return len(places) > 1 and None not in map(as_flag, cells)

    chosen = next((x for x in objects if x.endswith("cats") or are_flags(objects[x])), None)
    if chosen is None:
        return None
    questions = {chosen: lambda _: flagged_labels(table, objects[chosen])}
    own = {table.columns[at] for at in objects[chosen]}
    return Annotations("spaCy" if chosen.endswith("cats") else None, questions, own)
