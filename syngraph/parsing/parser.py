"""What a parser is, and the record of which one parsed a corpus."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol, Self

from syngraph.config import Parsing
from syngraph.disk.digests import file_digest, json_digest
from syngraph.tree import Tree

GIVEN_TREES = "conllu"
"""Stands for the parser's name where the file brought its own trees."""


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


class ParsedWith(Parsing):
    """Parsing settings once ``auto`` has been resolved to one version of one parser."""

    version: str = ""

    @classmethod
    def of(cls, parser: Parser | None, settings: Parsing) -> Self:
        name, version = (GIVEN_TREES, "") if parser is None else (parser.name, parser.version)
        return cls.model_validate(settings.model_dump() | {"parser": name, "version": version})

    @property
    def title(self) -> str:
        if self.parser == GIVEN_TREES:
            return "the trees of a CoNLL-U file"
        return f"{self.parser} {self.version}"

    def has_parser_of(self, other: Self) -> bool:
        """Whether both came from the same parser, wherever its folder has been moved."""
        family, other_family = (record.parser.partition(":")[0] for record in (self, other))
        return (family, self.version) == (other_family, other.version)


def version_of(release: str, files: Iterable[Path]) -> str:
    """A release and a hash of its weights, since a folder can be retrained in place."""
    return f"{release}+{json_digest(sorted(map(file_digest, files)))[:12]}"
