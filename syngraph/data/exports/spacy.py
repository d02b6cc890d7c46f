"""spaCy's ``cats``: an object with 0 or 1 for each label. Others call theirs ``labels``."""

from collections import defaultdict

from syngraph.data.exports.export import Export
from syngraph.data.formats.table import Table, cell_text
from syngraph.data.label_columns import flagged_labels
from syngraph.data.labels import as_flag


def read_spacy(table: Table) -> Export | None:
    objects: dict[str, dict[int, str]] = defaultdict(dict)
    for at, column in enumerate(table.columns):
        for key in ("cats", "labels", "label"):
            outer, found, name = f".{column}".partition(f".{key}.")
            if found:
                objects[f"{outer}.{key}"[1:]][at] = name
                break
    rows = table.sample().rows if objects else []
    for key, names in objects.items():
        cells = (cell_text(row[at]) for row in rows for at in names)
        is_cats = key.endswith("cats")
        if is_cats or (len(names) > 1 and None not in map(as_flag, cells)):
            own = {table.columns[at] for at in names}
            return Export("spaCy" if is_cats else None, {key: flagged_labels(table, names)}, own)
    return None
