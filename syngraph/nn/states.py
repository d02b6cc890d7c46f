"""What a model's features, context and head hand to one another."""

from dataclasses import dataclass, replace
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

    @property
    def nodes(self) -> Tensor:
        """``(words, width)``, in the order that the batch's ``edge_index`` counts."""
        return self.x.flatten(0, 1).index_select(0, self._slots)

    def with_nodes(self, nodes: Tensor) -> Self:
        """These texts with other vectors, given in the layout of :attr:`nodes`."""
        padded = nodes.new_zeros(self.mask.numel(), nodes.size(-1))
        x = padded.index_copy_(0, self._slots, nodes).unflatten(0, self.mask.shape)
        return replace(self, x=x)

    @property
    def _slots(self) -> Tensor:
        return self.mask.flatten().nonzero().squeeze(1)
