"""Finding again the parser that some earlier text was parsed with."""

import logging

from syngraph.errors import InputError
from syngraph.parsing.choice import open_parser
from syngraph.parsing.parser import GIVEN_TREES, WORDS_ONLY, ParsedWith, Parser

log = logging.getLogger(__name__)


def reopen_parser(record: ParsedWith, given: str | Parser | None = None) -> Parser:
    """The parser of ``record``.

    ``given`` is needed after training on CoNLL-U, for a user's own parser, and when a
    parser's folder has moved.
    """
    if record.parser == GIVEN_TREES:
        if given is None:
            raise InputError(
                "The training trees came from a CoNLL-U file. For raw text, name a parser "
                "with the same relations: --parser stanza for Universal Dependencies."
            )
        return open_parser(given, record.lang)

    if record.parser == WORDS_ONLY and getattr(given, "name", given) not in (
        None,
        "auto",
        WORDS_ONLY,
    ):
        log.warning("This model was trained without trees, so the parser is not used for scores.")
    elif given is not None and not (isinstance(given, str) and record.is_named_by(given)):
        parser = open_parser(given, record.lang)
        if not ParsedWith.of(parser, record).has_parser_of(record):
            raise InputError(
                f"The training text was parsed by {record.title}, not by {parser.name} "
                f"{parser.version}, and trees from two parsers do not mix. Leave --parser out."
            )
        return parser

    try:
        parser = open_parser(record.parser, record.lang)
    except InputError as error:
        raise InputError(
            f"The training text was parsed by {record.parser}, which is not at hand. {error} "
            "If it has moved, or is your own, pass it as the parser."
        ) from None
    if parser.version != record.version:
        log.warning(
            "The training text was parsed by %s, and the version here is %s. Scores may differ.",
            record.title,
            parser.version,
        )
    return parser
