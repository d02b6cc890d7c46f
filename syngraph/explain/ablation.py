"""A label's log-odds for a text that lacks some of its words, or one of its edges."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from syngraph.config import CustomConfig
from syngraph.data.example import Example
from syngraph.data.featurizer import tree_edges
from syngraph.explain.attribution import passages
from syngraph.inference.predictor import EncodingBackend, Predictor
from syngraph.tree import Tree

_DECIMALS = 4  # Past them, a graph's logits depend on its place in the batch.


def log_odds_keeping(
    predictor: Predictor, label: str, kept: Sequence[tuple[Example, Sequence[int]]]
) -> np.ndarray:
    """For each example with only the words at those positions. Repeats are scored once."""
    shortened = [example.with_tree(example.parsed.keeping(words)) for example, words in kept]
    distinct = {example: at for at, example in enumerate(dict.fromkeys(shortened))}
    logits, has_words = predictor.logits(list(distinct))
    chance = -np.log(len(predictor.info.labels) - 1)  # Without words, every label scores the same.
    found = np.where(has_words, predictor.decoder.log_odds(logits, label), chance)
    return found[[distinct[example] for example in shortened]]


def log_odds_lost_by_edge(predictor: Predictor, label: str, example: Example) -> dict[int, float]:
    """By each edge's dependent. It is empty if the model has no way to read edges.

    A long text goes by passages, unless it has targets, since a path may lead anywhere.
    """
    settings, tree = predictor.info.settings, example.parsed
    is_custom = any(isinstance(slot, CustomConfig) for slot in (settings.context, settings.head))
    if not (settings.reads_trees or is_custom or predictor.featurizer.transform):
        return {}
    edges = {dependent: head for head, dependent in zip(*tree_edges(tree), strict=True)}
    lost: dict[int, float] = {}
    for passage in [range(len(tree))] if example.targets else passages(tree):
        if dependents := [at for at in passage if at in edges]:
            words = sorted({*passage, *map(edges.__getitem__, dependents)})
            part = tree.keeping(words)
            trees = [part, *(_detached(part, words.index(at)) for at in dependents)]
            logits = _logits_of_same_words(predictor, list(map(example.with_tree, trees)))
            log_odds = predictor.decoder.log_odds(logits, label) * len(passage) / len(tree)
            falls = (log_odds[0] - log_odds[1:]).round(_DECIMALS) + 0.0  # Never -0.0.
            lost |= zip(dependents, falls.tolist(), strict=True)
    return lost


def _detached(tree: Tree, word: int) -> Tree:
    return replace(tree, heads=(*tree.heads[:word], None, *tree.heads[word + 1 :]))


def _logits_of_same_words(predictor: Predictor, examples: list[Example]) -> np.ndarray:
    """An encoder reads no edges, so one pass of it serves them all."""
    backend, graphs = predictor.backend, predictor.featurize(examples)
    if isinstance(backend, EncodingBackend):
        [encoded] = backend.encoded(graphs[:1])
        graphs = [encoded | graph for graph in graphs]
    return predictor.as_asked(examples, backend.logits(graphs))
