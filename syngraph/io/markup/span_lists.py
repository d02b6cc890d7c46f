"""A list of spans in each row, and perhaps one of relations: our own form, doccano's and others.

A relation names its spans by position (``head`` and ``tail``), by id (``from_id`` and ``to_id``),
or repeats them (``head_span`` and ``child_span``).
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from syngraph.data.options import Hints
from syngraph.data.spans import Relation
from syngraph.data.table import Table
from syngraph.errors import InputError
from syngraph.io.annotations.label_studio import annotations_column
from syngraph.io.formats.annotators import ANNOTATOR_FILES, OF
from syngraph.io.formats.headers import LABEL_NAMES, name_key
from syngraph.io.markup.base import Annotation, Mention, SpanMarkup, Votes
from syngraph.io.markup.cells import (
    FirstItems,
    as_mention,
    columns_with,
    first_text,
    is_labelled_span,
    items_in,
    labelled_span,
    lists_in,
    numbered,
    whole_number,
)
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

_USUAL_NAMES = ("spans", "entities", "ents", "label", "labels", "annotations", "mentions")
_RELATION_KEYS = ({"head_span", "child_span"}, {"from_id", "to_id"}, {"head", "tail"})
_GUESSES = re.compile(r"(?i)(^|\.)(suggestion|prediction)s?($|\.)")


def read_span_lists(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    first = _without_unchecked(table, first, hints)
    found = [x for x, item in first.items() if is_labelled_span(item) and x != "relations"]
    if isinstance(first.get("spans"), dict | list):  # If they are faulty, an error will say how.
        found = list(dict.fromkeys(["spans", *found]))
    if not found and hints.task == "extraction":  # The texts may all be without spans.
        found = [name for name in ("spans", "entities") if name in table.columns]
    if not found:
        if not (fields := columns_with(first, is_labelled_span)):
            return None
        links = relation_columns(first)
        return SpanMarkup(table=table, columns=fields + links, rows=votes_in(table, fields, links))
    rows: Iterator[Votes]
    is_doccano = table.format == ANNOTATOR_FILES or table.has("id", "Comments")
    if table.format == ANNOTATOR_FILES:
        links = [f"relations{OF}{name.partition(OF)[2]}" for name in found]
        rows = _doccano_votes(table, found, links)
    else:
        spans, links = [choose_layer(table, found, hints, found[0])], relation_columns(first)
        rows = _doccano_votes(table, spans, links) if is_doccano else votes_in(table, spans, links)
    name = found[0].partition(OF)[0].partition(".")[0].lower()
    # Beside a label, a list under another name is more likely a parser's or a service's output.
    is_usual = name in _USUAL_NAMES or name.isdigit()
    is_extra = not is_usual and any(name_key(x) in LABEL_NAMES for x in {*table.columns} - {*found})
    return SpanMarkup(
        table=table,
        columns=found + links,
        rows=rows,
        task="text-classification" if is_extra else "extraction",
        tool="doccano" if is_doccano else None,
        may_count_utf16=is_doccano or (table.has("id") and name in ("label", "entities")),
    )


def _without_unchecked(table: Table, first: FirstItems, hints: Hints) -> FirstItems:
    """A model's spans, and those that were imported into Label Studio, count only on request."""
    is_studio = annotations_column(table) is not None
    spans = (x for x in first if is_labelled_span(first[x]) and x not in hints.label_columns)
    names = [x for x in spans if _GUESSES.search(x) or (is_studio and x.startswith("data."))]
    if names and hints.labelled:
        note = "%s: left out %s, whose spans no annotator marked. To use them, pass --label-column."
        log.warning(note, table.name, quote_list(names))
    return {name: item for name, item in first.items() if name not in names}


def relation_columns(first: FirstItems) -> list[str]:
    def is_relation(item: object) -> bool:
        return isinstance(item, dict) and any(item.keys() >= keys for keys in _RELATION_KEYS)

    return ([] if "relations" in first else columns_with(first, is_relation)) or ["relations"]


def choose_layer(table: Table, names: Sequence[str], hints: Hints, default: str) -> str:
    """One of several columns or questions that each label spans."""
    if chosen := next((name for name in hints.label_columns if name in names), None):
        return chosen
    if hints.labelled and (others := [name for name in names if name != default]):
        note = "%s: the spans are labelled from %r, and not from %s. Choose with --label-column."
        log.warning(note, table.name, default, quote_list(others))
    return default


def votes_in(
    table: Table, spans: Sequence[str], relations: Sequence[str]
) -> Iterator[list[Annotation]]:
    lists = zip(lists_in(table, spans), lists_in(table, relations), strict=True)
    for (place, items), (_, links) in lists:
        yield (
            [] if items is None and not links else [annotation_in(items or [], links or [], place)]
        )


def _doccano_votes(table: Table, spans: Sequence[str], relations: Sequence[str]) -> Iterator[Votes]:
    """Each project member's file has all examples, so an empty list is not a vote."""
    empty = 0
    for place, cells in numbered(table, *spans, *relations):
        lists = [items_in(cell, place) for cell in cells]
        given = zip(lists[: len(spans)], lists[len(spans) :], strict=False)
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


def annotation_in(spans: Sequence[Any], relations: Sequence[Any], place: str) -> Annotation:
    mentions = [labelled_span(item, place) for item in spans]
    by_id = {str(x.get("id")): at for at, x in enumerate(spans) if isinstance(x, dict)}
    return with_relations(mentions, relations, place, by_id)


def with_relations(
    mentions: list[Mention], relations: Sequence[Any], place: str, by_id: Mapping[str, int] = {}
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

    return Annotation(mentions, list(map(relation, relations)))
