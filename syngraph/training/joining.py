"""Rows with two labels, made from rows with one, to teach a model that labels can go together."""

import random
from collections.abc import Sequence

from syngraph.corpus.example import ParsedExample
from syngraph.training.skew import row_weights
from syngraph.tree import Tree

_FEWEST_WORDS = 24  # Any fewer may not show what a text is about.


def joined_rows(rows: Sequence[ParsedExample], count: int) -> list[ParsedExample]:
    """``count`` rows, each the opening of one text and then of another with a different label.

    The openings vary in length, so either topic can be the minor one. Rare labels are drawn
    more often than their share. No seed is taken, so that one encoding serves every run.
    """
    if len({row.labels for row in rows}) < 2:
        return []
    draw, weights = random.Random(0), row_weights([row.labels for row in rows], "sqrt")
    pairs: list[tuple[ParsedExample, ParsedExample]] = []
    while len(pairs) < count:
        firsts, seconds = (draw.choices(rows, weights, k=len(rows)) for _ in range(2))
        pairs += (x for x in zip(firsts, seconds, strict=True) if x[0].labels != x[1].labels)
    return [
        ParsedExample(
            row=first.row,
            tree=_forest(_opening(first.tree, draw), _opening(second.tree, draw)),
            labels=first.labels + second.labels,
            group=None,
        )
        for first, second in pairs[:count]
    ]


def _opening(tree: Tree, draw: random.Random) -> Tree:
    return tree.keeping(range(draw.randint(min(len(tree), _FEWEST_WORDS), len(tree))))


def _forest(first: Tree, second: Tree) -> Tree:
    shift = len(first.text) + 1
    moved = [x._replace(span=(x.span[0] + shift, x.span[1] + shift)) for x in second.rows()]
    return Tree.from_sentences(f"{first.text} {second.text}", [first.rows(), moved])
