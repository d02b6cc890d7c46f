"""Multi-head self-attention with a residual."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from syngraph.nn.checks import check_sizes
from syngraph.nn.lazy import lazy
from syngraph.nn.padding import to_padded


@lazy("query_key_value.weight")
class SelfAttention(nn.Module):
    """The attention module of Syntax-AT-CapsNet (Jia and Wang 2022), within each graph::

        X + MultiHead(X)

    Scores are divided by the root of ``in_channels``, not of a head's share, and there is
    neither normalisation nor a feed-forward block.

    Shapes:
        ``x (nodes, in_channels)``, ``batch (nodes,)`` -> the shape of ``x``

    Example:
        h = SelfAttention(in_channels=300)(data.x, data.batch)
    """

    def __init__(self, in_channels: int, heads: int = 2) -> None:
        super().__init__()
        check_sizes(in_channels=in_channels, heads=heads)
        self.in_channels = in_channels
        self.heads = heads
        inner = heads * -(-in_channels // heads)  # Rounded up, so that any width will do.
        self.query_key_value = nn.Linear(in_channels, 3 * inner, bias=False)
        self.output = nn.Linear(inner, in_channels, bias=False)

    def reset_parameters(self) -> None:
        self.query_key_value.reset_parameters()
        self.output.reset_parameters()

    def forward(self, x: Tensor, batch: Tensor | None = None, mask: Tensor | None = None) -> Tensor:
        padded, mask = to_padded(x, batch, mask, self.in_channels)
        query, key, value = self._project(padded)
        # On a CPU, this step's backward pass is several times slower in bf16.
        with torch.autocast(x.device.type, enabled=False):
            attended = scaled_dot_product_attention(
                query, key, value, attn_mask=mask[:, None, None, :], scale=self.in_channels**-0.5
            )
        update: Tensor = self.output(attended.transpose(1, 2).flatten(2))
        return x + (update if x.dim() == 3 else update[mask])

    def attention_weights(
        self, x: Tensor, batch: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """``(graphs, heads, nodes, nodes)``, padded. Each row sums to 1."""
        x, mask = to_padded(x, batch, mask, self.in_channels)
        query, key, _ = self._project(x)
        logits: Tensor = query @ key.mT * self.in_channels**-0.5
        return logits.masked_fill(~mask[:, None, None, :], -torch.inf).softmax(-1)

    def _project(self, x: Tensor) -> Tensor:
        """-> (query, key and value, graphs, heads, nodes, channels of a head)"""
        projected: Tensor = self.query_key_value(x).unflatten(-1, (3, self.heads, -1))
        return projected.to(x.dtype).permute(2, 0, 3, 1, 4)
