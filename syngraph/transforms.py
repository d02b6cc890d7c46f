"""PyG transforms of a text's graph, whose nodes are its words in order."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import BaseTransform

from syngraph.tree_paths import Paths

__all__ = ["AddReverseEdges", "AddSequenceEdges", "ChainGraph", "PruneToTargets", "RandomTree"]


class _TextTransform(BaseTransform):  # type: ignore[misc]
    """Its attributes are its arguments, which is how a model stores it."""

    def __call__(self, data: Data) -> Data:
        if not isinstance(data, Data) or isinstance(data, Batch):
            raise ValueError(f"{self!r} takes one Data, and not a {type(data).__name__}.")
        if data.edge_index is None:
            raise ValueError(f"{self!r} needs data.edge_index.")
        return super().__call__(data)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in vars(self).items())})"


class RandomTree(_TextTransform):
    """Shuffles the words within their tree, to test whether syntax helps.

    The tree keeps its shape and its relations, so a model has the same edges and parameters,
    and only the syntax is lost. The same ``seed`` and ``text`` always give the same tree.

    Example:
        graphs = syngraph.GraphDataset.from_texts(texts, vectors="learned", transform=RandomTree())
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = int(seed)

    def forward(self, data: Data) -> Data:
        places = list(range(data.num_nodes))  # The place in the tree that each word takes.
        text = data.get("text") or data.edge_index.tolist()
        random.Random(f"{self.seed} {text}").shuffle(places)
        data.edge_index = data.edge_index.new_tensor(places).argsort()[data.edge_index]
        if len(data.get("relations", ())) == len(places):
            data.relations = type(data.relations)([data.relations[at] for at in places])
        return data


class ChainGraph(_TextTransform):
    """Replaces the tree with a chain: each word's head is the previous word.

    Every edge has ``edge_type`` 0. Use it to test whether word order alone is enough.

    Example:
        model = syngraph.Classifier(transform=ChainGraph())
    """

    def forward(self, data: Data) -> Data:
        edges = _sequence(data)
        for name in _edge_attributes(data):
            del data[name]
        data.edge_index, data.edge_type = edges, torch.zeros_like(edges[0])
        if "relations" in data:
            data.relations = type(data.relations)([""] * len(data.relations))
        return data


class AddSequenceEdges(_TextTransform):
    """Keeps the tree, and adds an edge from each word to the next unless there is one.

    Args:
        edge_type: The type of the new edges. The default means an unknown relation. To give them
            a relation of their own, pass the ``num_relations`` of the graphs without this
            transform.

    Example:
        model = syngraph.Classifier(transform=AddSequenceEdges())
    """

    def __init__(self, edge_type: int = 0) -> None:
        self.edge_type = int(edge_type)

    def forward(self, data: Data) -> Data:
        sequence, (heads, dependents) = _sequence(data), data.edge_index
        new = sequence[:, ~torch.isin(sequence[0], heads[dependents == heads + 1])]
        for name in _edge_attributes(data):
            fill, old = {"edge_type": self.edge_type, "edge_weight": 1}.get(name, 0), data[name]
            data[name] = torch.cat([old, old.new_full((new.size(1), *old.shape[1:]), fill)])
        data.edge_index = torch.cat([data.edge_index, new], dim=1)
        if "relation_names" in data:
            data.relation_names = data.relation_names + self._added_relations(data.relation_names)
        return data

    def _added_relations(self, names: Sequence[str]) -> list[str]:
        return ["next"] * (self.edge_type + 1 - len(names))


class AddReverseEdges(_TextTransform):
    """Adds the reverse of each edge after the others, so that messages also reach the heads.

    Unlike ``ToUndirected``, it keeps the directions apart. With ``n`` relations, the reverse of an
    edge of type ``t`` has type ``n + t``, and its name starts with ``rev_``. A dataset's
    ``num_relations`` counts both.

    Example:
        model = syngraph.Classifier(transform=AddReverseEdges())
    """

    def forward(self, data: Data) -> Data:
        if "relation_names" not in data or "edge_type" not in data:
            raise ValueError(
                f"{self!r} needs data.edge_type, and data.relation_names with a name for each type."
            )
        names, types = data.relation_names, data.edge_type
        if types.shape != (data.num_edges,) or (types >= len(names)).any():
            raise ValueError(
                f"{self!r} needs a data.edge_type from 0 to {len(names) - 1} for each edge."
            )
        for name in _edge_attributes(data):
            data[name] = torch.cat([data[name], data[name]])
        data.edge_type = torch.cat([types, len(names) + types])
        data.edge_index = torch.cat([data.edge_index, data.edge_index.flip(0)], dim=1)
        data.relation_names = names + self._added_relations(names)
        return data

    def _added_relations(self, names: Sequence[str]) -> list[str]:
        return [f"rev_{name}" for name in names]


class PruneToTargets(_TextTransform):
    """Keeps the words within ``hops`` edges of the target, or of the path between two targets.

    This path-centric pruning needs ``target_mask``. An encoder still reads the whole text.

    Example:
        rows = [("The fire was caused by a spark from the old stove.", "fire", "spark")]
        graph = PruneToTargets()(syngraph.GraphDataset.from_texts(rows, vectors="learned")[0])
    """

    def __init__(self, hops: int = 1) -> None:
        if hops < 0:
            raise ValueError(f"hops must be 0 or more, not {hops}.")
        self.hops = int(hops)

    def forward(self, data: Data) -> Data:
        if "target_mask" not in data:
            raise ValueError(f"{self!r} needs data.target_mask, which rows with targets have.")
        paths = Paths(data.num_nodes, data.edge_index.T.tolist())
        near = paths.distances(paths.between(data.target_mask.cpu().numpy())) <= self.hops
        return data.subgraph(data.edge_index.new_tensor(near.nonzero()[0]))


def _edge_attributes(data: Data) -> list[str]:
    """By name too: with one edge, PyG would take ``y`` for one of them."""
    return [name for name in data.edge_attrs() if "edge" in name and name != "edge_index"]


def _sequence(data: Data) -> Tensor:
    words = torch.arange(data.num_nodes, device=data.edge_index.device)
    return torch.stack([words[:-1], words[1:]])
