"""Stanza as a parser."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import stanza
from stanza.models.common import doc

from syngraph.errors import InputError
from syngraph.parsing.parser import borrow, parser_version
from syngraph.parsing.stanza_download import PROCESSORS, find_stanza_models
from syngraph.tree import Tree, Word

_TOO_LONG = "<UNK>"  # What Stanza makes of a very long token.


@dataclass(frozen=True)
class StanzaParser:
    name: str
    version: str
    folder: Path
    lang: str

    @classmethod
    def find(cls, lang: str, folder: Path | None = None) -> Self:
        """From a folder of models, or else from Stanza's own."""
        models = find_stanza_models(lang, folder)
        return cls(
            name="stanza" if folder is None else f"stanza:{models.folder}",
            version=parser_version(lang, models.files),
            folder=models.folder,
            lang=models.lang,
        )

    def parse(self, texts: Sequence[str]) -> list[Tree]:
        with borrow(_pipeline, self) as nlp:
            documents = nlp.bulk_process(list(texts))
        return [
            Tree.from_sentences(text, (_words(s, text) for s in document.sentences))
            for text, document in zip(texts, documents, strict=True)
        ]


def _pipeline(parser: StanzaParser) -> stanza.Pipeline:
    try:
        return stanza.Pipeline(
            parser.lang,
            dir=str(parser.folder),
            processors=PROCESSORS,
            download_method=None,
            device="cpu",  # Otherwise each worker would load its own copy onto the GPU.
            logging_level="ERROR",
        )
    except (OSError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(f"Stanza cannot load the models in {parser.folder}: {error}") from None


def _words(sentence: doc.Sentence, text: str) -> Iterator[Word]:
    for word in sentence.words:
        # The words of a contraction may have no place of their own in the text.
        placed = word.parent if word.start_char is None else word
        start, end = placed.start_char, placed.end_char
        yield Word(
            text=text[start:end] if word.text == _TOO_LONG else word.text,
            span=(start, end),
            head=word.head - 1 if word.head else None,
            relation=word.deprel,
            tag=word.upos,
        )
