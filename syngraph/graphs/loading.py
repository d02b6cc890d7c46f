"""Graphs in batches."""

from collections.abc import Iterable, Sequence

import torch
from torch_geometric.data import Batch, Data

# They decide shapes, which are worked out on the CPU.
_COUNTS = {"ptr", "piece_count"}


def graph_lengths(graphs: Sequence[Data]) -> list[int]:
    """What each text costs: its words, or its pieces if an encoder makes more of those."""
    return [max(graph.num_nodes, graph.get("piece_count", 0)) for graph in graphs]


def batch_on(device: torch.device, graphs: Iterable[Data]) -> Batch:
    """From pinned memory, a GPU gets the batch while it still works on the last one."""
    batch = Batch.from_data_list(list(graphs))
    if device.type == "cpu":
        return batch
    moved = set(batch.keys()) - _COUNTS
    if device.type == "cuda":
        return batch.pin_memory(*moved).to(device, *moved, non_blocking=True)
    return batch.to(device, *moved)
