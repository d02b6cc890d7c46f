"""Shapley values for which a tree gives the coalitions: Owen values (Owen 1977, Winter 1989).

A word's value is what it adds to the words before it, on average over all the orders of the words
that keep every subtree together. So a subtree's value is the sum of its words'.
"""

from collections.abc import Callable, Sequence
from itertools import chain, permutations, product

import numpy as np

Game = Callable[[Sequence[Sequence[int]]], np.ndarray]
"""The worth of each coalition of words."""

_MAX_WORDS_EXACT = 5
# Each is also read backwards. Coalitions have half of the words on average, so this takes about
# twice as long as occlusion. On validation rows, a third order found no better top words.
_ORDERS = 2

_Orders = list[list[int]]


def owen_values(
    heads: Sequence[int | None], worth: Game, parts: np.ndarray | None = None
) -> np.ndarray:
    """``(words,)``. They add up to the worth of all the words less that of none, even if sampled.

    The same tree always gets the same sample. Words with the same number in ``parts`` must form
    a subtree, or the whole text. They share its value evenly, which takes fewer coalitions.
    """
    if len(heads) <= _MAX_WORDS_EXACT:
        orders = _arrange(heads, _in_every_order)
    else:
        random = np.random.default_rng(0)
        orders = _arrange(heads, lambda parts: _in_rotated_orders(parts, random))
        orders += [order[::-1] for order in orders]
    parts = np.arange(len(heads)) if parts is None else parts
    _, part, sizes = np.unique(parts, return_inverse=True, return_counts=True)
    starts = [np.flatnonzero(np.diff(part[order], prepend=-1)) for order in orders]
    cuts = list(zip(orders, starts, strict=True))
    worths = worth([order[:size] for order, own in cuts for size in (*own, len(heads))])
    gains = np.diff(worths.reshape(len(orders), -1))
    places = np.argsort([part[order][own] for order, own in cuts])
    return np.asarray(np.take_along_axis(gains, places, axis=1).mean(0) / sizes)[part]


def _arrange(
    heads: Sequence[int | None], join: Callable[[list[_Orders]], _Orders], word: int | None = None
) -> _Orders:
    """Orders of a word's subtree, or of the text. ``join`` makes them from those of its parts."""
    parts = [_arrange(heads, join, at) for at, head in enumerate(heads) if head == word]
    return join(parts if word is None else [[[word]], *parts])


def _in_every_order(parts: list[_Orders]) -> _Orders:
    return [[*chain(*each)] for lined_up in permutations(parts) for each in product(*lined_up)]


def _in_rotated_orders(parts: list[_Orders], random: np.random.Generator) -> _Orders:
    """Rotations of one random order. They spread each part over the places, for less variance."""
    shuffled = [parts[at] for at in random.permutation(len(parts))]
    orders = []
    for number, turn in enumerate(random.permutation(_ORDERS) * len(parts) // _ORDERS):
        lined_up = (shuffled[turn:] + shuffled[:turn])[:: random.choice([1, -1])]
        orders.append([word for part in lined_up for word in part[number % len(part)]])
    return orders
