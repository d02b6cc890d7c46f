"""The control for syntax: the same words and the same network, under trees that say nothing."""

import random
from dataclasses import replace

from syngraph.parsing.corpora import ParsedCorpus
from syngraph.tree import Tree


def with_random_trees(corpus: ParsedCorpus, seed: int) -> ParsedCorpus:
    splits = {
        name: [replace(example, tree=random_tree(example.tree, seed)) for example in rows]
        for name, rows in corpus.splits.items()
    }
    return replace(corpus, splits=splits)


def random_tree(tree: Tree, seed: int) -> Tree:
    """The words change places in the tree. Its shape and its relations stay, and so no model
    gains or loses a parameter or an edge. A text gets the same tree wherever it appears.
    """
    places = list(range(len(tree)))
    random.Random(f"{seed} {tree.text}").shuffle(places)
    word_at = {place: word for word, place in enumerate(places)}
    heads = (tree.heads[place] for place in places)
    return replace(
        tree,
        heads=tuple(None if head is None else word_at[head] for head in heads),
        relations=tuple(tree.relations[place] for place in places),
    )
