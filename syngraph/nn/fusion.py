"""The context of Syntax-AT-CapsNet: attention and syntax side by side, then fused."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from syngraph.nn.attention import SelfAttention
from syngraph.nn.states import States
from syngraph.nn.syntax import SyntaxConvolution


class PositionWeights(nn.Module):
    """One learned weight a position, starting at 1. Later positions reuse the last.

    Shapes:
        ``(texts, words, width)`` -> the same
    """

    def __init__(self, *, positions: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(positions, 1))

    def forward(self, x: Tensor) -> Tensor:
        positions = torch.arange(x.size(1), device=x.device).clamp(max=len(self.weight) - 1)
        return x * self.weight.index_select(0, positions)


class FusedContext(nn.Module):
    """The fusion layer of Jia and Wang: ``w1 * attention(X) + w2 * syntax(X)``.

    Without attention the first term is ``w1 * X``; without syntax there is no second.
    """

    def __init__(
        self, *, attention: SelfAttention | None, syntax: SyntaxConvolution | None, positions: int
    ) -> None:
        super().__init__()
        self.attention = attention
        self.attention_weights = PositionWeights(positions=positions)
        self.syntax = syntax
        if syntax is not None:
            self.syntax_weights = PositionWeights(positions=positions)

    def forward(self, states: States, graphs: Batch) -> States:
        attended = states.x if self.attention is None else self.attention(states.x, states.mask)
        fused = self.attention_weights(attended)
        if self.syntax is not None:
            # With the padding left in, shapes recur, and a CPU reuses its bf16 kernels.
            syntax = self.syntax(states.x.flatten(0, 1), states.padded_edges(graphs.edge_index))
            fused = fused + self.syntax_weights(syntax.view_as(fused))
        return states.holding(fused)
