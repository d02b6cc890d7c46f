"""Owen values by their definition, as a sum over coalitions."""

from itertools import combinations, product
from math import comb, prod

import numpy as np


def exact_values(heads, worth):
    """At each level above a word, some of the other parts are there, by Shapley's weights."""

    def parts(head):
        below = [subtree(at) for at, each in enumerate(heads) if each == head]
        return below if head is None else [{head}, *below]

    def subtree(word):
        return set().union(*parts(word))

    def choices(word, head):
        others = [part for part in parts(head) if word not in part]
        return [
            (set().union(*chosen), 1 / ((len(others) + 1) * comb(len(others), size)))
            for size in range(len(others) + 1)
            for chosen in combinations(others, size)
        ]

    def value(word):
        levels = [word]
        while levels[-1] is not None:
            levels.append(heads[levels[-1]])
        total = 0
        for chosen in product(*(choices(word, head) for head in levels)):
            present = set().union(*(words for words, _ in chosen))
            with_it, without = worth([present | {word}, present])
            total += prod(chance for _, chance in chosen) * (with_it - without)
        return total

    return np.array(list(map(value, range(len(heads)))))
