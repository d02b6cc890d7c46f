"""How an extractor's explanation is shown: a tree for each relation, with its path marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice, pairwise

from syngraph.explain.extraction import ExtractionExplanation
from syngraph.parsing.sentences import sentence_at
from syngraph.tasks.extracted import FoundRelation, FoundSpan
from syngraph.tree import Tree
from syngraph.utils.formatting import ellipsize, ellipsize_middle
from syngraph.viz import key
from syngraph.viz.arcs import arcs
from syngraph.viz.colours import PALE, label_colours, tint
from syngraph.viz.column import column
from syngraph.viz.drawing import (
    LINE_WIDTH,
    PHONE_WIDTH,
    Drawing,
    Node,
    caption,
    paragraph,
    stacked,
)
from syngraph.viz.emoji import whole_emoji

_MOST_TREES = 20


@dataclass(frozen=True)
class MarkedTree:
    """A sentence's tree, with some of its ``spans``, and the ``path`` between a relation's two."""

    title: str
    tree: Tree
    spans: Sequence[FoundSpan]
    path: Sequence[int]
    colour_of: dict[str, str]

    def spans_at(self, word: int) -> list[FoundSpan]:
        """From the shortest."""
        start, end = self.tree.spans[word]
        own = (span for span in self.spans if span.start < end and start < span.end)
        return sorted(own, key=lambda span: span.end - span.start)

    def route(self) -> str:
        """Like ``plot ←nsubj─ was ─acomp→ dull``. An arrow points to the dependent."""
        heads, relations = self.tree.heads, self.tree.relations
        words = [x.text for x in whole_emoji(self.tree.words, heads) for _ in x.pieces]
        parts = [words[at] for at in self.path[:1]]
        for before, at in pairwise(self.path):
            up = f"←{relations[before]}─" if heads[before] == at else "…"
            parts += [f"─{relations[at]}→" if heads[at] == before else up, words[at]]
        return ellipsize(" ".join(parts), 200)

    def broad(self, width: float = LINE_WIDTH) -> Drawing:
        return self._keyed(arcs(self._nodes, width), width)

    def narrow(self) -> Drawing:
        return self._keyed(column(self._nodes), PHONE_WIDTH)

    @cached_property
    def _nodes(self) -> list[Node]:
        nodes = []
        for text, _, top, head in whole_emoji(self.tree.words, self.tree.heads):
            labels = [span.label for span in self.spans_at(top)]
            colour = self._fill(labels[0]) if labels else PALE
            is_bold = top in self.path and self.tree.heads[top] in self.path
            node = Node(text, head, self.tree.relations[top], colour, hint=", ".join(labels))
            nodes.append(replace(node, in_target=bool(labels), bold=is_bold))
        return nodes

    def _fill(self, label: str) -> str:
        return tint(self.colour_of[label], 0.55)

    def _keyed(self, tree: Drawing, width: float) -> Drawing:
        entries = [
            key.swatch(ellipsize_middle(label, 24), self._fill(label), outlined=True)
            for label in dict.fromkeys(span.label for span in self.spans)
        ]
        if any(node.bold for node in self._nodes):
            entries.append(key.path("path between the spans"))
        return stacked([tree, key.key(entries, width)], gap=0.4)


class ExtractionView:
    """The content that the terminal, a page and a picture all show."""

    def __init__(self, explanation: ExtractionExplanation) -> None:
        self.explanation, self.found = explanation, explanation.found
        self.annotated = self.found.annotated()
        self.has_tree = any(explanation.tree.relations)
        self._colour_of = label_colours(self.found.span_labels, (x.label for x in self.found.spans))
        trees = self._all_trees()
        self.trees = list(islice(trees, _MOST_TREES))
        self._has_more = any(trees)

    def about(self) -> str:
        """What the trees do and do not tell."""
        if not self.found.spans:
            return "Nothing was found."
        notes = []
        if not self.has_tree:
            notes.append("No parser was used, so there are no trees.")
        elif self.found.relations:
            notes.append(
                "A path shows how the grammar joins two spans. It does not measure what the model "
                "relied on."
            )
        if self.has_tree and not self.explanation.reads_trees:
            notes.append("This model does not read trees.")
        if self._has_more:
            notes.append(f"Only the first {_MOST_TREES} trees are shown. JSON output is complete.")
        return " ".join(notes)

    def picture(self, width: float = LINE_WIDTH) -> Drawing:
        titled = [stacked([caption(x.title), x.broad(width)], gap=0.3) for x in self.trees]
        notes = " ".join([self.about(), *([f"Note: {x}."] if (x := self.found.note) else [])])
        return stacked(
            [*(titled or [self.annotated.picture(width)]), paragraph(notes, width)], gap=1
        )

    def _all_trees(self) -> Iterator[MarkedTree]:
        """One for each relation, and then one for each sentence that has other spans."""
        found = self.found
        for relation, path in zip(found.relations, self.explanation.paths, strict=True):
            ends = [found.spans[relation.head], found.spans[relation.tail]]
            yield self._marked(self._title(relation), ends, path)
        related = {at for relation in found.relations for at in relation[:2]}
        others = (span for at, span in enumerate(found.spans) if at not in related)
        for _, group in groupby(others, lambda span: sentence_at(found.text, span.start)):
            spans = list(group)
            title = ", ".join(f"{x.text} ({x.label}, {x.score:.2f})" for x in spans)
            yield self._marked(ellipsize(title, 100), spans, ())

    def _marked(self, title: str, spans: list[FoundSpan], path: Sequence[int]) -> MarkedTree:
        tree, first = self.explanation.sentence(spans[0].start)
        return MarkedTree(title, tree, spans, [at - first for at in path], self._colour_of)

    def _title(self, relation: FoundRelation) -> str:
        head, tail = (ellipsize(self.found.spans[at].text, 40) for at in relation[:2])
        return f"{head} → {tail}: {ellipsize_middle(relation.label, 40)} ({relation.score:.2f})"
