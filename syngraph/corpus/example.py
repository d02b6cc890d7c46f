"""One row of a corpus, before and after parsing."""

import re
from dataclasses import dataclass

from syngraph.tree import Tree

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Example:
    """A text and what its file says of it. ``row`` counts data rows from 1."""

    row: int
    text: str
    labels: tuple[str, ...] = ()
    group: str | None = None
    tree: Tree | None = None


@dataclass(frozen=True)
class ParsedExample:
    """An :class:`Example` whose tree is known."""

    row: int
    tree: Tree
    labels: tuple[str, ...]
    group: str | None

    @property
    def text(self) -> str:
        return self.tree.text

    def unparsed(self) -> Example:
        return Example(self.row, self.text, self.labels, self.group)


AnyExample = Example | ParsedExample


def is_blank(text: str) -> bool:
    return not text.strip()


def encodable(text: str) -> str:
    """Replace the halves of emoji that a careless cut leaves. Positions do not move."""
    return _LONE_SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)
