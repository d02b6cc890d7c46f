"""Prodigy's spans and relations. Only an accepted task counts, and a text may have several."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence

from syngraph.data.labels import LeftOut
from syngraph.data.options import Hints
from syngraph.data.spans import Relation
from syngraph.data.table import Cell, Table
from syngraph.io.annotations.prodigy import answer_in, is_prodigy, undecided
from syngraph.io.markup.base import Annotation, Mention, SpanMarkup, Votes
from syngraph.io.markup.cells import FirstItems, items_in, numbered
from syngraph.io.markup.span_lists import annotation_in

log = logging.getLogger(__name__)

# In these interfaces, spans only highlight what a pattern matched.
_TEXT_VIEWS = {("classification",), ("choice",)}
_BINARY_VIEWS = {("ner",), ("spans",)}


def read_prodigy(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    if not first.keys() & {"spans", "relations"} or not is_prodigy(table):
        return None
    labels_texts = set(table.sample().select("_view_id")) <= _TEXT_VIEWS
    return SpanMarkup(
        table=table,
        columns=("spans", "relations", "tokens", "answer"),
        rows=_votes(table),
        task="text-classification" if labels_texts else "extraction",
        tool="Prodigy",
        text_column="text" if "text" in table.columns else None,
    )


def _votes(table: Table) -> Iterator[Votes]:
    """The first accepted row of a text gets the work of all its rows."""
    work: dict[Cell, dict[Cell, list[Annotation]]] = defaultdict(lambda: defaultdict(list))
    names = ("answer", "text", "_annotator_id", "_session_id", "spans", "relations")
    for place, (answer, text, annotator, session, *cells) in numbered(table, *names):
        if answer_in(answer) == "accept":
            spans, relations = (_accepted(cell, place) for cell in cells)
            work[text or place][annotator or session].append(annotation_in(spans, relations, place))
    if not _BINARY_VIEWS.isdisjoint(table.select("_view_id")):
        log.warning(
            "%s: some tasks only ask whether one span is right, as those of ner.teach do. Spans "
            "that were not asked about count as absent, so complete them with ner.correct.",
            table.name,
        )
    for place, (cell, text) in numbered(table, "answer", "text"):
        if (answer := answer_in(cell)) != "accept":
            yield LeftOut.REJECTED if answer == "reject" else undecided(answer)
        elif annotators := work.pop(text or place, None):
            yield list(map(_union, annotators.values()))
        else:
            yield LeftOut.MERGED


def _accepted(cell: Cell, place: str) -> list[object]:
    """In merged tasks, each span has an answer of its own."""
    items = items_in(cell, place)
    return [x for x in items if not isinstance(x, dict) or x.get("answer") in (None, "accept")]


def _union(tasks: Sequence[Annotation]) -> Annotation:
    """One annotator may see a text once for each label."""
    mentions: list[Mention] = []
    relations: list[Relation] = []
    for task in tasks:
        before = len(mentions)
        relations += [Relation(before + x.head, before + x.tail, x.label) for x in task.relations]
        mentions += task.mentions
    return Annotation(mentions, relations)
