"""Which rows count how much: class weights, and multi-label rows made by joining texts."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from syngraph.config import Config, Weighting
from syngraph.data.example import Example, LabelSets
from syngraph.data.labels import NO_LABEL
from syngraph.tree import Tree

_POWERS = {"none": 0.0, "sqrt": 0.5, "balanced": 1.0}

_MIN_WORDS = 24  # Any fewer may not show what a text is about.


def row_weights(rows: LabelSets, weighting: Weighting | Mapping[str, float]) -> list[float]:
    """Each row weighs the mean of its labels' weights, and all rows 1 on average."""
    counts = Counter(label for row in rows for label in row)
    if isinstance(weighting, str):
        weighting = {label: count ** -_POWERS[weighting] for label, count in counts.items()}
    weights = np.array([sum(weighting.get(x, 1) for x in row) / len(row) for row in rows])
    return list(map(float, weights / weights.mean())) if rows else []


def count_joined(config: Config, rows: int) -> int:
    return round(float(config.labels.joined_rows) * rows) if config.labels.multi_label else 0


def joined_rows(rows: Sequence[Example], count: int, *, words: int) -> list[Example]:
    """Augmentation: ``count`` rows of at most ``words``, each the openings of two texts with the
    labels of both. They show a model that labels can go together.

    The openings vary in length, so either topic can be the minor one. Rare labels are drawn
    more often than their share. Some pairs share a label, or length alone would tell of two.
    The same rows give the same pairs under any seed, so their states are found in the cache.
    """
    draw, weights = random.Random(0), row_weights([row.labels for row in rows], "sqrt")

    def opening(tree: Tree) -> Tree:
        most = min(len(tree), max(1, words // 2))
        return tree.keeping(range(draw.randint(min(most, _MIN_WORDS), most)))

    def join(first: Example, second: Example) -> Example:
        tree = _forest(opening(first.parsed), opening(second.parsed))
        labels = tuple(x for x in dict.fromkeys(first.labels + second.labels) if x != NO_LABEL)
        return Example(first.row, tree.text, labels or (NO_LABEL,), tree=tree)

    return list(map(join, *(draw.choices(rows, weights, k=count) for _ in range(2))))


def _forest(first: Tree, second: Tree) -> Tree:
    shift = len(first.text) + 1
    moved = [x._replace(span=(x.span[0] + shift, x.span[1] + shift)) for x in second.rows()]
    return Tree.from_sentences(f"{first.text} {second.text}", [first.rows(), moved])
