"""Label Studio. Its JSON has a row for each task, and its JSON-MIN and CSV one for each annotation.

A question is a control of the labelling interface: choices, a taxonomy or a rating.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from syngraph.data.labels import Answer, Labels, LeftOut, labels_in, split_labels, structure
from syngraph.data.table import Cell, Table
from syngraph.io.annotations.base import Annotations, majority
from syngraph.io.formats.headers import name_key

_KINDS = ("choices", "taxonomy", "rating")
_RESERVED = (
    *("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"),
    *("agreement", "history"),
)


def read_label_studio(table: Table, separator: str) -> Annotations | None:
    if (column := annotations_column(table)) and (names := _question_names(table, column)):
        questions = {name: partial(_task_answers, table, column, name) for name in names}
        others = [name for name in table.columns if not name.startswith("data.")]
        aliases = {column: names[0]} if len(names) == 1 else {}
        return Annotations("Label Studio", questions, others, aliases)
    # One choice is a string, and several are an object, so JSON-MIN has two columns for them.
    several = [name for name in table.columns if name.endswith(".choices")]
    is_min = any(table.has(name.removesuffix(".choices")) for name in several)
    if not is_min and not table.has("annotator", "annotation_id"):
        return None
    filled = (x for x in table.columns if any(cell for [cell] in table.select(x)))
    own = set(map(name_key, _RESERVED))
    names = [name.removesuffix(".choices") for name in filled if name_key(name) not in own]
    imported = _imported(table, names)
    questions = {
        name: partial(_annotation_answers, table, name, separator, name in imported)
        for name in names
    }
    reserved = (*_RESERVED, *several)
    return Annotations("Label Studio", questions, reserved, imported=imported, may_be_imported=True)


def annotations_column(table: Table) -> str | None:
    """That of the full JSON export."""
    names = (name for name in ("annotations", "completions") if name in table.columns)
    return next(names, None) if any(x.startswith("data.") for x in table.columns) else None


def decisive_annotations(cell: Cell) -> list[dict[str, Any]]:
    """A task's annotations that count. If it has a ground truth, the others do not."""
    annotations = _annotations(cell)
    return [each for each in annotations if each.get("ground_truth")] or annotations


def _imported(table: Table, names: Sequence[str]) -> set[str]:
    """The fields that were imported with the tasks. Only tasks without annotations show them."""
    renamed = {name for name in names if name.startswith("_data_")}  # A question has its name.
    if not table.has("annotation_id"):
        return renamed
    prefilled, answered = set(), set()
    for name in set(names) - renamed:
        cells = table.select("annotation_id", name, f"{name}.choices")
        counts = Counter((bool(annotation), any(values)) for annotation, *values in cells)
        if counts[False, True]:
            prefilled.add(name)
        elif counts[True, True] > counts[True, False]:
            answered.add(name)
    # JSON-MIN writes an answer over a field of the same name, so that may be the question.
    return renamed | prefilled if answered else renamed


def _question_names(table: Table, column: str) -> list[str]:
    tasks = (_annotations(cell) for [cell] in table.select(column))
    return sorted({name for task in tasks for each in task for name in _results(each)})


def _task_answers(table: Table, column: str, name: str, _: object) -> Iterator[Answer]:
    """Predictions and drafts are in other columns, and do not count."""
    for [cell] in table.select(column):
        yield majority([_results(each).get(name, ()) for each in decisive_annotations(cell)])


def _annotation_answers(
    table: Table, name: str, separator: str, is_imported: bool, subject: Sequence[str]
) -> Iterator[Answer]:
    """A task's first row gets the answer of all its rows. Joined exports may reuse an id."""
    has_ids = table.has("annotation_id")

    def annotations() -> Iterator[tuple[object, Labels | None]]:
        cells = table.select("annotation_id", name, f"{name}.choices", "id", *subject)
        for row, (annotation, one, several, *task) in enumerate(cells):
            value = {"choices": structure(several)} if several else structure(one)
            labels = () if is_imported else _chosen(_as_values(value))
            labels = labels or split_labels(several or one, separator)
            is_answered = annotation or not has_ids
            yield (tuple(task) if annotation else row), (labels if is_answered else None)

    given: dict[object, list[Labels]] = defaultdict(list)
    for task, labels in annotations():
        given[task] += [] if labels is None else [labels]
    for task, _ in annotations():
        yield majority(given.pop(task)) if task in given else LeftOut.MERGED


def _as_values(short: object) -> list[dict[str, Any]]:
    """Undo the short form of a result, in which a lone nested choice is just its path."""
    if isinstance(short, list) and all(isinstance(step, str) for step in short):
        return [{"choices": [short]}]
    return objects_in(short if isinstance(short, list) else [short])


def _annotations(cell: Cell) -> list[dict[str, Any]]:
    found = objects_in(structure(cell))
    return [each for each in found if not each.get("was_cancelled") and not each.get("skipped")]


def _results(annotation: dict[str, Any]) -> dict[str, Labels]:
    results = objects_in(annotation.get("result"))
    found = ((str(x.get("from_name")), _chosen(objects_in([x.get("value")]))) for x in results)
    return {name: labels for name, labels in found if labels}


def _chosen(values: list[dict[str, Any]]) -> Labels:
    """A value with a start is about a span, and not about the text."""
    return labels_in([x for value in values if "start" not in value for x in chosen_labels(value)])


def chosen_labels(value: dict[str, Any]) -> Labels:
    chosen: list[object] = []
    for kind in value.keys() & _KINDS:
        items = value[kind] if isinstance(value[kind], list) else [value[kind]]
        # A taxonomy's item is a path from its root.
        chosen += [" > ".join(labels_in(item)) for item in items]
    return labels_in(chosen)


def objects_in(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
