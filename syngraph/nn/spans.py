"""Vectors for the spans of a text, and for pairs of spans."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from syngraph.nn.checks import check_sizes
from syngraph.nn.dense_trees import head_positions, tree_distances
from syngraph.nn.lazy import lazy
from syngraph.nn.padding import to_padded

_EMBEDDING_SCALE = 0.1
_MOST_EXITS, _MOST_STEPS, _MOST_LEVELS = 3, 8, 4
_GAPS = (0, 1, 2, 3, 4, 6, 9, 14, 22)  # Where each bucket of the words between two spans starts.
_LARGEST_EXPONENT = 20.0


@lazy("words.weight")
class SpanEncoder(nn.Module):
    """A vector for each span of up to ``max_width`` nodes. For the span from ``i`` to ``j``::

        silu(W_first x_i + W_last x_j + W_mean mean(x_i..x_j) + W_head head + width + exits)

    An exit is a node whose head lies outside the span. A phrase has one. ``head`` is the last
    exit, and ``exits`` an embedding of their number. Without ``edge_index``, both terms
    are left out.

    Shapes:
        ``x (nodes, in_channels)``, ``edge_index (2, edges)``, ``batch (nodes,)``
        -> ``(graphs, nodes, max_width, out_channels)`` and its mask. ``[g, i, w]`` is the span
        from node ``i`` to node ``i + w``.

    Example:
        spans, is_span = SpanEncoder(300, 128, max_width=8)(data.x, data.edge_index, data.batch)
    """

    def __init__(self, in_channels: int, out_channels: int, max_width: int = 8) -> None:
        super().__init__()
        check_sizes(in_channels=in_channels, out_channels=out_channels, max_width=max_width)
        self.in_channels, self.out_channels, self.max_width = in_channels, out_channels, max_width
        self.words = nn.Linear(in_channels, 4 * out_channels, bias=False)
        self.widths = nn.Embedding(max_width, out_channels)
        self.exits = nn.Embedding(_MOST_EXITS, out_channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset(self)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor | None = None,
        batch: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        return self._encode(*_dense(x, edge_index, batch, mask, self.in_channels))

    def _encode(self, x: Tensor, mask: Tensor, heads: Tensor | None) -> tuple[Tensor, Tensor]:
        offsets = torch.arange(self.max_width, device=x.device)
        starts = torch.arange(x.size(1), device=x.device)[:, None]
        rows = x.size(1) * torch.arange(x.size(0), device=x.device)[:, None, None]
        ends = rows + (starts + offsets).clamp(max=x.size(1) - 1)  # Rows of x.flatten(0, 1).
        first, last, mean, head = self.words(x).chunk(4, dim=-1)
        sums = mean.cumsum(1)
        means = (_rows(sums, ends) - (sums - mean)[:, :, None]) / (1 + offsets[:, None])
        spans = first[:, :, None] + _rows(last, ends) + means + self.widths.weight
        if heads is not None:
            to_head = (heads.flatten()[ends] - starts)[:, :, None]
            width = offsets[:, None]
            is_exit = ((offsets <= width) & ((to_head < 0) | (to_head > width))).long()
            top = ends.gather(2, (is_exit * offsets).amax(-1))
            # One table for both terms, since the spans far outnumber the nodes.
            table = head[:, :, None] + self.exits.weight
            count = is_exit.sum(-1).clamp(1, _MOST_EXITS)
            spans = spans + _rows(table, _MOST_EXITS * top + count - 1)
        return silu(spans), starts + offsets < mask.sum(1)[:, None, None]


@lazy("words.weight")
class PairEncoder(nn.Module):
    """A vector for each ordered pair of some spans of a graph. For the spans ``a`` and ``b``::

        silu(W_head a + W_tail b + W (a * b, between, path) + gap + steps + levels)

    ``between`` is a smooth maximum over the nodes between the spans, and ``path`` one over the
    tree's path from one to the other. The embeddings are of their signed distance in the text,
    their distance in the tree, and their difference in depth. Without ``edge_index``, the terms
    of the tree are left out.

    Shapes:
        ``spans (graphs, spans, in_channels)``, ``bounds (graphs, spans, 2)`` with each one's first
        and last node in its graph, ``x (nodes, in_channels)``, ``edge_index (2, edges)``,
        ``batch (nodes,)`` -> ``(graphs, spans, spans, out_channels)``

    Example:
        spans = SpanEncoder(300, 300)(data.x, data.edge_index, data.batch)[0][:, :3, 0]
        bounds = torch.arange(3)[:, None].expand(len(spans), 3, 2)  # The first three words.
        pairs = PairEncoder(300, 128)(spans, bounds, data.x, data.edge_index, data.batch)
    """

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        check_sizes(in_channels=in_channels, out_channels=out_channels)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.spans = nn.Linear(in_channels, 4 * out_channels)
        self.words = nn.Linear(in_channels, 2 * out_channels)
        self.product = nn.Linear(out_channels, out_channels, bias=False)
        self.between = nn.Linear(out_channels, out_channels, bias=False)
        self.path = nn.Linear(out_channels, out_channels, bias=False)
        self.gaps = nn.Embedding(2 * len(_GAPS) + 1, out_channels)
        self.steps = nn.Embedding(_MOST_STEPS + 1, out_channels)
        self.levels = nn.Embedding(2 * _MOST_LEVELS + 1, out_channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset(self)

    def forward(
        self,
        spans: Tensor,
        bounds: Tensor,
        x: Tensor,
        edge_index: Tensor | None = None,
        batch: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        x, mask, heads = _dense(x, edge_index, batch, mask, self.in_channels)
        if spans.dim() != 3 or (len(spans), spans.size(2)) != (len(x), self.in_channels):
            wanted = f"({len(x)}, spans, {self.in_channels})"
            raise ValueError(f"spans must have shape {wanted}, not {tuple(spans.shape)}.")
        if bounds.shape != (wanted_bounds := (*spans.shape[:2], 2)):
            raise ValueError(f"bounds must have shape {wanted_bounds}, not {tuple(bounds.shape)}.")
        return self._encode(spans, bounds, x, mask, heads)

    def _encode(
        self, spans: Tensor, bounds: Tensor, x: Tensor, mask: Tensor, heads: Tensor | None
    ) -> Tensor:
        head, tail, left, right = self.spans(spans).chunk(4, dim=-1)
        in_line, in_tree = self.words(x).chunk(2, dim=-1)
        first, last = bounds[..., :1], bounds[..., 1:]
        positions = torch.arange(x.size(1), device=x.device)
        between = _both_ways((positions > last)[:, :, None] & (positions < first)[:, None])
        after = ((first.mT - last - 1)[..., None] >= bounds.new_tensor(_GAPS)).sum(-1)
        pairs = (
            head[:, :, None]
            + tail[:, None]
            + self.product(left[:, :, None] * right[:, None])
            + self.between(_smooth_max(in_line, between))
            + self.gaps(len(_GAPS) + after - after.mT)
        )
        if heads is not None:
            distances, depths = tree_distances(heads)
            outside = (positions < first) | (positions > last)
            top = (depths[:, None] + outside * x.size(1)).argmin(-1)  # Each span's highest node.
            to_nodes = distances.gather(1, top[..., None].expand(-1, -1, x.size(1)))
            steps = to_nodes.gather(2, top[:, None].expand(-1, top.size(1), -1))
            on_path = to_nodes[:, :, None] + to_nodes[:, None] == steps[..., None]
            depth = depths.gather(1, top)
            levels = (depth[:, :, None] - depth[:, None]).clamp(-_MOST_LEVELS, _MOST_LEVELS)
            pairs = (
                pairs
                + self.path(_smooth_max(in_tree, on_path & mask[:, None, None]))
                + self.steps(steps.clamp(0, _MOST_STEPS))
                + self.levels(levels + _MOST_LEVELS)
            )
        return silu(pairs)


def _rows(x: Tensor, index: Tensor) -> Tensor:
    """The vectors of ``x`` at ``index``, which counts through all its other dimensions."""
    return x.flatten(0, -2).index_select(0, index.flatten()).view(*index.shape, x.size(-1))


def _both_ways(chosen: Tensor) -> Tensor:
    return chosen | chosen.transpose(1, 2)


def _smooth_max(x: Tensor, chosen: Tensor) -> Tensor:
    """``log(1 + sum exp x)`` over each pair's chosen nodes. Unlike a maximum, it is one product."""
    sums = chosen.flatten(1, 2).to(x.dtype) @ x.clamp(max=_LARGEST_EXPONENT).exp()
    return (1 + sums).log().view(-1, chosen.size(1), chosen.size(2), x.size(-1))


def _dense(
    x: Tensor, edge_index: Tensor | None, batch: Tensor | None, mask: Tensor | None, channels: int
) -> tuple[Tensor, Tensor, Tensor | None]:
    x, mask = to_padded(x, batch, mask, channels)
    if edge_index is None:
        return x, mask, None
    return x, mask, head_positions(edge_index, mask.flatten().nonzero()[:, 0], mask)


def _reset(layer: nn.Module) -> None:
    for part in layer.children():
        if isinstance(part, nn.Embedding):
            nn.init.normal_(part.weight, std=_EMBEDDING_SCALE)
        elif isinstance(part, nn.Linear):
            part.reset_parameters()
