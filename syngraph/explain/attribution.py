"""Attributions of words and phrases: Shapley values, or occlusion (Li, Monroe and Jurafsky 2016).

Both ask nothing of a model but scores, so they serve every preset and custom modules.
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from syngraph.explain.explanation import Method, Phrase, WeightedWord
from syngraph.explain.shapley import Game, owen_values
from syngraph.tree import Tree, crossings

# A pass over the text for each word takes quadratic time, so a long one goes by passages.
_MAX_WORDS_UNSPLIT = 64
_PASSAGE_WORDS, _AROUND_TARGET = 32, 16
MAX_WORDS_IN_FULL = 400
"""In a longer text, only the passages that matter most are explained word by word."""

_LONGEST_PHRASE, _MAX_PHRASES = 12, 4
_PART_SHARE = 0.8  # A phrase gives way to a part that has this share of its weight.
_MIN_PHRASE_SHARE = 0.25  # Of the strongest phrase's weight.
_MIN_WEIGHT = 0.01


def attribute(
    tree: Tree,
    log_odds: Game,
    method: Method,
    targets: Sequence[int] = (),
    shared: np.ndarray | None = None,
) -> tuple[tuple[WeightedWord, ...], tuple[Phrase, ...], list[range]]:
    """The attribution of every word, the few phrases that matter most, and the passages that
    were explained word by word. The words of any other passage share its weight evenly.

    Every passage is read with what surrounds the words at ``targets``, or it would seem to stand
    next to them. Their label is no mean over the passages, so the weights are not shared out.

    ``shared`` numbers the words by part, for Shapley values that are exact only for whole parts.
    """
    around = {at + step for at in targets for step in range(-_AROUND_TARGET, _AROUND_TARGET + 1)}
    subtrees = _subtrees(tree)
    weights: dict[range, float] = {}
    in_full = list(passages(tree))
    if len(tree) > MAX_WORDS_IN_FULL:
        near = [at for at in around if at in range(len(tree))]
        nothing, *worths = log_odds([near, *([*near, *passage] for passage in in_full)]).tolist()
        gains = {passage: x - nothing for passage, x in zip(in_full, worths, strict=True)}
        for passage, gain in gains.items():
            weights |= {range(at, at + 1): gain / len(tree) for at in passage}
        ranked = sorted(gains, key=lambda x: (around.isdisjoint(x), -abs(gains[x])))
        in_full = ranked[: MAX_WORDS_IN_FULL // _PASSAGE_WORDS]
    for passage in in_full:
        words = [range(at, at + 1) for at in passage]
        parts = words + [s for s in subtrees if len(s) > 1 and s[0] in passage and s[-1] in passage]
        context = [at for at in around if at in range(len(tree)) and at not in passage]
        if method == "shapley":
            found = _shapley(tree, passage, parts, context, log_odds, shared)
        else:
            found = _occlusion([*passage, *context], parts, log_odds)
        share = 1 if targets else len(passage) / len(tree)
        weights |= zip(parts, (share * found).tolist(), strict=True)

    weighted = tuple(
        WeightedWord(word.text, *word.span, word.head, word.relation, weights[range(at, at + 1)])
        for at, word in enumerate(tree.rows())
    )
    candidates = {s: weights[s] for s in subtrees if s in weights and not _is_punctuation(tree, s)}
    # The whole text says little as a phrase. It stands in where no part comes near the best word.
    whole, best_word = range(len(tree)), max((word.weight for word in weighted), default=0)
    if any(weight >= best_word / 2 for words, weight in candidates.items() if words != whole):
        candidates.pop(whole, None)
    chosen = _strongest(candidates)
    if candidates:
        chosen = _with_strongest_word(tree, weights, chosen)
    phrases = tuple(_phrase(tree, words, weights[words]) for words in chosen)
    return weighted, phrases, in_full


def _shapley(
    tree: Tree,
    passage: range,
    parts: list[range],
    context: list[int],
    log_odds: Game,
    shared: np.ndarray | None,
) -> np.ndarray:
    def worth(coalitions: Sequence[Sequence[int]]) -> np.ndarray:
        return log_odds([[*context, *(passage[at] for at in words)] for words in coalitions])

    values = np.zeros(len(tree))
    own = None if shared is None else shared[passage]
    values[passage] = owen_values(tree.keeping(passage).heads, worth, own)
    return np.array([values[part].sum() for part in parts])


def _occlusion(words: list[int], parts: list[range], log_odds: Game) -> np.ndarray:
    found = log_odds([words, *([at for at in words if at not in part] for part in parts)])
    return np.asarray(found[0] - found[1:])


def passages(tree: Tree) -> Iterator[range]:
    """Each ends where the fewest arcs cross, and so between sentences if it can."""
    start, cut, half = 0, crossings(tree.heads), _PASSAGE_WORDS // 2
    while len(tree) > _MAX_WORDS_UNSPLIT and len(tree) - start > _PASSAGE_WORDS + half:
        aim = start + _PASSAGE_WORDS
        ends = range(aim - half, min(aim + half, len(tree) - half))
        _, _, end = min((cut[end], abs(end - aim), end) for end in ends)
        yield range(start, end)
        start = end
    if start < len(tree):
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


def _with_strongest_word(
    tree: Tree, weights: Mapping[range, float], chosen: list[range]
) -> list[range]:
    """A word that heads a long subtree is in no phrase, however much it weighs."""
    words = (range(at, at + 1) for at in range(len(tree)))
    best = max((x for x in words if not _is_punctuation(tree, x)), key=lambda x: abs(weights[x]))
    if abs(weights[best]) < _MIN_WEIGHT or any(best.start in phrase for phrase in chosen):
        return chosen
    reason = [phrase for phrase in chosen if weights[phrase] > 0][:1]
    kept = list(dict.fromkeys([best, *reason, *chosen]))[:_MAX_PHRASES]
    return sorted(kept, key=lambda phrase: -abs(weights[phrase]))


def _is_punctuation(tree: Tree, words: range) -> bool:
    letters = "".join(tree.words[words.start : words.stop])
    return all(unicodedata.category(letter).startswith("P") for letter in letters)


def _phrase(tree: Tree, words: range, weight: float) -> Phrase:
    start, end = tree.spans[words[0]][0], tree.spans[words[-1]][1]
    return Phrase(tree.text[start:end], start, end, weight)
