"""Graph convolutions over dependency trees. ``edge_index`` has the heads in row 0."""

from typing import Literal, get_args

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, one_hot
from torch_geometric.nn import GCNConv, MessagePassing

from syngraph.nn.checks import check_ids, check_sizes, check_tensors
from syngraph.nn.lazy import lazy

Direction = Literal["to_head", "to_dependents", "both"]

_INITIAL_GATE = 0.02


@lazy("output.weight")
class SyntaxConv(nn.Module):
    """The syntax module of Syntax-AT-CapsNet (Jia and Wang 2022)::

        softmax(A relu(A X W0) W1) W2

    The softmax runs over channels. In the paper's ``direction``, ``A[h, w] = 1`` when ``h`` is
    the head of ``w``, so each word sums its dependents. Each of ``num_layers`` has one ``A``.

    Shapes:
        ``x (nodes, in_channels)``, ``edge_index (2, edges)`` -> the shape of ``x``

    Example:
        h = SyntaxConv(in_channels=300)(data.x, data.edge_index)
    """

    def __init__(
        self,
        in_channels: int,
        num_layers: int = 2,
        direction: Direction = "to_head",
        add_self_loops: bool = False,
    ) -> None:
        super().__init__()
        if direction not in get_args(Direction):
            raise ValueError(f"direction must be one of {get_args(Direction)}, not {direction!r}.")
        check_sizes(in_channels=in_channels, num_layers=num_layers)
        self.in_channels = in_channels
        self.direction = direction
        self.add_self_loops = add_self_loops
        # Stored models have their two layers under these names.
        names = ["first", "second", *(f"layer{number}" for number in range(3, num_layers + 1))]
        for name in names[:num_layers]:
            self.add_module(name, _sum_conv(in_channels))
        self.output = nn.Linear(in_channels, in_channels, bias=False)

    def reset_parameters(self) -> None:
        for layer in (*self._convs(), self.output):
            layer.reset_parameters()

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        _check_graph(x, edge_index, self.in_channels)
        *lower, last = self._convs()
        for conv in lower:
            x = self._aggregate(conv, x, edge_index).relu()
        out: Tensor = self.output(self._aggregate(last, x, edge_index).softmax(-1))
        return out

    def _convs(self) -> list[GCNConv]:
        return [layer for layer in self.children() if isinstance(layer, GCNConv)]

    def _aggregate(self, conv: GCNConv, x: Tensor, edge_index: Tensor) -> Tensor:
        """Every pass has the given edges and no others, so that an explainer's edge mask fits."""
        out: Tensor = conv(x, edge_index.flip(0) if self.direction == "to_head" else edge_index)
        if self.direction == "both":
            out = out + conv(x, edge_index.flip(0))
        return out + conv.lin(x) if self.add_self_loops else out


@lazy("output.weight")
class TypedSyntaxConv(nn.Module):
    """The syntax layer of syngraph's default model: a gated residual update of each word ``w``
    from its relation, its head and its ``n`` dependents, after Marcheggiani and Titov 2017::

        h_w = x_w + embedding(relation of w)
        m_w = W_self h_w + W_head h_head + W_dependents sum_d h_d / sqrt(n + 1)
        x_w + g * W_out gelu(m_w)

    The gate ``g`` is initialized near zero. With few rows, training then changes little but the
    head, and this layer does not overfit. ``edge_type`` 0 is an unknown relation and embeds as
    zero. Roots have their own embedding. A node with several heads sums over them.

    Args:
        num_relations: How many values ``edge_type`` takes. ``None`` leaves the tree out.

    Shapes:
        ``x (nodes, in_channels)``, ``edge_index (2, edges)``, ``edge_type (edges,)``
        -> the shape of ``x``

    Example:
        conv = TypedSyntaxConv(in_channels=300, num_relations=graphs.num_relations)
        h = conv(data.x, data.edge_index, data.edge_type)
    """

    def __init__(self, in_channels: int, num_relations: int | None) -> None:
        super().__init__()
        check_sizes(in_channels=in_channels)
        self.in_channels = in_channels
        self.num_relations = num_relations
        self.own = nn.Linear(in_channels, in_channels)  # W_self, under its stored name.
        self.output = nn.Linear(in_channels, in_channels)
        self.gate = nn.Parameter(torch.full((in_channels,), _INITIAL_GATE))
        if num_relations is not None:
            self.relations = nn.Embedding(num_relations + 1, in_channels, padding_idx=0)
            self.from_head = _sum_conv(in_channels)
            self.from_dependents = _sum_conv(in_channels)
            self.count = _EdgeCount()

    def reset_parameters(self) -> None:
        nn.init.constant_(self.gate, _INITIAL_GATE)
        for layer in self.children():
            if isinstance(layer, nn.Linear | nn.Embedding | GCNConv):
                layer.reset_parameters()

    def forward(self, x: Tensor, edge_index: Tensor, edge_type: Tensor) -> Tensor:
        return x + self.gate * self._update(x, edge_index, edge_type)

    def _update(self, x: Tensor, edge_index: Tensor, edge_type: Tensor) -> Tensor:
        _check_graph(x, edge_index, self.in_channels)
        if self.num_relations is None:
            message = self.own(x)
        else:
            _check_types(edge_type, edge_index, self.num_relations)
            types = one_hot(edge_type, self.num_relations).to(x.dtype)
            incoming = self.count(edge_index, types, x.size(0))
            is_root = (1 - incoming.sum(1, keepdim=True)).relu()
            h = x + torch.cat([incoming[:, 1:], is_root], dim=1) @ self.relations.weight[1:]

            upward = edge_index.flip(0)
            dependents = self.count(upward, types.sum(1, keepdim=True), x.size(0))
            from_dependents = self.from_dependents(h, upward) * (dependents + 1).rsqrt()
            message = self.own(h) + self.from_head(h, edge_index) + from_dependents
        out: Tensor = self.output(gelu(message))
        return out


class _EdgeCount(MessagePassing):  # type: ignore[misc]
    """Counts by message passing, so that an edge that an explainer masks counts as absent."""

    def forward(self, edge_index: Tensor, types: Tensor, nodes: int) -> Tensor:
        counts: Tensor = self.propagate(edge_index, types=types, size=(nodes, nodes))
        return counts

    def message(self, types: Tensor) -> Tensor:
        return types


def _sum_conv(channels: int) -> GCNConv:
    """``A X W``, and nothing more."""
    # Normalising by degree would silently zero each edge that leaves a node with no
    # incoming edge: every leaf's, or in the other direction the root's.
    return GCNConv(channels, channels, normalize=False, add_self_loops=False, bias=False)


def _check_graph(x: Tensor, edge_index: Tensor, channels: int) -> None:
    check_tensors(x=x, edge_index=edge_index)
    if x.dim() != 2 or x.size(1) != channels:
        raise ValueError(
            f"x must have shape (nodes, {channels}), since in_channels is {channels}, "
            f"but it has {tuple(x.shape)}."
        )
    if edge_index.dim() != 2 or len(edge_index) != 2:
        raise ValueError(f"edge_index must have shape (2, edges), not {tuple(edge_index.shape)}.")


def _check_types(edge_type: Tensor | None, edge_index: Tensor, relations: int) -> None:
    if edge_type is None or edge_type.shape != edge_index.shape[1:]:
        given = None if edge_type is None else tuple(edge_type.shape)
        raise ValueError(f"edge_type must have shape ({edge_index.size(1)},), not {given}.")
    check_ids("edge_type", edge_type, relations, "num_relations")
