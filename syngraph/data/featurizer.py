"""From parsed examples to NumPy arrays, for training and every back end alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee

import numpy as np

from syngraph.config import ParsingConfig
from syngraph.data.example import Example
from syngraph.data.tokenization import Tokens, TreeTokenizer
from syngraph.tree import Tree

UNKNOWN = "<unknown>"

Graph = dict[str, np.ndarray]
"""A text as arrays, or a batch of texts with each one's rows after the last's::

    edge_index (2, edges)    heads in row 0, their dependents in row 1
    edge_type (edges,)       positions in the model's relations
    tag (words,)             positions in its parts of speech
    token_id (tokens,)       rows of the word vectors, or the encoder's subwords
    token_span (words, 2)    the tokens of each word, counted within its text
    word_count, token_count  (texts,)
    window_token_count (windows,)

Where rows have targets::

    target_mask (words, targets)
    line_distance (words, targets)    in words, and negative before the target
    tree_distance (words, targets)    in edges
    path_distance (words, 1)          in edges, to the path between two targets
"""


@dataclass(frozen=True)
class Featurizer:
    """What a model reads of an example. Nothing past it sees a tree."""

    tokenizer: TreeTokenizer
    limit: ParsingConfig
    relations: Sequence[str] = ()
    tags: Sequence[str] = ()
    transform: Callable[[Graph, Tree], Graph] | None = None

    def truncate(self, examples: Iterable[Example]) -> list[Example]:
        """Each without the words that are past the limit, or whose tokens do not fit."""
        result = [example.truncated(self.limit) for example in examples]
        long = [at for at, e in enumerate(result) if self.tokenizer.may_truncate(e.parsed)]
        encoded = self.tokenize([result[at] for at in long])
        for at, tokens in zip(long, encoded, strict=True):
            if tokens.truncated:
                has_tokens = np.diff(tokens.spans)[:, 0] > 0
                kept = np.flatnonzero(has_tokens | result[at].target_mask.any(1)).tolist()
                result[at] = result[at].with_tree(result[at].parsed.keeping(kept))
        return result

    def tokenize(self, examples: Iterable[Example]) -> Iterator[Tokens]:
        first, second = tee(examples)
        return self.tokenizer.encode((e.parsed for e in first), (e.target_spans for e in second))

    def __call__(
        self, examples: Sequence[Example], annotate: Callable[[Example], Graph] = lambda _: {}
    ) -> list[Graph]:
        """For truncated examples. ``annotate`` gives a task's arrays, before any transform."""
        relation_ids = {relation: at for at, relation in enumerate(self.relations)}
        tag_ids = {tag: at for at, tag in enumerate(self.tags)}
        graphs = []
        for example, tokens in zip(examples, self.tokenize(examples), strict=True):
            tree = example.parsed
            heads, dependents = tree_edges(tree)
            arrays = {
                "edge_index": [heads, dependents],
                "edge_type": [relation_ids.get(tree.relations[word], 0) for word in dependents],
                "tag": [tag_ids.get(tag, 0) for tag in tree.tags],
                "token_id": tokens.ids,
                "token_span": tokens.spans,
                "word_count": [len(tree)],
                "token_count": [len(tokens.ids)],
                "window_token_count": tokens.windows,
            }
            graph = {name: np.asarray(array, np.int64) for name, array in arrays.items()}
            graph |= annotate(example)
            graphs.append(self.transform(graph, tree) if self.transform else graph)
        return graphs


def tree_edges(tree: Tree) -> tuple[list[int], list[int]]:
    """The heads and their dependents, in the order of the dependents."""
    edges = {word: head for word, head in enumerate(tree.heads) if head is not None}
    return list(edges.values()), list(edges)


def edge_relations(tree: Tree) -> set[str]:
    return {name for name, head in zip(tree.relations, tree.heads, strict=True) if head is not None}


def names_by_id(names: Iterable[str]) -> list[str]:
    """Of relations, or of parts of speech. Id 0 is kept for one that was never seen."""
    return [UNKNOWN, *sorted(set(names))]
