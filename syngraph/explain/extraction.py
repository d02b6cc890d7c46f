"""What an extractor found in a text, with the path that joins each relation in its tree."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import TYPE_CHECKING

from syngraph.parsing.segments import overlapping, tree_within
from syngraph.parsing.sentences import sentence_at
from syngraph.tasks.extracted import ExtractedDocument, FoundRelation
from syngraph.tree import Tree
from syngraph.tree_paths import Paths
from syngraph.viz.html import render

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class ExtractionExplanation:
    """An extractor's spans and relations on the dependency tree. In a notebook, it draws itself.

    It shows how the grammar joins two spans. It does not measure what the model relied on.

    Attributes:
        found: The spans and relations, as ``predict`` gives them.
        reads_trees: Whether the model read the tree. If not, the text was parsed only to show it.
    """

    found: ExtractedDocument
    tree: Tree
    reads_trees: bool

    @property
    def paths(self) -> list[list[int]]:
        """For each relation, the positions in ``tree`` of the words from its head to its tail."""
        has_tree = any(self.tree.relations)
        return [self._path(relation) if has_tree else [] for relation in self.found.relations]

    def to_dict(self) -> dict[str, object]:
        """A line of ``syngraph explain --json``."""
        paths = zip(self.found.relations, self.paths, strict=True)
        return self.found.to_dict() | {
            "relations": [relation._asdict() | {"path": path} for relation, path in paths],
            "words": [
                {"text": text, "start": start, "end": end, "head": head, "relation": relation}
                for text, (start, end), head, relation, _ in self.tree.rows()
            ],
            "method": "tree-path",
        }

    def to_html(self) -> str:
        """Self-contained HTML that shows the text, and each relation on its tree."""
        from syngraph.explain.extraction_view import ExtractionView

        return render("fragment.html", part="extraction", shown=ExtractionView(self))

    _repr_html_ = to_html

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each relation on its tree."""
        from syngraph.explain.extraction_view import ExtractionView
        from syngraph.viz.canvas import plot_drawing

        return plot_drawing(ExtractionView(self).picture, ax)

    def sentence(self, character: int) -> tuple[Tree, int]:
        """The tree of the sentence that has this character, and its first word's position."""
        extent = sentence_at(self.found.text, character)
        return tree_within(self.tree, extent), bisect_left(self.tree.spans, extent[:1])

    def _path(self, relation: FoundRelation) -> list[int]:
        ends = [self.found.spans[at][:2] for at in relation[:2]]
        tree, first = self.sentence(ends[0][0])
        head, tail = overlapping(tree.spans, ends).T
        # A span that holds the other one is reached at its own words.
        own = (a & ~b if (a & ~b).any() else a for a, b in ((head, tail), (tail, head)))
        return [first + at for at in Paths.of(tree.heads).shortest(*own)]
