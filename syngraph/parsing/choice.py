"""From the value of ``--parser`` to a parser."""

import logging
from pathlib import Path

from syngraph.config import MANY_LANGUAGES
from syngraph.downloads.spacy_models import small_spacy_model
from syngraph.errors import InputError
from syngraph.parsing.parser import WORDS_ONLY, Parser

log = logging.getLogger(__name__)


def open_parser(spec: str | Parser, lang: str) -> Parser:
    """The parser that ``spec`` names, with its models downloaded if need be."""
    if isinstance(spec, Parser):
        return spec
    if not isinstance(spec, str):
        raise InputError(
            f"The parser cannot be a {type(spec).__name__}. Give a string such as 'spacy:FOLDER', "
            "or an object with name, version and parse."
        )
    if spec == "auto" and lang == MANY_LANGUAGES:
        return open_parser(WORDS_ONLY, lang)
    if spec == "auto":
        parser = open_parser(_automatic(lang), lang)
        log.info("Parsing with %s. --parser names another.", parser.name)
        return parser

    # Each library takes a second to import, and a run needs only one of them.
    family, _, model = spec.partition(":")
    if spec == WORDS_ONLY:
        from syngraph.parsing.word_splitter import WordSplitter

        return WordSplitter(lang)
    if family == "spacy":
        from syngraph.parsing.spacy_parser import SpacyParser

        return SpacyParser.find(model or small_spacy_model(lang))
    if family == "stanza":
        from syngraph.parsing.stanza_parser import StanzaParser

        return StanzaParser.find(lang, Path(model).expanduser() if model else None)
    raise InputError(
        f"There is no parser {spec!r}. "
        "Choose from auto, spacy, spacy:NAME_OR_FOLDER, stanza, stanza:FOLDER and words."
    )


def _automatic(lang: str) -> str:
    from syngraph.downloads.stanza_models import has_stanza_models

    return "stanza" if lang != "en" or has_stanza_models(lang) else "spacy"
