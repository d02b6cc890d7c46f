"""The context slot: layers that mix a text's words, by attention, syntax or recurrence.

Graph layers get the padding too, as nodes without edges. Shapes then recur, and a CPU reuses
its bf16 kernels.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch_geometric.data import Batch

from syngraph.config import (
    FusedConfig,
    RecurrentConfig,
    SpanSyntaxConfig,
    TargetSyntaxConfig,
    TypedSyntaxConfig,
)
from syngraph.models.network import HiddenStates
from syngraph.models.position_features import EMBEDDING_SCALE
from syngraph.nn import SelfAttention, SyntaxConv, TypedSyntaxConv
from syngraph.nn.dropout import QuickDropout


def typed_graph(
    hidden: HiddenStates, graphs: Batch, relations: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The ``x``, ``edge_index`` and ``edge_type`` of a layer that knows so many ``relations``."""
    # A transform may make up relations, which are then unknown ones.
    types = graphs.edge_type * (graphs.edge_type < relations)
    return hidden.x.flatten(0, 1), hidden.row_index()[graphs.edge_index], types


class NoContext(nn.Module):
    def update(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        return hidden


class TypedSyntaxContext(TypedSyntaxConv):
    """The default model's. It is the first of its layers, as stored models name their weights."""

    def __init__(self, config: TypedSyntaxConfig, width: int, relations: int) -> None:
        shape = width, relations if config.syntax else None
        super().__init__(*shape)
        self.deeper = nn.ModuleList(
            TypedSyntaxConv(*shape) for _ in range(config.syntax_layers - 1)
        )

    def reset_parameters(self) -> None:
        for layer in (self, *self.deeper):
            TypedSyntaxConv.reset_parameters(cast(TypedSyntaxConv, layer))

    def forward(self, x: Tensor, edge_index: Tensor, edge_type: Tensor) -> Tensor:
        x = super().forward(x, edge_index, edge_type)
        for layer in self.deeper:
            x = layer(x, edge_index, edge_type)
        return x

    def update(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        x, edges, types = typed_graph(hidden, graphs, self.num_relations or 0)
        return hidden.with_x(self(x, edges, types).view_as(hidden.x))


class ResidualSyntaxContext(nn.Module):
    """Each word's relation, then residual layers of typed syntax between layer norms."""

    def __init__(self, config: TargetSyntaxConfig | SpanSyntaxConfig, relations: int) -> None:
        super().__init__()
        width, layers, self.num_relations = config.width, config.syntax_layers, relations
        self.relations = None
        if config.syntax:  # The last is a root's.
            self.relations = nn.Parameter(EMBEDDING_SCALE * torch.randn(relations + 1, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))
        self.layers = nn.ModuleList(
            _UngatedConv(width, relations if config.syntax else None) for _ in range(layers)
        )
        self.final_norm = nn.LayerNorm(width)
        self.dropout = QuickDropout(config.dropout)

    def update(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        x, edges, types = typed_graph(hidden, graphs, self.num_relations)
        if self.relations is not None:
            roots = types.new_full((x.size(0),), self.num_relations)
            x = x + self.relations.index_select(0, roots.scatter_reduce(0, edges[1], types, "amin"))
        x = self.dropout(x)
        for norm, layer in zip(self.norms, self.layers, strict=True):
            x = x + self.dropout(layer(norm(x), edges, types))
        return hidden.with_x(self.final_norm(x).view_as(hidden.x))


class _UngatedConv(TypedSyntaxConv):
    """The update alone. Here the tree is what decides, so no gate holds it back."""

    def __init__(self, width: int, relations: int | None) -> None:
        super().__init__(width, relations)
        del self.gate

    def forward(self, x: Tensor, edge_index: Tensor, edge_type: Tensor) -> Tensor:
        return self._update(x, edge_index, edge_type)


class FusedContext(nn.Module):
    """The fusion layer of Jia and Wang: ``w1 * attention(X) + w2 * syntax(X)``.

    Without attention the first term is ``w1 * X``; without syntax there is no second.
    """

    def __init__(self, config: FusedConfig, width: int) -> None:
        super().__init__()
        self.attention = SelfAttention(width, config.heads) if config.attention else None
        self.attention_rate_factor = config.attention_rate_factor
        self.attention_weights = PositionWeights(config.positions)
        self.syntax = None
        if config.syntax:
            self.syntax = SyntaxConv(
                width, config.syntax_layers, config.direction, config.self_loops
            )
            self.syntax_weights = PositionWeights(config.positions)

    def update(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        x = hidden.x
        attended = x if self.attention is None else self.attention(x, mask=hidden.mask)
        fused = self.attention_weights(attended)
        if self.syntax is not None:
            syntax = self.syntax(x.flatten(0, 1), hidden.row_index()[graphs.edge_index])
            fused = fused + self.syntax_weights(syntax.view_as(x))
        return hidden.with_x(fused)

    def lr_factors(self) -> dict[nn.Parameter, float]:
        parameters = self.attention.parameters() if self.attention else ()
        return dict.fromkeys(parameters, self.attention_rate_factor)


class PositionWeights(nn.Module):
    """One learned weight a position, starting at 1. Later positions reuse the last."""

    def __init__(self, positions: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(positions, 1))

    def forward(self, x: Tensor) -> Tensor:
        positions = torch.arange(x.size(1), device=x.device).clamp(max=len(self.weight) - 1)
        return x * self.weight.index_select(0, positions)


class RecurrentContext(nn.Module):
    """RNN-Capsule's GRU or LSTM (Wang et al. 2018). Two directions share the width, rounded up."""

    def __init__(self, config: RecurrentConfig, width: int) -> None:
        super().__init__()
        size = -(-config.width // (2 if config.bidirectional else 1))
        cell = nn.GRU if config.cell == "gru" else nn.LSTM
        self.recurrent = cell(width, size, config.layers, bidirectional=config.bidirectional)

    def update(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        # Packed, so that the backward direction starts at a text's last word.
        lengths = hidden.cpu_mask.sum(1).clamp(min=1)
        packed = pack_padded_sequence(hidden.x, lengths, batch_first=True, enforce_sorted=False)
        with torch.autocast(hidden.x.device.type, enabled=False):  # Its many steps are small.
            output, _ = self.recurrent(packed)
        x, _ = pad_packed_sequence(output, batch_first=True, total_length=hidden.mask.size(1))
        return hidden.with_x(x)
