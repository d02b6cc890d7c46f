"""Weighing words and phrases by deleting them (Li, Monroe and Jurafsky 2016).

It asks nothing of a model but scores, so it serves every preset and a user's own modules.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from syngraph.explain.weights import Phrase, WeightedWord
from syngraph.tree import Tree, crossings

LogOdds = Callable[[Sequence[Sequence[int]]], np.ndarray]
"""A label's log-odds without each set of words."""

# A pass over the text for each word takes quadratic time, so a long one goes by passages.
_WORDS_WEIGHED_WHOLE = 64
_PASSAGE_WORDS = 32

_LONGEST_PHRASE, _MOST_PHRASES = 12, 4
_MOST_OF_IT = 0.8  # A phrase gives way to a part that has this share of its weight.
_WORTH_NAMING = 0.25  # As a share of the strongest phrase's weight.
_LEAST_WEIGHT = 0.01


def weigh(tree: Tree, log_odds: LogOdds) -> tuple[tuple[WeightedWord, ...], tuple[Phrase, ...]]:
    subtrees = _subtrees(tree)
    weights: dict[range, float] = {}
    for passage in _passages(tree):
        words = [range(at, at + 1) for at in passage]
        phrases = [s for s in subtrees if len(s) > 1 and s[0] in passage and s[-1] in passage]
        others = [at for at in range(len(tree)) if at not in passage]
        whole, *without = log_odds([[*others, *gone] for gone in ((), *words, *phrases)]).tolist()
        share = len(passage) / len(tree)
        weights |= zip(words + phrases, (share * (whole - each) for each in without), strict=True)

    weighted = (
        WeightedWord(word.text, *word.span, word.head, word.relation, weights[range(at, at + 1)])
        for at, word in enumerate(tree.rows())
    )
    # The whole text says nothing as a phrase, unless its root is the word that decided.
    strongest = max(range(len(tree)), key=lambda at: abs(weights[range(at, at + 1)]), default=0)
    candidates = [s for s in subtrees if len(s) < len(tree) or tree.heads[strongest] is None]
    deciding = _deciding({words: weights[words] for words in candidates if words in weights})
    return tuple(weighted), tuple(_phrase(tree, words, weights[words]) for words in deciding)


def _passages(tree: Tree) -> Iterator[range]:
    """Each ends where the fewest arcs cross, and so between sentences if it can."""
    start, cut, half = 0, crossings(tree.heads), _PASSAGE_WORDS // 2
    while len(tree) > _WORDS_WEIGHED_WHOLE and len(tree) - start > _PASSAGE_WORDS + half:
        aim = start + _PASSAGE_WORDS
        ends = range(aim - half, min(aim + half, len(tree) - half))
        _, _, end = min((cut[end], abs(end - aim), end) for end in ends)
        yield range(start, end)
        start = end
    yield range(start, len(tree))


def _subtrees(tree: Tree) -> list[range]:
    """Those that are short and unbroken. Words that no parser has related make none."""
    below: list[list[int]] = [[] for _ in tree.words]
    for at in range(len(tree)):
        ancestor: int | None = at
        while ancestor is not None:
            below[ancestor].append(at)
            ancestor = tree.heads[ancestor]
    return [
        range(words[0], words[-1] + 1)
        for words, relation in zip(below, tree.relations, strict=True)
        if relation and words[-1] - words[0] + 1 == len(words) <= _LONGEST_PHRASE
    ]


def _deciding(weights: Mapping[range, float]) -> list[range]:
    """The strongest phrases that do not overlap, each as small as its weight allows."""

    def gives_way(phrase: range) -> bool:
        parts = (p for p in weights if p != phrase and p[0] in phrase and p[-1] in phrase)
        return any(weights[part] / weights[phrase] >= _MOST_OF_IT for part in parts)

    strength = {p: abs(weight) for p, weight in weights.items() if weight and not gives_way(p)}
    least = max(_LEAST_WEIGHT, _WORTH_NAMING * max(strength.values(), default=0))
    chosen: list[range] = []
    for phrase in sorted(strength, key=strength.__getitem__, reverse=True):
        # A lone word has its weight already, so it is named again only if nothing beats it.
        is_new = all(len(phrase) > 1 and set(phrase).isdisjoint(other) for other in chosen)
        if is_new and strength[phrase] >= least:
            chosen.append(phrase)
    return chosen[:_MOST_PHRASES]


def _phrase(tree: Tree, words: range, weight: float) -> Phrase:
    start, end = tree.spans[words[0]][0], tree.spans[words[-1]][1]
    return Phrase(tree.text[start:end], start, end, weight)
