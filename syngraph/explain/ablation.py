"""A label's log-odds for a text that lacks some of its words, or one of its edges."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from syngraph.config import CustomConfig
from syngraph.data.example import Example
from syngraph.data.featurizer import tree_edges
from syngraph.explain.attribution import MAX_WORDS_IN_FULL
from syngraph.inference.predictor import Predictor
from syngraph.tree import Tree

_DECIMALS = 4  # Past them, a graph's logits depend on its place in the batch.


def log_odds_keeping(
    predictor: Predictor, label: str, kept: Sequence[tuple[Example, Sequence[int]]]
) -> np.ndarray:
    """For each example with only the words at those positions. Repeats are scored once."""
    shortened = [example.with_tree(example.parsed.keeping(words)) for example, words in kept]
    distinct = {example: at for at, example in enumerate(dict.fromkeys(shortened))}
    logits, has_words = predictor.logits(list(distinct)), [bool(x.parsed.words) for x in distinct]
    chance = -np.log(len(predictor.info.labels) - 1)  # Without words, every label scores the same.
    found = np.where(has_words, predictor.task.labels.log_odds(logits, label), chance)
    return found[[distinct[example] for example in shortened]]


def log_odds_lost_by_edge(
    predictor: Predictor, label: str, example: Example, passages: Sequence[range]
) -> dict[int, float]:
    """By the dependent of each edge in ``passages``. It is empty if the model reads no edges.

    A text with targets is read whole unless it is very long, since a path may lead anywhere.
    """
    settings, tree = predictor.info.settings, example.parsed
    is_custom = any(isinstance(slot, CustomConfig) for slot in (settings.context, settings.head))
    if not (settings.reads_trees or is_custom or predictor.featurizer.transform):
        return {}
    edges = {dependent: head for head, dependent in zip(*tree_edges(tree), strict=True)}
    lost: dict[int, float] = {}
    is_whole = bool(example.targets) and len(tree) <= MAX_WORDS_IN_FULL
    targets = np.flatnonzero(example.target_mask.any(1)).tolist()
    for passage in [range(len(tree))] if is_whole else passages:
        if dependents := [at for at in passage if at in edges]:
            words = sorted({*passage, *targets, *map(edges.__getitem__, dependents)})
            part = tree.keeping(words)
            trees = [part, *(_detached(part, words.index(at)) for at in dependents)]
            # An encoder reads no edges, so one pass of it serves them all.
            logits = predictor.logits(list(map(example.with_tree, trees)), states={})
            log_odds = predictor.task.labels.log_odds(logits, label) * len(passage) / len(tree)
            falls = (log_odds[0] - log_odds[1:]).round(_DECIMALS) + 0.0  # Never -0.0.
            lost |= zip(dependents, falls.tolist(), strict=True)
    return lost


def _detached(tree: Tree, word: int) -> Tree:
    return replace(tree, heads=(*tree.heads[:word], None, *tree.heads[word + 1 :]))
