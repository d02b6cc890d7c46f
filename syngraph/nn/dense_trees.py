"""Trees as padded tensors, for the layers that read spans."""

import torch
from torch import Tensor

NO_HEAD = -1

_DOUBLINGS = 6  # They reach 64 ancestors of a word.


def head_positions(edge_index: Tensor, rows: Tensor, mask: Tensor) -> Tensor:
    """``(graphs, nodes)``: the position of each node's head in its own graph.

    ``rows`` has the place of each node of ``edge_index`` in ``mask.flatten()``.
    """
    heads, dependents = rows[edge_index[0]], rows[edge_index[1]]
    positions = torch.full_like(mask, NO_HEAD, dtype=torch.long).flatten()
    return positions.scatter(0, dependents, heads % mask.size(1)).view_as(mask)


def tree_distances(heads: Tensor) -> tuple[Tensor, Tensor]:
    """``(graphs, nodes, nodes)`` edges between nodes, and ``(graphs, nodes)`` depths from 1.

    Two nodes are as far apart as their depths, less twice the ancestors that they share.
    """
    positions = torch.arange(heads.size(1), device=heads.device)
    above = ((heads[..., None] == positions) | (positions[:, None] == positions)).float()
    with torch.autocast(heads.device.type, enabled=False):
        for _ in range(_DOUBLINGS):
            above = (above @ above).clamp(max=1)
        depths = above.sum(-1)
        return (depths[:, :, None] + depths[:, None] - 2 * above @ above.mT).long(), depths.long()
