"""The dependency tree of a text."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from syngraph.errors import InputError

if TYPE_CHECKING:
    import networkx as nx
    from spacy.tokens import Doc, Span, Token

UNSPECIFIED = "dep"
"""The relation of an edge that has no other, in spaCy and in Universal Dependencies."""

_UNIVERSAL_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()
)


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
        and ``end``. The graph itself has ``text`` and ``cut``.
        """
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph(text=self.text, cut=self.cut)
        for at, (word, (start, end), _, relation, tag) in enumerate(self.rows()):
            graph.add_node(at, word=word, relation=relation, tag=tag, start=start, end=end)
        for at, head in enumerate(self.heads):
            if head is not None:
                graph.add_edge(head, at, relation=self.relations[at])
        return graph

    @classmethod
    def from_networkx(cls, graph: "nx.DiGraph[Any]") -> Self:
        """The inverse of :meth:`to_networkx`. Edges point from heads to their dependents.

        Only each node's ``word`` is required. Nodes that are numbers are sorted, and others stay in
        the graph's order. Without the ``text`` and the offsets, the words are joined by spaces.
        """
        import networkx as nx

        if not isinstance(graph, nx.DiGraph):
            raise InputError(f"graph must be a networkx DiGraph, not a {type(graph).__name__}.")
        order = sorted(graph) if all(hasattr(node, "__index__") for node in graph) else list(graph)
        nodes, positions = [graph.nodes[x] for x in order], {x: at for at, x in enumerate(order)}
        if not all(isinstance(node.get("word"), str) for node in nodes):
            raise InputError("Every node of graph needs a string as its 'word'.")
        text, spans = joined([node["word"] for node in nodes])
        if "text" in graph.graph and all({"start", "end"} <= node.keys() for node in nodes):
            text, spans = graph.graph["text"], [(node["start"], node["end"]) for node in nodes]
        words = []
        for name, node, span in zip(order, nodes, spans, strict=True):
            head, relation = None, node.get("relation", "ROOT")
            if graph.in_degree(name) > 1:
                raise InputError(f"graph is not a tree, because node {name!r} has several heads.")
            for source, _, edge in graph.in_edges(name, data=True):
                head = positions[source]
                relation = edge.get("relation", node.get("relation", UNSPECIFIED))
            words.append(Word(node["word"], span, head, str(relation), str(node.get("tag", ""))))
        cut = bool(graph.graph.get("cut"))
        _check(tree := replace(cls.from_sentences(text, [words]), cut=cut))
        return tree

    def to_spacy(self) -> "Doc":
        """A spaCy ``Doc`` with this parse.

        What tokens cannot hold, such as the one span of a contraction's words, goes into
        ``user_data["syngraph"]``. If the words do not spell the text, they are joined by spaces.
        """
        from spacy.tokens import Doc
        from spacy.vocab import Vocab

        text, spans = (self.text, self.spans) if _spells_text(self) else joined(self.words)
        starts = [*(start for start, _ in spans), len(text)]
        # Each token has its text, whether a space follows, and its word. Any other whitespace is a
        # token too, and depends on the word beside it.
        tokens = [(text[: starts[0]], False, 0)] if starts[0] else []
        places = []
        for at, (start, end) in enumerate(spans):
            gap = text[end : starts[at + 1]]
            places.append(len(tokens))
            tokens.append((text[start:end], gap.startswith(" "), at))
            if gap := gap.removeprefix(" "):
                tokens.append((gap, False, at))
        heads = [places[word] if places else 0 for *_, word in tokens]
        relations, tags = [UNSPECIFIED] * len(tokens), [""] * len(tokens)
        for at, word in zip(places, self.rows(), strict=True):
            heads[at] = at if word.head is None else places[word.head]
            relations[at], tags[at] = word.relation or UNSPECIFIED, word.tag
        forms, spaces = [form for form, *_ in tokens], [space for _, space, _ in tokens]
        universal = [tag if tag in _UNIVERSAL_TAGS else "" for tag in tags]
        doc = Doc(Vocab(), forms, spaces, heads=heads, deps=relations, tags=tags, pos=universal)
        held = vars(self.from_spacy(doc))
        if rest := {name: value for name, value in vars(self).items() if value != held[name]}:
            doc.user_data["syngraph"] = rest
        return doc

    @classmethod
    def from_spacy(cls, doc: "Doc | Span") -> Self:
        """The parse of a spaCy ``Doc``, or of a ``Span``, without its whitespace tokens."""
        doc = doc.as_doc() if hasattr(doc, "as_doc") else doc
        if not hasattr(doc, "user_data"):  # Importing spaCy to ask for the type would be slow.
            raise InputError(f"doc must be a spaCy Doc, not a {type(doc).__name__}.")
        tokens = [token for token in doc if not token.text.isspace()]
        if tokens and not doc.has_annotation("DEP"):
            raise InputError("The Doc has no parse. Use a spaCy pipeline that has a parser.")
        positions = {token.i: at for at, token in enumerate(tokens)}
        tree = cls.from_sentences(doc.text, [(_word_of(token, positions) for token in tokens)])
        rest = doc.user_data.get("syngraph", {})
        return replace(tree, **{name: _tuples(value) for name, value in rest.items()})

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


