"""Attributions by occlusion: deleting words and phrases (Li, Monroe and Jurafsky 2016).

It asks nothing of a model but scores, so it serves every preset and custom modules.
"""

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from syngraph.tree import Tree, crossings
from syngraph.viz.weighted import Phrase, WeightedWord

LogOdds = Callable[[Sequence[Sequence[int]]], np.ndarray]
"""A label's log-odds without each set of words."""

# A pass over the text for each word takes quadratic time, so a long one goes by passages.
_MAX_WORDS_UNSPLIT = 64
_PASSAGE_WORDS, _AROUND_TARGET = 32, 16

_LONGEST_PHRASE, _MAX_PHRASES = 12, 4
_PART_SHARE = 0.8  # A phrase gives way to a part that has this share of its weight.
_MIN_PHRASE_SHARE = 0.25  # Of the strongest phrase's weight.
_MIN_WEIGHT = 0.01


def occlude(
    tree: Tree, log_odds: LogOdds, targets: Sequence[int] = ()
) -> tuple[tuple[WeightedWord, ...], tuple[Phrase, ...]]:
    """The attribution of every word, and the few phrases that matter most.

    Every passage is read with what surrounds the words at ``targets``, or it would seem to stand
    next to them. Their label is no mean over the passages, so the weights are not shared out.
    """
    around = {at + step for at in targets for step in range(-_AROUND_TARGET, _AROUND_TARGET + 1)}
    subtrees = _subtrees(tree)
    weights: dict[range, float] = {}
    for passage in _passages(tree):
        words = [range(at, at + 1) for at in passage]
        phrases = [s for s in subtrees if len(s) > 1 and s[0] in passage and s[-1] in passage]
        others = [at for at in range(len(tree)) if at not in passage and at not in around]
        intact, *without = log_odds([[*others, *gone] for gone in ((), *words, *phrases)]).tolist()
        share = 1 if targets else len(passage) / max(1, len(tree))
        weights |= zip(words + phrases, (share * (intact - each) for each in without), strict=True)

    weighted = tuple(
        WeightedWord(word.text, *word.span, word.head, word.relation, weights[range(at, at + 1)])
        for at, word in enumerate(tree.rows())
    )
    candidates = {s: weights[s] for s in subtrees if s in weights and not _is_punctuation(tree, s)}
    # The whole text says little as a phrase. It stands in where no part comes near the best word.
    whole, best_word = range(len(tree)), max((word.weight for word in weighted), default=0)
    if any(weight >= best_word / 2 for words, weight in candidates.items() if words != whole):
        candidates.pop(whole, None)
    return weighted, tuple(_phrase(tree, words, weights[words]) for words in _strongest(candidates))


def _passages(tree: Tree) -> Iterator[range]:
    """Each ends where the fewest arcs cross, and so between sentences if it can."""
    start, cut, half = 0, crossings(tree.heads), _PASSAGE_WORDS // 2
    while len(tree) > _MAX_WORDS_UNSPLIT and len(tree) - start > _PASSAGE_WORDS + half:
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


def _strongest(weights: Mapping[range, float]) -> list[range]:
    """The strongest phrases that do not overlap, each as small as its weight allows."""

    def gives_way(phrase: range) -> bool:
        parts = (p for p in weights if p != phrase and p[0] in phrase and p[-1] in phrase)
        return any(weights[part] / weights[phrase] >= _PART_SHARE for part in parts)

    kept = [p for p, weight in weights.items() if abs(weight) >= _MIN_WEIGHT and not gives_way(p)]
    ranked = sorted(kept, key=lambda phrase: -abs(weights[phrase]))
    chosen = [phrase for phrase in ranked if weights[phrase] > 0][:1]  # The best reason for it.
    for phrase in ranked:
        # A lone word has its weight already, so it is named again only if nothing beats it.
        is_new = len(phrase) > 1 or phrase == ranked[0]
        is_strong = abs(weights[phrase]) >= _MIN_PHRASE_SHARE * abs(weights[ranked[0]])
        if is_new and is_strong and all(map(set(phrase).isdisjoint, chosen)):
            chosen.append(phrase)
    return sorted(chosen[:_MAX_PHRASES], key=ranked.index)


def _is_punctuation(tree: Tree, words: range) -> bool:
    letters = "".join(tree.words[words.start : words.stop])
    return all(unicodedata.category(letter).startswith("P") for letter in letters)


def _phrase(tree: Tree, words: range, weight: float) -> Phrase:
    start, end = tree.spans[words[0]][0], tree.spans[words[-1]][1]
    return Phrase(tree.text[start:end], start, end, weight)
