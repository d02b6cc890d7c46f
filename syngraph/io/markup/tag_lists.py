"""A tag for each token, in the schemes IO, IOB1, IOB2, BIOES and BILOU."""

import re
from collections.abc import Iterator, Sequence

from syngraph.data.options import Hints
from syngraph.data.table import Table
from syngraph.errors import InputError
from syngraph.io.formats.tag_columns import TAG
from syngraph.io.markup.base import Mention, SpanMarkup, Votes
from syngraph.io.markup.cells import FirstItems, as_list, items_in, numbered
from syngraph.io.markup.span_lists import choose_layer, with_relations
from syngraph.io.markup.tokens import Tokens, tokens_column, with_joined_tokens
from syngraph.utils.formatting import plural

_TAGS_NAME = re.compile(r"(ner|bio|iob)([_ ]?(tags|labels))?", re.IGNORECASE)


def read_tag_lists(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    if (tokens := tokens_column(first)) is None:
        return None
    names = [x for x in first if x != tokens and _holds_tags(table, tokens, x)]
    if not names:
        return None
    default = next(filter(_TAGS_NAME.fullmatch, names), names[-1])
    return SpanMarkup(
        table=with_joined_tokens(table, tokens),
        columns=[*names, "relations"],
        rows=_votes(table, tokens, choose_layer(table, names, hints, default)),
        text_column=tokens,
    )


def _holds_tags(table: Table, tokens: str, name: str) -> bool:
    """Unless its name says so, most of its lists are as long as the tokens, and of such tags."""
    if _TAGS_NAME.fullmatch(name):
        return True
    rows = table.sample().select(tokens, name)
    pairs = [(as_list(words) or [], as_list(cell) or []) for words, cell in rows if cell]
    tags = [str(tag) for words, each in pairs if len(each) == len(words) > 1 for tag in each]
    is_aligned = 2 * len(tags) > sum(len(words) for words, _ in pairs)
    is_tagged = "O" in tags or all(map(TAG.fullmatch, tags))
    return is_aligned and (is_tagged or name in ("tags", "labels"))


def _votes(table: Table, *columns: str) -> Iterator[Votes]:
    for place, (words, cell, links) in numbered(table, *columns, "relations"):
        tokens, tags = Tokens.in_cell(words, place), list(map(str, items_in(cell, place)))
        if tags and len(tags) != tokens.count:
            raise InputError(
                f"{place}: it has {plural(tokens.count, 'token')} and {plural(len(tags), 'tag')}. "
                "Give each token one tag."
            )
        if tags and all(map(str.isdigit, tags)):
            raise InputError(
                f"{place}: the tags in {columns[1]!r} are numbers, and the file does not say what "
                "they mean. Replace them with names such as B-ORG, or save the dataset as Parquet, "
                "which keeps the names."
            )
        mentions = [Mention(*tokens.offsets(*at), label) for *at, label in _chunks(tags)]
        yield [with_relations(mentions, links, place)] if tags else []


def _chunks(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """The first token of each span, the token after it, and its label."""
    first, current = 0, None
    for at, tag in enumerate([*tags, "O"]):
        found = TAG.fullmatch(tag := tag.strip() or "O")
        prefix, label = (found[1], found[2] or "") if found else ("I", tag)
        if current is not None and (prefix in (None, "B", "S", "U") or label != current):
            yield first, at, current
            current = None
        if prefix and current is None:
            first, current = at, label
        if prefix in ("E", "L", "S", "U"):
            yield first, at + 1, label
            current = None
