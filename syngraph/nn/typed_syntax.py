"""The context of Syntax-BERT-Capsule."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu
from torch_geometric.data import Batch
from torch_geometric.utils import degree

from syngraph.nn.states import States
from syngraph.nn.syntax import plain_convolution

_FIRST_GATE = 0.02


class TypedSyntax(nn.Module):
    """Each word hears its own relation, its head and its ``n`` dependents::

        h_w = x_w + embedding(relation of w)
        m_w = W_self h_w + W_head h_head + W_dependents sum_d h_d / sqrt(n + 1)
        x_w + g * W_out gelu(m_w)

    The gate ``g`` starts nearly shut, and opens as far as the updates push it. So a few rows
    train little more than the head, where this layer would only memorise them.

    Args:
        relations: How many values ``edge_type`` takes. ``None`` leaves the tree out, and
            with it the embedding and the last two terms of ``m_w``.

    Shapes:
        ``States (texts, words, width)`` -> the same
    """

    def __init__(self, *, width: int, relations: int | None) -> None:
        super().__init__()
        self.root = relations
        self.own = nn.Linear(width, width)
        self.output = nn.Linear(width, width)
        self.gate = nn.Parameter(torch.full((width,), _FIRST_GATE))
        if relations is not None:
            # Id 0, a relation that training never met, adds nothing. The last id is the root's.
            self.relations = nn.Embedding(relations + 1, width, padding_idx=0)
            self.from_head = plain_convolution(width)
            self.from_dependents = plain_convolution(width)

    def forward(self, states: States, graphs: Batch) -> States:
        # With the padding left in, shapes recur, and a CPU reuses its bf16 kernels.
        x = states.x.flatten(0, 1)
        if self.root is None:
            heard = self.own(x)
        else:
            edges = states.padded_edges(graphs.edge_index)
            relation = edges.new_full((len(x),), self.root).index_put((edges[1],), graphs.edge_type)
            heard = self._heard(x + self.relations(relation), edges)
        update = self.gate * self.output(gelu(heard))
        return states.holding(states.x + update.view_as(states.x))

    def _heard(self, h: Tensor, edges: Tensor) -> Tensor:
        scale = torch.rsqrt(degree(edges[0], len(h), h.dtype) + 1)[:, None]
        dependents = self.from_dependents(h, edges.flip(0)) * scale
        heard: Tensor = self.own(h) + self.from_head(h, edges) + dependents
        return heard
