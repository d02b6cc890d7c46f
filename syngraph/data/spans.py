"""The labelled spans of a document, and the relations between them."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, SupportsInt, TypeGuard

from syngraph.errors import InputError
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

ENTITY, RELATED = "entity", "related"
"""The labels of spans and of relations to which a file gives none."""

SPACY_RELATIONS: Any = "._.", "rel", None, None
"""The key of ``doc._.rel`` in a ``Doc``'s ``user_data``, even if no extension is registered."""


class LabelledSpan(NamedTuple):
    """``start`` and ``end`` count characters, and the end is excluded."""

    start: int
    end: int
    label: str


class Relation(NamedTuple):
    """``head`` and ``tail`` are positions in the document's spans."""

    head: int
    tail: int
    label: str


Annotated = tuple[tuple[LabelledSpan, ...], tuple[Relation, ...]]


class SpanChecker:
    """Checks each document's annotations, and counts the rows in which it repaired some."""

    def __init__(self) -> None:
        self._repairs: dict[str, dict[int, None]] = defaultdict(dict)

    def read(self, text: str, spans: object, relations: object, row: int, place: str) -> Annotated:
        """From two lists of dicts. Errors name ``place``."""
        return self.check(
            text,
            [LabelledSpan(*x) for x in _records(spans, "span", ("start", "end"), place)],
            [Relation(*x) for x in _records(relations, "relation", ("head", "tail"), place)],
            row,
            place,
        )

    def check(
        self,
        text: str,
        spans: Sequence[LabelledSpan],
        relations: Sequence[Relation],
        row: int,
        place: str,
    ) -> Annotated:
        """Without spaces at the edges of a span, and without anything that is given twice."""
        trimmed = [_trimmed(text, span, place) for span in spans]
        positions = {span: at for at, span in enumerate(dict.fromkeys(trimmed))}
        linked = []
        for head, tail, label in relations:
            if not (0 <= head < len(spans) and 0 <= tail < len(spans)):
                raise InputError(
                    f"{place}: a relation joins the spans {head} and {tail}, but there are "
                    f"{plural(len(spans), 'span')}. They are counted from 0."
                )
            linked.append(Relation(positions[trimmed[head]], positions[trimmed[tail]], label))
        distinct = tuple(dict.fromkeys(linked))
        for repair, applies in (
            ("removed spaces from the edges of a span", trimmed != list(spans)),
            ("removed a repeated span", len(positions) < len(spans)),
            ("removed a repeated relation", len(distinct) < len(linked)),
        ):
            if applies:
                self._repairs[repair][row] = None
        return tuple(positions), distinct

    def note_repairs(self, name: str) -> None:
        for repair, rows in self._repairs.items():
            count, some = plural(len(rows), "row"), quote_list(rows, 5)
            log.warning("%s: %s in %s: row %s.", name, repair, count, some)


def _records(
    items: object, noun: str, numbers: tuple[str, str], place: str
) -> list[tuple[int, int, str]]:
    def record(item: object) -> tuple[int, int, str]:
        fields = item if isinstance(item, Mapping) else {}
        first, second, label = map(fields.get, (*numbers, "label"))
        name = str(label).strip() if isinstance(label, str | int) else ""
        if _is_whole(first) and _is_whole(second) and name:
            return int(first), int(second), name
        raise InputError(
            f"{place}: a {noun} needs whole numbers in {numbers[0]!r} and {numbers[1]!r}, and a "
            f"'label'. One is {quote_list([item])}."
        )

    if not isinstance(items, list | tuple):
        raise InputError(f"{place}: the {noun}s must be a list, not {quote_list([items])}.")
    return list(map(record, items))


def _is_whole(value: object) -> TypeGuard[SupportsInt]:
    if isinstance(value, float):
        return value.is_integer()
    return isinstance(value, Integral) and not isinstance(value, bool)


def _trimmed(text: str, span: LabelledSpan, place: str) -> LabelledSpan:
    start, end, label = span
    if not 0 <= start < end <= len(text):
        raise InputError(
            f"{place}: a span's offsets, {start} and {end}, do not fit a text of "
            f"{plural(len(text), 'character')}. They count from 0, and the end is excluded."
        )
    words = text[start:end]
    if words.isspace():
        raise InputError(f"{place}: the span from {start} to {end} is blank. Fix its offsets.")
    return LabelledSpan(end - len(words.lstrip()), start + len(words.rstrip()), label)
