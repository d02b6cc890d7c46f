"""Corpora of relations whose spans count tokens: those of TACRED, OpenNRE and SpERT."""

from collections.abc import Iterator

from syngraph.data.labels import split_labels
from syngraph.data.options import Hints
from syngraph.data.table import Table, cell_text
from syngraph.data.targets import Target
from syngraph.errors import InputError
from syngraph.io.formats.headers import TEXT_NAMES, name_key
from syngraph.io.markup.base import Annotation, Mention, SpanMarkup, TargetMarkup, TargetRow, Votes
from syngraph.io.markup.cells import (
    FirstItems,
    columns_with,
    is_labelled_span,
    items_in,
    numbered,
    whole_number,
)
from syngraph.io.markup.span_lists import relation_columns, votes_in
from syngraph.io.markup.tokens import Tokens, tokens_column, with_joined_tokens

_TACRED = ("subj_start", "subj_end", "obj_start", "obj_end")
_OPENNRE = ("h.name", "h.pos", "t.name", "t.pos")


def read_tacred(table: Table, first: FirstItems, hints: Hints) -> TargetMarkup | None:
    """A span's end is its last token."""
    if (column := tokens_column(first)) is None or not table.has(*_TACRED):
        return None

    def rows() -> Iterator[list[TargetRow]]:
        for place, (words, label, *cells) in numbered(table, column, "relation", *_TACRED):
            tokens, indexes = Tokens.in_cell(words, place), list(map(whole_number, cells))
            pairs = zip(indexes[::2], indexes[1::2], strict=True)
            spans = (tokens.offsets(x, None if last is None else last + 1) for x, last in pairs)
            targets = [Target(tokens.text[start:end], start, end) for start, end in spans]
            yield [TargetRow(targets, split_labels(label, ""))]

    return TargetMarkup(
        table=with_joined_tokens(table, column),
        columns=("relation", *_TACRED),
        rows=rows(),
        names=("subj", "obj"),
        tool="TACRED",
        text_column=column,
    )


def read_opennre(table: Table, first: FirstItems, hints: Hints) -> TargetMarkup | None:
    """``pos`` counts tokens if the text is a list of them, and otherwise characters."""
    column = tokens_column(first)
    if not first.keys() >= {"h.pos", "t.pos"} or not (column or "text" in table.columns):
        return None

    def target(tokens: Tokens | None, name: str, pos: list[object], place: str) -> Target:
        if len(pos) != 2:
            raise InputError(f"{place}: 'pos' must be a start and an end, such as [3, 5].")
        start, end = map(whole_number, pos)
        if tokens is None:
            return Target(name, start, end)
        start, end = tokens.offsets(start, end)
        return Target(tokens.text[start:end], start, end)  # The name may be an entity's title.

    def rows() -> Iterator[list[TargetRow]]:
        for place, (words, label, *cells) in numbered(table, column or "", "relation", *_OPENNRE):
            tokens = Tokens.in_cell(words, place) if column else None
            pairs = zip(cells[::2], cells[1::2], strict=True)
            targets = [target(tokens, cell_text(x), items_in(y, place), place) for x, y in pairs]
            yield [TargetRow(targets, split_labels(label, ""))]

    return TargetMarkup(
        table=with_joined_tokens(table, column) if column else table,
        columns=("relation", *_OPENNRE),
        rows=rows(),
        names=_OPENNRE[::2],
        tool="OpenNRE",
        text_column=column or "text",
    )


def read_spert(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    """Beside a text, offsets count its characters instead, and the tokens are not needed."""
    column = tokens_column(first)
    named = {x: item for x, item in first.items() if x.partition(".")[0] in ("entities", "spans")}
    spans, links = columns_with(named, is_labelled_span), relation_columns(first)
    has_text = any(name_key(x) in TEXT_NAMES and x not in first for x in table.columns)
    if column is None or has_text or not spans:
        return None

    def placed(found: Annotation, tokens: Tokens) -> Annotation:
        mentions = [Mention(*tokens.offsets(*x[:2]), x.label, x.words) for x in found.mentions]
        return found._replace(mentions=mentions)

    def rows() -> Iterator[Votes]:
        pairs = zip(numbered(table, column), votes_in(table, spans, links), strict=True)
        for (place, [words]), votes in pairs:
            yield [placed(each, Tokens.in_cell(words, place)) for each in votes]

    return SpanMarkup(
        table=with_joined_tokens(table, column),
        columns=spans + links,
        rows=rows(),
        tool="SpERT",
        text_column=column,
    )
