"""Graph convolution over dependency trees."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch_geometric.nn import GCNConv
from torch_geometric.utils import add_self_loops

Direction = Literal["to_head", "to_dependents", "both"]


class SyntaxConvolution(nn.Module):
    """The syntax module of Jia and Wang: ``softmax(A relu(A X W0) W1) W2``.

    The softmax runs over features. In the paper's direction, ``"to_head"``,
    ``A[h, w] = 1`` when ``h`` is the head of ``w``, so each word sums its dependents.

    Shapes:
        ``x (words, width)``, ``edge_index (2, edges)`` with heads in row 0
        -> ``(words, width)``
    """

    def __init__(self, *, width: int, direction: Direction, self_loops: bool) -> None:
        super().__init__()
        self.direction = direction
        self.self_loops = self_loops
        self.first = plain_convolution(width)
        self.second = plain_convolution(width)
        self.output = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        messages = self._message_edges(edge_index, words=x.size(0))
        hidden = self.first(x, messages).relu()
        syntax: Tensor = self.output(self.second(hidden, messages).softmax(-1))
        return syntax

    def _message_edges(self, edge_index: Tensor, *, words: int) -> Tensor:
        """PyG sends messages from row 0 to row 1."""
        match self.direction:
            case "to_head":
                edges = edge_index.flip(0)
            case "to_dependents":
                edges = edge_index
            case "both":
                edges = torch.cat([edge_index, edge_index.flip(0)], dim=1)
        if self.self_loops:
            edges, _ = add_self_loops(edges, num_nodes=words)
        return edges


def plain_convolution(width: int) -> GCNConv:
    """``A X W``, and nothing more."""
    # Normalising by degree would silently zero each edge that leaves a node with no
    # incoming edge: every leaf's, or in the other direction the root's.
    return GCNConv(width, width, normalize=False, add_self_loops=False, bias=False)
