"""Prepared data as a PyG dataset, for any PyG loader and model."""

import os
from collections.abc import Callable
from pathlib import Path

from torch_geometric.data import Data, Dataset

from syngraph.config import VectorFeatures
from syngraph.corpus.corpus import SPLIT_BY_NAME
from syngraph.errors import InputError
from syngraph.features.vector_sources import resolve_vectors
from syngraph.features.word_table import build_word_vectors
from syngraph.graphs.encoding import GraphEncoder, relation_names
from syngraph.graphs.prepared import open_prepared
from syngraph.tree import Tree
from syngraph.wording import listed


class GraphDataset(Dataset):  # type: ignore[misc]
    """One split of the folder that ``syngraph preprocess`` wrote.

    Each item is a ``Data`` with:

    - ``x``: ``(words, features)``, filled on access;
    - ``edge_index``: heads in row 0, their dependents in row 1, no self-loops;
    - ``edge_type``: each edge's position in :attr:`relations`;
    - ``y``: the position in :attr:`labels` with shape ``[1]``, or 0s and 1s with shape
      ``[1, labels]`` when a row of this split, or of the training split, has several.

    Ids are the training split's. A label that only this split has comes after them.

    Args:
        vectors: As for ``--vectors``. ``"learned"`` gives each word a fixed random vector.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        split: str = "train",
        *,
        vectors: str | os.PathLike[str] = "auto",
        transform: Callable[[Data], Data] | None = None,
    ) -> None:
        super().__init__(os.fspath(root), transform)
        corpus, info = open_prepared(Path(root))
        if SPLIT_BY_NAME.get(split) not in corpus.splits:
            raise InputError(f"{root} has no split {split!r}, only {listed(corpus.splits)}.")
        own, leading = info.splits[SPLIT_BY_NAME[split]], info.leading
        self.labels = list(dict.fromkeys(leading.labels + own.labels))
        self.relations = relation_names(leading.relations)
        self._examples = corpus.splits[SPLIT_BY_NAME[split]]
        self._encoder = GraphEncoder(
            labels=self.labels,
            relations=self.relations,
            multi_label=leading.multi_label or own.multi_label,
        )
        source = resolve_vectors(os.fspath(vectors), info.parsing.lang)
        self._vectors = build_word_vectors(
            (example.tree for example in self._examples),
            VectorFeatures(vectors=source, common_vectors=0),
        )

    @property
    def num_classes(self) -> int:
        return len(self.labels)

    def len(self) -> int:
        return len(self._examples)

    def get(self, idx: int) -> Data:
        example = self._examples[idx]
        x, y = self._vectors.vectors(example.tree), self._encoder.target(example.labels)
        return self._encoder.graph(example.tree, x=x, y=y)

    def tree(self, index: int) -> Tree:
        """The words and the text behind item ``index``."""
        return self._examples[int(self.indices()[index])].tree
