"""A tag for each token, in the schemes IO, IOB1, IOB2, BIOES and BILOU."""

import re
from collections.abc import Iterator, Sequence

from syngraph.data.options import Hints
from syngraph.data.table import Cell, Table, cell_text
from syngraph.errors import InputError
from syngraph.io.formats.tag_columns import TAG
from syngraph.io.markup.base import Mention, SpanMarkup, Votes
from syngraph.io.markup.cells import FirstItems, as_list, items_in, lists_in, with_cells
from syngraph.io.markup.span_lists import choose_layer, relation_columns, with_relations
from syngraph.io.markup.tokens import Tokens, tokens_column, with_joined_tokens
from syngraph.utils.formatting import plural

_TAGS_NAME = re.compile(r"(ner|bio|iob)([_ ]?(tags|labels))?", re.IGNORECASE)
_LOWER_CASE = re.compile(r"(?P<prefix>[bieslu])-(?P<label>\S.*)")
_SUFFIXED = re.compile(r"(?P<label>\S.*)-(?P<prefix>[BIESLU])")
_ROWS_TO_TRY = 50


def read_tag_lists(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    tokens = tokens_column(first)
    names = [x for x in first if tokens and x != tokens and _holds_tags(table, tokens, x)]
    if not (tokens and names):
        if (found := _find_tags_of_words(table)) is None:
            return None
        tokens, names = found[0], [found[1]]
        table = with_cells(table, tokens, (_words(cell) for [cell] in table.select(tokens)))
        table = with_cells(table, names[0], (_tags(cell) for [cell] in table.select(*names)))
    default, links = next(filter(_TAGS_NAME.fullmatch, names), names[-1]), relation_columns(first)
    return SpanMarkup(
        table=with_joined_tokens(table, tokens),
        columns=names + links,
        rows=_votes(table, tokens, choose_layer(table, names, hints, default), links),
        text_column=tokens,
    )


def _find_tags_of_words(table: Table) -> tuple[str, str] | None:
    """A column of texts, and one with a tag for each of their words, as in ``B-LOC O O``."""
    rows = table.sample().rows[:_ROWS_TO_TRY]
    columns = dict(zip(table.columns, zip(*rows, strict=True), strict=False))
    for name, cells in columns.items():
        if not all(TAG.fullmatch(tag) for cell in cells for tag in _tags(cell)):
            continue
        tags = list(map(_tags, cells))
        if not any("O" in each and len(each) > 1 for each in tags):
            continue
        fits = {
            x: sum(len(_words(cell)) == len(each) for cell, each in zip(texts, tags, strict=True))
            for x, texts in columns.items()
            if x != name
        }
        # Parts of speech fit too, but have fewer distinct words.
        fitting = (x for x, count in fits.items() if 2 * count > len(rows))
        if text := max(fitting, key=lambda x: _count_words(columns[x]), default=None):
            return text, name
    return None


def _words(cell: Cell) -> tuple[str, ...]:
    items = as_list(cell)
    return tuple(cell_text(cell).split() if items is None else map(str, items))


def _tags(cell: Cell) -> tuple[str, ...]:
    return tuple(tag for word in _words(cell) for tag in word.split(",") if tag)


def _count_words(cells: Sequence[Cell]) -> int:
    return len({word for cell in cells for word in _words(cell)})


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


def _votes(table: Table, column: str, name: str, relations: Sequence[str]) -> Iterator[Votes]:
    rows = zip(table.select(column, name), lists_in(table, relations), strict=True)
    for (words, cell), (place, links) in rows:
        tokens, tags = Tokens.in_cell(words, place), list(map(str, items_in(cell, place)))
        if tags and len(tags) != tokens.count:
            raise InputError(
                f"{place}: it has {plural(tokens.count, 'token')} and {plural(len(tags), 'tag')}. "
                "Give each token one tag."
            )
        if tags and all(map(str.isdigit, tags)):
            raise InputError(
                f"{place}: the tags in {name!r} are numbers, and the file does not say what "
                "they mean. Replace them with names such as B-ORG, or save the dataset as Parquet, "
                "which keeps the names."
            )
        mentions = [Mention(*tokens.offsets(*at), label) for *at, label in _chunks(tags)]
        yield [with_relations(mentions, links or [], place)] if tags else []


def _usual_form(tag: str) -> str:
    """Some corpora write ``b-per`` or ``PER-B``."""
    if found := _LOWER_CASE.fullmatch(tag) or (not TAG.fullmatch(tag) and _SUFFIXED.fullmatch(tag)):
        return f"{found['prefix'].upper()}-{found['label']}"
    return "O" if tag in ("", "o") else tag


def _chunks(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """The first token of each span, the token after it, and its label."""
    first, current = 0, None
    for at, tag in enumerate([*tags, "O"]):
        found = TAG.fullmatch(tag := _usual_form(tag.strip()))
        prefix, label = (found[1], found[2] or "") if found else ("I", tag)
        if current is not None and (prefix in (None, "B", "S", "U") or label != current):
            yield first, at, current
            current = None
        if prefix and current is None:
            first, current = at, label
        if prefix in ("E", "L", "S", "U"):
            yield first, at + 1, label
            current = None
