"""spaCy as a parser."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import spacy
from spacy.language import Language
from spacy.tokens import Token

from syngraph.downloads.spacy_models import find_spacy_model
from syngraph.errors import InputError
from syngraph.parsing.parser import version_of
from syngraph.tree import Tree, Word

# Leaving these out halves the time and changes no tree.
_UNUSED = ["ner", "lemmatizer", "senter"]


@dataclass(frozen=True)
class SpacyParser:
    name: str
    version: str
    folder: Path

    @classmethod
    def find(cls, model: str) -> Self:
        """From a pipeline's name or folder."""
        folder = find_spacy_model(model)
        meta = json.loads((folder / "meta.json").read_bytes())
        if "parser" not in meta.get("pipeline", []):
            raise InputError(f"The spaCy pipeline {model} has no dependency parser.")
        given_as_folder = folder.is_relative_to(Path(model).expanduser().resolve())
        weights = [*folder.glob("*/model"), *folder.glob("tokenizer")]
        return cls(
            name=f"spacy:{folder if given_as_folder else model}",
            version=version_of(meta["version"], filter(Path.is_file, weights)),
            folder=folder,
        )

    def parse(self, texts: Sequence[str]) -> list[Tree]:
        documents = _pipeline(self).pipe(texts, batch_size=len(texts) or 1)
        return [Tree.from_sentences(doc.text, [map(_word, doc)]) for doc in documents]


@lru_cache(maxsize=2)
def _pipeline(parser: SpacyParser) -> Language:
    try:
        return spacy.load(parser.folder, exclude=_UNUSED)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"spaCy cannot load {parser.folder}: {error}") from None


def _word(token: Token) -> Word:
    return Word(
        text=token.text,
        span=(token.idx, token.idx + len(token)),
        head=None if token.head.i == token.i else token.head.i,
        relation=token.dep_,
        tag=token.pos_ or token.tag_,
    )
