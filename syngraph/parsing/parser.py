"""What a parser is, and the record of which one parsed a corpus."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar, runtime_checkable

from syngraph.config import ParsingConfig
from syngraph.tree import Tree
from syngraph.utils.folder_format import file_digest, json_digest

Key = TypeVar("Key", bound=Hashable)
Pipeline = TypeVar("Pipeline")

CONLLU_TREES = "conllu"
"""Stands for the parser's name where the texts brought their own trees, in any form."""

LOADED = "nlp"
"""The family of a spaCy pipeline that the user loaded."""

WORDS_ONLY = "words"
"""The name of the parser that only splits words."""


@runtime_checkable
class Parser(Protocol):
    """Anything that gives dependency trees. It must pickle, to be sent to workers."""

    @property
    def name(self) -> str:
        """Its family, then perhaps a colon and a model: ``spacy:en_core_web_sm``."""

    @property
    def version(self) -> str:
        """A string that changes whenever the trees might."""

    def parse(self, texts: Sequence[str]) -> list[Tree]:
        """One tree a text, in order. No text is blank, or has whitespace but single spaces."""


class Tagging(ABC):
    """A parser that is faster if nobody needs its parts of speech."""

    @abstractmethod
    def without_tags(self) -> Parser:
        """It gives the same words, heads and relations."""


class ParserInfo(ParsingConfig):
    """Parsing settings once ``auto`` has been resolved to one version of one parser."""

    version: str = ""

    @classmethod
    def of(cls, parser: Parser | None, settings: ParsingConfig) -> Self:
        name, version = (CONLLU_TREES, "") if parser is None else (parser.name, parser.version)
        return cls.model_validate(settings.model_dump() | {"parser": name, "version": version})

    @property
    def family(self) -> str:
        return self.parser.partition(":")[0]

    @property
    def title(self) -> str:
        if self.parser == CONLLU_TREES:
            return "the data's own trees"
        return "words alone" if self.parser == WORDS_ONLY else f"{self.parser} {self.version}"

    def is_named_by(self, spec: str) -> bool:
        """Whether ``--parser spec`` asks for nothing other than this parser."""
        family, _, model = spec.partition(":")
        in_full = f"{family}:{Path(model).expanduser().resolve()}"
        return spec in ("auto", self.family) or self.parser in (spec, in_full)

    def has_parser_of(self, other: Self) -> bool:
        """Whether both came from the same parser, wherever its folder has been moved."""
        return (self.family, self.version) == (other.family, other.version)


def parser_version(release: str, files: Iterable[Path]) -> str:
    """A release and a hash of its weights, since a folder can be retrained in place."""
    return f"{release}+{json_digest(sorted(map(file_digest, files)))[:12]}"


@contextmanager
def borrow(load: Callable[[Key], Pipeline], key: Key) -> Iterator[Pipeline]:
    """A library's pipeline that nobody else is using, loaded anew if all are busy.

    None is safe in several threads, and a lock would hang one whose component parses in turn.
    """
    idle = _idle(load, key)
    try:
        pipeline: Pipeline = idle.pop()
    except IndexError:
        pipeline = load(key)
    try:
        yield pipeline
    finally:
        idle.append(pipeline)


@lru_cache(maxsize=6)
def _idle(load: object, key: Hashable) -> list[Any]:
    return []
