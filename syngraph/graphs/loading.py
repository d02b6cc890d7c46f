"""Graphs in batches."""

from collections.abc import Sequence

import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader


def graph_lengths(graphs: Sequence[Data]) -> list[int]:
    """What each text costs: its words, or its pieces if an encoder makes more of those."""
    return [max(graph.num_nodes, graph.get("piece_count", 0)) for graph in graphs]


def graph_loader(graphs: Sequence[Data], batches: list[list[int]]) -> DataLoader:
    # Without a generator of its own, a loader draws from the one that dropout uses.
    return DataLoader(graphs, batch_sampler=batches, generator=torch.Generator())
