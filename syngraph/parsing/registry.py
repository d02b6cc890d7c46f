"""Loading a parser: the one that a user names, or the one that a model was trained with."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, cast

from syngraph.config import MULTILINGUAL
from syngraph.errors import InputError, option
from syngraph.parsing.language import base_language
from syngraph.parsing.parser import CONLLU_TREES, WORDS_ONLY, Parser, ParserInfo
from syngraph.parsing.spacy_download import small_spacy_model

if TYPE_CHECKING:
    from spacy.language import Language

log = logging.getLogger(__name__)


def load_parser(spec: str | Parser, lang: str) -> Parser:
    """The parser that ``spec`` names, with its models downloaded if needed."""
    if isinstance(spec, Parser):
        return spec
    if hasattr(spec, "pipe_names"):
        from syngraph.parsing.spacy import LoadedPipeline

        return LoadedPipeline(cast("Language", spec))
    if not isinstance(spec, str):
        raise InputError(
            f"The parser cannot be a {type(spec).__name__}. Give a string such as 'spacy:FOLDER', "
            "a loaded spaCy pipeline, or an object with name, version and parse."
        )
    if spec == "auto" and lang == MULTILINGUAL:
        return load_parser(WORDS_ONLY, lang)
    if spec == "auto":
        parser = load_parser(_automatic(lang), lang)
        log.info("Parsing with %s. To change it, use %s.", parser.name, option("parser"))
        return parser

    # Each library takes a second to import, and a run needs only one of them.
    family, _, model = spec.partition(":")
    if spec == WORDS_ONLY:
        from syngraph.parsing.spacy import WordSplitter

        return WordSplitter(lang)
    if family == "spacy":
        from syngraph.parsing.spacy import SpacyParser

        return SpacyParser.find(model or small_spacy_model(lang))
    if family == "stanza":
        from syngraph.parsing.stanza import StanzaParser

        return StanzaParser.find(lang, Path(model).expanduser() if model else None)
    raise InputError(
        f"There is no parser {spec!r}. "
        "Choose from auto, spacy, spacy:NAME_OR_FOLDER, stanza, stanza:FOLDER and words."
    )


def _automatic(lang: str) -> str:
    try:
        from syngraph.parsing.stanza_download import has_stanza_models
    except ModuleNotFoundError:  # Stanza needs torch, which the runtime package does not have.
        return "spacy"
    return "stanza" if base_language(lang) != "en" or has_stanza_models(lang) else "spacy"


def reload_parser(record: ParserInfo, given: str | Parser | None = None) -> Parser:
    """The parser of ``record``.

    ``given`` is needed after training on given trees, for a custom parser, and when a
    parser's folder has moved.
    """
    if record.parser == CONLLU_TREES:
        if given is None:
            raise InputError(
                "The training texts brought their own trees. For raw text, name a parser with the "
                f"same relations: {option('parser', 'stanza')} for Universal Dependencies, or "
                f"{option('parser', 'spacy')} for those of spaCy."
            )
        return load_parser(given, record.lang)

    name = getattr(given, "name", given)
    if record.parser == WORDS_ONLY and name not in (None, "auto", WORDS_ONLY):
        log.warning("This model was trained without trees, so the parser is not used for scores.")
    elif given is not None and not (isinstance(given, str) and record.is_named_by(given)):
        parser = load_parser(given, record.lang)
        if not ParserInfo.of(parser, record).has_parser_of(record):
            raise InputError(
                f"The training text was parsed by {record.title}, not by {parser.name} "
                f"{parser.version}, and different parsers give different trees. "
                f"Leave {option('parser')} out."
            )
        return parser

    try:
        parser = load_parser(record.parser, record.lang)
    except InputError as error:
        raise InputError(
            f"The training text was parsed by {record.parser}, which is not available. {error} "
            "If it has moved, or is your own, pass it as the parser."
        ) from None
    if parser.version != record.version:
        log.warning(
            "The training text was parsed by %s, and the version here is %s. Scores may differ.",
            record.title,
            parser.version,
        )
    return parser
