"""A tree and its labels as a PyG ``Data``."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch_geometric.data import Data

from syngraph.tree import Tree

UNKNOWN_RELATION = "<unknown>"


class GraphEncoder:
    """Maps names to ids.

    Args:
        relations: The relation that each ``edge_type`` stands for, from :func:`relation_names`.
    """

    def __init__(
        self, *, labels: Sequence[str], relations: Sequence[str], multi_label: bool
    ) -> None:
        self._label_ids = {label: index for index, label in enumerate(labels)}
        self._relation_ids = {relation: index for index, relation in enumerate(relations)}
        self._multi_label = multi_label

    def graph(self, tree: Tree, **features: object) -> Data:
        """One edge from each head, in row 0, to its dependent, in row 1."""
        dependents = [word for word, head in enumerate(tree.heads) if head is not None]
        heads = [tree.heads[word] for word in dependents]
        relations = [self._relation_ids.get(tree.relations[word], 0) for word in dependents]
        return Data(
            edge_index=torch.tensor([heads, dependents], dtype=torch.long),
            edge_type=torch.tensor(relations, dtype=torch.long),
            num_nodes=len(tree),
            **features,
        )

    def target(self, labels: Sequence[str]) -> Tensor:
        """``y``: the label's id with shape ``[1]``, or 0s and 1s with shape ``[1, labels]``."""
        if self._multi_label:
            return torch.tensor([[float(label in labels) for label in self._label_ids]])
        return torch.tensor([self._label_ids[labels[0]]])


def edge_relations(tree: Tree) -> set[str]:
    return {name for name, head in zip(tree.relations, tree.heads, strict=True) if head is not None}


def relation_names(relations: Iterable[str]) -> list[str]:
    """Id 0 is kept for a relation that was never seen."""
    return [UNKNOWN_RELATION, *sorted(set(relations))]
