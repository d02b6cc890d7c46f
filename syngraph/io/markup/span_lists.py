"""A list of spans in each row, and perhaps one of relations: our own form, doccano's and others.

A relation names its spans by position (``head`` and ``tail``), by id (``from_id`` and ``to_id``),
or repeats them (``head_span`` and ``child_span``).
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from syngraph.data.options import Hints
from syngraph.data.spans import Relation
from syngraph.data.table import Cell, Table
from syngraph.errors import InputError
from syngraph.io.formats.annotators import ANNOTATOR_FILES, OF
from syngraph.io.formats.headers import LABEL_NAMES, name_key
from syngraph.io.markup.base import Annotation, Mention, SpanMarkup, Votes
from syngraph.io.markup.cells import (
    FirstItems,
    as_mention,
    first_text,
    is_labelled_span,
    items_in,
    labelled_span,
    nested_fields,
    numbered,
    whole_number,
    zipped,
)
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

_USUAL_NAMES = ("spans", "entities", "ents", "label", "labels", "annotations", "mentions")


def read_span_lists(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    found = [name for name, item in first.items() if is_labelled_span(item)]
    if isinstance(first.get("spans"), dict | list):  # If they are faulty, an error will say how.
        found = list(dict.fromkeys(["spans", *found]))
    if not found and hints.task == "extraction":  # The texts may all be without spans.
        found = [name for name in ("spans", "entities") if name in table.columns]
    if not found:
        return _read_fields(table, first)
    if table.format == ANNOTATOR_FILES:
        pairs = [(name, f"relations{OF}{name.partition(OF)[2]}") for name in found]
    else:
        pairs = [(choose_layer(table, found, hints, found[0]), "relations")]
    is_doccano = table.format == ANNOTATOR_FILES or table.has("id", "Comments")
    counts_in_browser = is_doccano or (table.has("id") and found[0] in ("label", "entities"))
    # Beside a label, a list under another name is more likely a parser's or a service's output.
    is_usual = found[0].partition(OF)[0].lower() in _USUAL_NAMES or found[0].isdigit()
    is_extra = not is_usual and any(name_key(x) in LABEL_NAMES for x in {*table.columns} - {*found})
    return SpanMarkup(
        table=table,
        columns=[*found, *(relations for _, relations in pairs)],
        rows=_doccano_votes(table, pairs) if is_doccano else _votes(table, *pairs[0]),
        task="text-classification" if is_extra else "extraction",
        tool="doccano" if is_doccano else None,
        may_count_utf16=counts_in_browser,
    )


def _read_fields(table: Table, first: FirstItems) -> SpanMarkup | None:
    if not (columns := next((x for x, item in nested_fields(first) if is_labelled_span(item)), [])):
        return None
    rows = (
        [Annotation([labelled_span(item, place) for item in items])]
        for place, items in zipped(table, columns)
    )
    return SpanMarkup(table=table, columns=columns, rows=rows)


def choose_layer(table: Table, names: Sequence[str], hints: Hints, default: str) -> str:
    """One of several columns or questions that each label spans."""
    if chosen := next((name for name in hints.label_columns if name in names), None):
        return chosen
    if hints.labelled and (others := [name for name in names if name != default]):
        note = "%s: the spans are labelled from %r, and not from %s. Choose with --label-column."
        log.warning(note, table.name, default, quote_list(others))
    return default


def _votes(table: Table, *columns: str) -> Iterator[Votes]:
    for place, (spans, relations) in numbered(table, *columns):
        yield [] if spans == "" and not relations else [annotation_in(spans, relations, place)]


def _doccano_votes(table: Table, pairs: Sequence[tuple[str, str]]) -> Iterator[Votes]:
    """Each project member's file has all examples, so an empty list is not a vote."""
    empty = 0
    for place, cells in numbered(table, *(name for pair in pairs for name in pair)):
        given = zip(cells[::2], cells[1::2], strict=True)
        votes = [each for pair in given if (each := annotation_in(*pair, place)).mentions]
        empty += not votes
        yield votes or [Annotation()]
    if empty:
        log.warning(
            "%s: read %s as having no spans. If some are not annotated yet, export only the "
            "approved documents.",
            table.name,
            plural(empty, "text"),
        )


def annotation_in(spans: Cell, relations: Cell, place: str) -> Annotation:
    items = items_in(spans, place)
    mentions = [labelled_span(item, place) for item in items]
    by_id = {str(x.get("id")): at for at, x in enumerate(items) if isinstance(x, dict)}
    return with_relations(mentions, relations, place, by_id)


def with_relations(
    mentions: list[Mention], relations: Cell, place: str, by_id: Mapping[str, int] = {}
) -> Annotation:
    by_offsets = {(x.start, x.end): at for at, x in enumerate(mentions)}
    by_label = {x[:3]: at for at, x in enumerate(mentions)}

    def position(span: Mention | None) -> int | None:
        """Prodigy also joins tokens that are not in a span."""
        if span and span[:2] not in by_offsets:
            by_offsets[span[:2]] = len(mentions)
            mentions.append(span)
        return by_label.get(span[:3], by_offsets[span[:2]]) if span else None

    def relation(item: Any) -> Relation:
        match item:
            case {"head_span": first, "child_span": second}:
                head, tail = position(as_mention(first)), position(as_mention(second))
            case {"from_id": first, "to_id": second}:
                head, tail = by_id.get(str(first)), by_id.get(str(second))
            case {"head": first, "tail": second}:
                head, tail = whole_number(first), whole_number(second)
            case _:
                head = tail = None
        if head is None or tail is None or not (label := first_text(item, ("label", "type"))):
            raise InputError(
                f"{place}: a relation needs a 'label', and must join two of the row's spans, as "
                f"'head' and 'tail' do by position. One is {quote_list([item])}."
            )
        return Relation(head, tail, label)

    return Annotation(mentions, list(map(relation, items_in(relations, place))))
