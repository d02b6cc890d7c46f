"""The dependency tree of a text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, Self

from syngraph.errors import InputError

if TYPE_CHECKING:
    import networkx as nx


class Word(NamedTuple):
    """One word of a :class:`Tree`."""

    text: str
    span: tuple[int, int]
    head: int | None
    relation: str
    tag: str


@dataclass(frozen=True)
class Tree:
    """The words of a text and how they depend on one another.

    A text of several sentences has several roots.

    Attributes:
        text: The text as it was given.
        words: Each word's form, with its accents composed (NFC).
        spans: Each word's ``(start, end)`` in ``text``. The words of a contraction
            such as French *du* share one span.
        heads: The position in ``words`` of each word's head, or ``None`` for a root.
        relations: Each word's relation to its head, in the parser's own names.
        tags: Each word's part of speech.
        cut: Whether part of the text was left out to meet a limit.
    """

    text: str
    words: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]
    heads: tuple[int | None, ...]
    relations: tuple[str, ...]
    tags: tuple[str, ...]
    cut: bool = False

    def __post_init__(self) -> None:
        columns = (self.spans, self.heads, self.relations, self.tags)
        if any(len(column) != len(self) for column in columns):
            raise InputError("A tree needs one span, head, relation and tag for each word.")

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def from_sentences(cls, text: str, sentences: Iterable[Iterable[Word]]) -> Self:
        """Join sentences, whose heads each count from their own first word, into a forest."""
        words: list[Word] = []
        for sentence in sentences:
            first = len(words)
            words += [
                word if word.head is None else word._replace(head=first + word.head)
                for word in sentence
            ]
        columns = zip(*words, strict=True) if words else [()] * len(Word._fields)
        forms, spans, heads, relations, tags = columns
        return cls(text, forms, spans, heads, relations, tags)

    def rows(self) -> list[Word]:
        """The tree word by word."""
        return list(map(Word, self.words, self.spans, self.heads, self.relations, self.tags))

    def to_networkx(self) -> "nx.DiGraph[int]":
        """An edge from each head to its dependent, which has the ``relation``.

        A node is a position in ``words``, with ``word``, ``relation``, ``tag``, ``start``
        and ``end``.
        """
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph()
        for at, (word, (start, end), _, relation, tag) in enumerate(self.rows()):
            graph.add_node(at, word=word, relation=relation, tag=tag, start=start, end=end)
        for at, head in enumerate(self.heads):
            if head is not None:
                graph.add_edge(head, at, relation=self.relations[at])
        return graph

    def keeping(self, positions: Iterable[int]) -> Self:
        """Only the words at ``positions``. A word whose head is left out becomes a root."""
        moved: dict[int | None, int] = {old: new for new, old in enumerate(positions)}
        kept = [
            Word(
                self.words[at],
                self.spans[at],
                moved.get(self.heads[at]),
                self.relations[at],
                self.tags[at],
            )
            for at in moved
            if at is not None
        ]
        return replace(self.from_sentences(self.text, [kept]), cut=True)


def crossings(heads: Sequence[int | None]) -> list[int]:
    """How many arcs a break before each word, or after the last, would cut."""
    changes = [0] * (len(heads) + 1)
    for at, head in enumerate(heads):
        if head is not None:
            changes[min(at, head) + 1] += 1
            changes[max(at, head) + 1] -= 1
    return list(accumulate(changes))
