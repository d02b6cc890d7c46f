"""The tree of one text."""

from functools import lru_cache

from syngraph.config import Config, Keep
from syngraph.corpus.example import encodable
from syngraph.errors import InputError
from syngraph.limits import check_text
from syngraph.parsing.choice import open_parser
from syngraph.parsing.parser import Parser
from syngraph.parsing.texts import parse_texts
from syngraph.tree import Tree

# Finding a parser hashes its weights, which is too slow to do for every call in a loop.
_open_once = lru_cache(maxsize=8)(open_parser)


def parse(
    text: str,
    *,
    parser: str | Parser = "auto",
    lang: str = "en",
    max_words: int | None = None,
    keep: Keep | None = None,
) -> Tree:
    """The dependency tree of a text, as a model would see it.

    The arguments mean what the options of ``syngraph preprocess`` do.
    """
    if not isinstance(text, str):
        raise InputError(f"parse takes one string, not a {type(text).__name__}.")
    check_text(text, "parse")
    limit = Config().changed({"parsing.max_words": max_words, "parsing.keep": keep}).parsing
    opened = _open_once(parser, lang) if isinstance(parser, str) else open_parser(parser, lang)
    [tree] = parse_texts([encodable(text)], opened, limit, workers=1, cache="off")
    return tree