def as_tree(parse: Any) -> Tree | None:
    """From a ``Tree``, a networkx graph or a parsed spaCy ``Doc``. Anything else gives ``None``."""
    if is_spacy(parse) and parse.doc.has_annotation("DEP"):
        parse = Tree.from_spacy(parse)
    if isinstance(parse, Tree):
        _check(parse)
        return parse
    return Tree.from_networkx(parse) if hasattr(parse, "adjacency") else None


def is_spacy(value: object) -> bool:
    """Whether it is a ``Doc`` or a ``Span``."""
    return hasattr(type(value), "noun_chunks")


def joined(words: Sequence[str]) -> tuple[str, Sequence[tuple[int, int]]]:
    """The words with a space between them, and each one's span in that text."""
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return " ".join(words), [(start, after - 1) for start, after in pairwise(starts)]


def _check(tree: Tree) -> None:
    """For a tree that a user made."""
    if any(head is not None and head not in range(len(tree)) for head in tree.heads):
        raise InputError(f"Each of a tree's heads must be None, or from 0 to {len(tree) - 1}.")
    try:
        TopologicalSorter({at: [head] for at, head in enumerate(tree.heads)}).prepare()
    except CycleError:
        raise InputError("This is not a tree, because its heads form a cycle.") from None
    in_text = all(0 <= start < end <= len(tree.text) for start, end in tree.spans)
    if not in_text or any(first > second for first, second in pairwise(tree.spans)):
        raise InputError("A tree's words must lie in its text, in order, and none may be empty.")


def _spells_text(tree: Tree) -> bool:
    """Whether the text is its words in order, with nothing but whitespace around them."""
    bounds = [0, *(edge for span in tree.spans for edge in span), len(tree.text)]
    parts = [tree.text[start:end] for start, end in pairwise(bounds)]
    forms = tuple(unicodedata.normalize("NFC", part) for part in parts[1::2])
    return bounds == sorted(bounds) and forms == tree.words and not "".join(parts[::2]).strip()


def _word_of(token: "Token", positions: dict[int, int]) -> Word:
    head = next((positions[above.i] for above in token.ancestors if above.i in positions), None)
    form, span = unicodedata.normalize("NFC", token.text), (token.idx, token.idx + len(token))
    return Word(form, span, head, token.dep_, token.pos_ or token.tag_)


def _tuples(value: Any) -> Any:
    """A ``Doc`` that was saved may have lists in their place."""
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value


def crossings(heads: Sequence[int | None]) -> list[int]:
    """How many arcs a break before each word, or after the last, would cut."""
    changes = [0] * (len(heads) + 1)
    for at, head in enumerate(heads):
        if head is not None:
            changes[min(at, head) + 1] += 1
            changes[max(at, head) + 1] -= 1
    return list(accumulate(changes))
