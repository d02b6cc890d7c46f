"""What a graph holds of its targets: each word's distance to them, and tags for finding them."""

import numpy as np

from syngraph.data.featurizer import Graph
from syngraph.parsing.segments import overlapping
from syngraph.parsing.sentences import Span
from syngraph.tree import Tree
from syngraph.tree_paths import UNREACHABLE, Paths

BIO_TAGS = OUTSIDE, BEGIN, INSIDE = range(3)
IGNORED = -1
"""In place of the tag of a word that is no part of the text."""


def target_distances(graph: Graph) -> Graph:
    target_mask, edge_index = graph["target_mask"], graph["edge_index"]
    positions = graph.get("word_id", np.arange(len(target_mask)))  # A transform may drop words.
    paths = Paths(len(target_mask), edge_index.T.tolist())
    tree = np.stack([paths.distances(target) for target in target_mask.T], axis=1)
    line = np.full_like(tree, UNREACHABLE)
    for at, target in enumerate(target_mask.T):
        if len(own := positions[target]):
            line[:, at] = positions - positions.clip(own.min(), own.max())
    distances = {"line_distance": line, "tree_distance": tree}
    if target_mask.shape[1] > 1:
        distances["path_distance"] = paths.distances(paths.between(target_mask))[:, None]
    return distances


def tagged_spans(tree: Tree, logits: np.ndarray) -> list[Span]:
    """The spans that logits of BIO tags mark, with any padding. None reaches over a truncation."""
    spans: list[Span] = []
    is_open = False
    for (start, end), tag in zip(tree.spans, logits.argmax(1).tolist(), strict=False):
        if spans and start < spans[-1][1]:  # The words of a contraction share a span.
            continue
        if tag == INSIDE and is_open and not tree.text[spans[-1][1] : start].strip():
            spans[-1] = (spans[-1][0], end)
        elif tag != OUTSIDE:
            spans.append((start, end))
        is_open = tag != OUTSIDE
    return spans


def bio_tags(tree: Tree, spans: set[Span], length: int) -> np.ndarray:
    """``length`` is that of the text, which the tree may go on after."""
    tags = np.array([OUTSIDE if start < length else IGNORED for start, _ in tree.spans], np.int64)
    # Where two overlap, the longer comes last, and stands.
    for target in overlapping(tree.spans, sorted(spans, key=lambda x: (x[1] - x[0], x))).T:
        words = np.flatnonzero(target)
        tags[words], tags[words[:1]] = INSIDE, BEGIN
    return tags
