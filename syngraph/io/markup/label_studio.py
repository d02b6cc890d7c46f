"""Label Studio's regions and relations. Only its full JSON export has the relations.

A region has a result from its ``Labels`` control, and one from each control that is ``perRegion``.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from syngraph.data.labels import Labels, LeftOut, labels_in
from syngraph.data.options import Hints
from syngraph.data.spans import RELATED, Relation
from syngraph.data.table import Cell, Table, cell_text
from syngraph.data.targets import TARGET_COLUMNS, Target
from syngraph.errors import InputError
from syngraph.io.annotations.label_studio import (
    annotations_column,
    chosen_labels,
    decisive_annotations,
    objects_in,
)
from syngraph.io.markup.base import Annotation, Mention, SpanMarkup, TargetMarkup, TargetRow, Votes
from syngraph.io.markup.cells import FirstItems, items_in, numbered, offsets_in, whole_number
from syngraph.io.markup.span_lists import choose_layer
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)

Result = dict[str, Any]


def read_tasks(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    if (column := annotations_column(table)) is None:
        return None
    labels: dict[str, set[str]] = defaultdict(set)  # Those of each Labels control.
    choices: dict[str, None] = {}
    texts: dict[str, str] = {}  # The text that each control is about.
    has_relations = False
    for [cell] in table.select(column):
        for result in (x for results in _results(cell) for x in results):
            has_relations |= "from_id" in result
            if value := _region(result):
                texts[control := str(result.get("from_name"))] = f"data.{result.get('to_name')}"
                if chosen_labels(value):
                    choices[control] = None
                elif not isinstance(value.get("text"), list):  # A list is a typed comment.
                    labels[control].update(_labels(value))
    # With a single label, such as "Feature", the regions only say what the choices are about.
    only_marks = len(set().union(*labels.values())) < 2
    if not (layers := [*choices, *labels] if only_marks else [*labels, *choices]):
        return None
    named = [name for name in hints.label_columns if name in layers]
    layer = (named or layers)[0]
    beside = [name for name in texts if texts[name] == texts[layer]]
    wanted = [layer] if named or layer in choices else [x for x in beside if x in labels]
    used = [*wanted, *(x for x in beside if x in labels and only_marks)]
    choose_layer(table, [layer, *(x for x in layers if x not in used)], hints, layer)
    return SpanMarkup(
        table=table,
        columns=[column, *layers],
        rows=_task_votes(table, column, wanted, beside if layer in choices else wanted),
        task="target-classification" if layer in choices and not has_relations else "extraction",
        tool="Label Studio",
        text_column=next((x for x in (texts[layer], "data.text") if x in table.columns), None),
    )


def read_shown_targets(table: Table, first: FirstItems, hints: Hints) -> TargetMarkup | None:
    """The targets that our own tasks show below the text, if some are not in it."""
    fields = {x: [f"data.{x}", f"data.{x}_start", f"data.{x}_end"] for x in TARGET_COLUMNS}
    fields = {name: columns for name, columns in fields.items() if table.has(*columns)}
    if not fields or not annotations_column(table) or hints.has_target_columns(table):
        return None

    def target(words: Cell, *offsets: Cell) -> Target:
        return Target(cell_text(words), *map(whole_number, offsets))

    rows = zip(*(table.select(*columns) for columns in fields.values()), strict=True)
    return TargetMarkup(
        table=table,
        columns=[name for columns in fields.values() for name in columns],
        rows=([TargetRow([target(*cells) for cells in row])] for row in rows),
        names=tuple(fields),
        has_labels=False,
    )


def read_short_export(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    """JSON-MIN and CSV have a row for each annotation, and a column for each control."""
    names = [x for x, item in first.items() if isinstance(item, dict) and _has_labels(item)]
    if not names or not table.has("annotator", "annotation_id"):
        return None
    if hints.labelled:
        note = "%s: this export lacks relations and regions' choices. For those, export JSON."
        log.info(note, table.name)
    rows = _annotation_votes(table, names)
    return SpanMarkup(table=table, columns=names, rows=rows, tool="Label Studio")


def _has_labels(value: Result) -> bool:
    return value.keys() >= {"start", "end", "labels"}


def _results(cell: Cell) -> list[list[Result]]:
    return [objects_in(each.get("result")) for each in decisive_annotations(cell)]


def _region(result: Result) -> Result | None:
    value = result.get("value")
    return value if isinstance(value, dict) and "start" in value else None


def _labels(value: Result) -> Labels:
    return labels_in(value.get("labels") or value.get("hypertextlabels")) or chosen_labels(value)


def _task_votes(
    table: Table, column: str, labelling: Collection[str], marking: Collection[str]
) -> Iterator[Votes]:
    """The regions of the ``marking`` controls, with labels from the ``labelling`` ones."""
    for place, [cell] in numbered(table, column):
        votes = [_annotation(results, labelling, marking, place) for results in _results(cell)]
        yield votes or LeftOut.UNANSWERED


def _annotation(
    results: Sequence[Result], labelling: Collection[str], marking: Collection[str], place: str
) -> Annotation:
    regions: dict[str, list[Mention]] = defaultdict(list)
    others = set()
    for at, result in enumerate(results):
        name, control = str(result.get("id", at)), str(result.get("from_name"))
        if (value := _region(result)) and control in marking:
            regions[name] += _mentions(value, _labels(value) if control in labelling else (), place)
        elif value:
            others.add(name)
    others -= regions.keys()
    mentions: list[Mention] = []
    positions = {}
    for name, found in regions.items():
        positions[name] = len(mentions)
        mentions += [each for each in found if each.label] or found[:1]
    relations = []
    for result in (each for each in results if "from_id" in each):
        ends = [str(result.get(key)) for key in ("from_id", "to_id")]
        if not others.isdisjoint(ends):
            continue
        head, tail = map(positions.get, ends)
        if head is None or tail is None:
            raise InputError(
                f"{place}: a relation joins a region that the annotation lacks. Delete it: "
                f"{quote_list([result])}."
            )
        directions = {"left": [(tail, head)], "bi": [(head, tail), (tail, head)]}
        for pair in directions.get(str(result.get("direction")), [(head, tail)]):
            relations += [Relation(*pair, x) for x in labels_in(result.get("labels")) or [RELATED]]
    return Annotation(mentions, relations)


def _mentions(value: Result, labels: Labels, place: str) -> list[Mention]:
    if (offsets := offsets_in(value)) is None or "startOffset" in value:
        raise InputError(
            f"{place}: a region is not in a plain text, but in HyperText, Paragraphs or audio. "
            "Annotate with the <Text> tag, or pass --task text-classification."
        )
    words = value.get("text")
    words = words if words and isinstance(words, str) else None  # A prediction may lack them.
    return [Mention(*offsets, label, words) for label in labels or [""]]


def _annotation_votes(table: Table, names: Sequence[str]) -> Iterator[Votes]:
    """A task's first row gets the work of all its rows. Joined exports may reuse an id."""
    own = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time", *names}
    key = ["id", *(["text"] if table.has("text") else [x for x in table.columns if x not in own])]
    work: dict[object, list[Annotation]] = defaultdict(list)
    tasks = zip(table.select(*key), numbered(table, "annotation_id", *names), strict=True)
    for task, (place, (annotation, *cells)) in tasks:
        if annotation:
            values = (x for cell in cells for x in objects_in(items_in(cell, place)))
            mentions = [x for value in values for x in _mentions(value, _labels(value), place)]
            work[task].append(Annotation(mentions))
    for task, [annotation] in zip(table.select(*key), table.select("annotation_id"), strict=True):
        yield work.pop(task, LeftOut.MERGED) if annotation else LeftOut.UNANSWERED
