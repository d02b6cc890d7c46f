"""spaCy as a parser, and its tokenizer alone for models that read no trees."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Self

import regex
import spacy
from spacy.language import Language
from spacy.pipeline import DependencyParser
from spacy.tokens import Token

from syngraph.errors import InputError
from syngraph.parsing.parser import LOADED, WORDS_ONLY, borrow, parser_version
from syngraph.parsing.spacy_download import find_spacy_model
from syngraph.tree import Tree, Word
from syngraph.utils.folder_format import json_digest

# Leaving these out halves the time and changes no tree.
UNUSED_COMPONENTS = ["ner", "lemmatizer", "senter"]

# spaCy's rules for these need other packages, so their words would differ between machines.
_WITHOUT_RULES = frozenset({"ja", "ko", "th", "vi", "zh"})
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_PART = regex.compile(rf"(?={_UNSPACED})\X|(?:(?!{_UNSPACED})\X)+")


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
            version=parser_version(meta["version"], filter(Path.is_file, weights)),
            folder=folder,
        )

    def parse(self, texts: Sequence[str]) -> list[Tree]:
        with borrow(load_pipeline, self) as nlp:
            return parse_with(nlp, texts)


def parse_with(nlp: Language, texts: Sequence[str], disable: Sequence[str] = ()) -> list[Tree]:
    documents = nlp.pipe(texts, batch_size=len(texts) or 1, disable=disable)
    return list(map(Tree.from_spacy, documents))


def load_pipeline(parser: SpacyParser) -> Language:
    try:
        return spacy.load(parser.folder, exclude=UNUSED_COMPONENTS)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"spaCy cannot load {parser.folder}: {error}") from None


class LoadedPipeline:
    """A user's ``nlp``, with whichever tokenizer and components it has."""

    _lock = RLock()  # Unlike a pipeline that we load, there is only one of it for all threads.

    def __init__(self, nlp: Language) -> None:
        self.nlp, self.name = nlp, f"{LOADED}:{nlp.lang}_{nlp.meta['name']}"
        weights = (
            hashlib.sha256(part.model.to_bytes()).hexdigest()
            for _, part in nlp.pipeline
            if isinstance(part, DependencyParser)
        )
        self.version = f"{nlp.meta['version']}+{json_digest([*nlp.pipe_names, *weights])[:12]}"

    def parse(self, texts: Sequence[str]) -> list[Tree]:
        with self._lock:
            documents = list(self.nlp.pipe(texts))
        if any(doc.text.rstrip() != text for doc, text in zip(documents, texts, strict=True)):
            raise InputError(
                "The parser's tokenizer changes the text. Use one that only splits it."
            )
        return list(map(Tree.from_spacy, documents))


@dataclass(frozen=True)
class WordSplitter:
    """spaCy's rules for the language. In a script without spaces, a character is a word."""

    lang: str
    name: str = WORDS_ONLY
    version: str = ".".join(spacy.about.__version__.split(".")[:2])

    def parse(self, texts: Sequence[str]) -> list[Tree]:
        with borrow(_rules, self.lang) as nlp:
            documents = map(nlp.make_doc, texts)
            return [Tree.from_sentences(doc.text, map(_words, doc)) for doc in documents]


def _rules(lang: str) -> Language:
    code = lang.partition("-")[0]  # Any other reading would change stored models' words.
    try:
        return spacy.blank("xx" if code in _WITHOUT_RULES else code)
    except ImportError:
        return spacy.blank("xx")


def _words(token: Token) -> Iterator[Word]:
    parts = [token.text] if token.text.isascii() else _PART.findall(token.text)
    start = token.idx
    for part in parts:
        yield Word(part, (start, start + len(part)), head=None, relation="", tag="")
        start += len(part)
