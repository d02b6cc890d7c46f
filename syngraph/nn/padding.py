"""From PyG's layout of a batch to a padded one."""

from torch import Tensor
from torch_geometric.utils import to_dense_batch

from syngraph.nn.checks import check_tensors


def to_padded(
    x: Tensor, batch: Tensor | None, mask: Tensor | None, channels: int
) -> tuple[Tensor, Tensor]:
    """``(graphs, nodes, channels)`` and its mask, from either layout."""
    check_tensors(x=x)
    shape = tuple(x.shape)
    if x.dim() not in (2, 3) or shape[-1] != channels:
        raise ValueError(
            f"x must have shape (nodes, {channels}) or (graphs, nodes, {channels}), since "
            f"in_channels is {channels}, but it has {shape}."
        )
    name, index, other = ("batch", batch, mask) if x.dim() == 2 else ("mask", mask, batch)
    if other is not None:
        raise ValueError(f"x has shape {shape}, which goes with {name}= alone.")
    if index is not None and index.shape != shape[:-1]:
        raise ValueError(f"{name} must have shape {shape[:-1]}, but it has {tuple(index.shape)}.")
    if x.dim() == 3:
        return x, (x.new_ones(shape[:2]) if mask is None else mask).bool()
    if batch is not None and (batch.diff() < 0).any():
        raise ValueError("batch must be sorted, so that each graph's nodes lie together.")
    padded: tuple[Tensor, Tensor] = to_dense_batch(x, batch)
    return padded
