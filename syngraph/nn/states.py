"""What a model's features, context and head hand to one another."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor
from torch_geometric.data import Batch
from torch_geometric.utils import to_dense_batch


@dataclass(frozen=True)
class States:
    """A vector for each position of each text in a batch.

    Attributes:
        x: ``(texts, positions, width)``. What it holds at padding is undefined.
        mask: ``(texts, positions)``, false at padding.
    """

    x: Tensor
    mask: Tensor

    @classmethod
    def from_nodes(cls, nodes: Tensor, graphs: Batch) -> Self:
        """Pad ``(words, width)``, which is PyG's layout, into one row a text."""
        # At least one position, so that a batch of texts without words still has a shape.
        longest = max(1, int(graphs.ptr.diff().max()))
        return cls(
            *to_dense_batch(
                nodes, graphs.batch, max_num_nodes=longest, batch_size=graphs.num_graphs
            )
        )

    def padded_edges(self, edge_index: Tensor) -> Tensor:
        """A batch's edges, renumbered for ``x.flatten(0, 1)``. Padding is nodes without edges."""
        return self.mask.flatten().nonzero().squeeze(1)[edge_index]
