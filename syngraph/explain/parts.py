"""An explanation in a few parts, cheap enough for thousands of texts.

Owen values keep each subtree together. So a subtree's weight is exactly the sum of its words', and
it takes no score of any coalition that ends inside the subtree.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from syngraph.explain.attribution import passages
from syngraph.explain.explanation import WeightedWord
from syngraph.parsing.sentences import Span
from syngraph.tree import Tree

_MIN_PARTS = 4  # Of a passage.


def subtree_parts(tree: Tree, targets: Sequence[int]) -> np.ndarray:
    """For each word, the position of the top of its part: a subtree, or a head by itself.

    A target's words stand alone. Without relations, a passage is one part.
    """
    tops = np.zeros(len(tree), np.int64)
    for passage in passages(tree):
        own = [at - passage.start for at in targets if at in passage]
        found = _tops(tree.keeping(passage).heads, own) if any(tree.relations) else 0
        tops[passage] = np.add(passage.start, found)
    return tops


def merge_parts(
    text: str, words: Sequence[WeightedWord], parts: np.ndarray, unread: Sequence[Span]
) -> Iterator[WeightedWord]:
    """Each part as one word. The pieces of an interrupted part have no weights of their own."""
    places = groupby(range(len(words)), lambda at: (parts[at], bisect(unread, words[at][1:3])))
    runs = [(part, [words[at] for at in run]) for (part, _), run in places]
    pieces = Counter(part for part, _ in runs)
    for part, run in runs:
        start, end = run[0].start, run[-1].end
        weight = sum(word.weight for word in run) if pieces[part] == 1 else 0.0
        yield WeightedWord(text[start:end], start, end, None, "", weight)


def _tops(heads: Sequence[int | None], targets: Sequence[int]) -> list[int]:
    """The largest subtree is split into its head and its dependents, until there are enough."""
    paths = [[at] for at in range(len(heads))]  # From the root to each word.
    for path in paths:
        while (head := heads[path[0]]) is not None:
            path.insert(0, head)
    split = {at for target in targets for at in paths[target]}
    while True:
        tops = [next((at for at in path if at not in split), path[-1]) for path in paths]
        sizes = Counter(tops)
        [(largest, size)] = sizes.most_common(1)
        if len(sizes) >= _MIN_PARTS or size == 1:
            return tops
        split.add(largest)
