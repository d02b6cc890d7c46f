"""Multi-head self-attention with a residual."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention


class SelfAttention(nn.Module):
    """The attention module of Jia and Wang: ``X + MultiHead(X)``.

    Scores are divided by the root of the full width, not of a head's, and there is
    neither normalisation nor a feed-forward block.

    Shapes:
        ``x (texts, words, width)``, ``mask (texts, words)`` -> ``(texts, words, width)``
    """

    def __init__(self, *, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.scale = width**-0.5
        # Rounded up, so that vectors of any width can be used.
        inner = heads * -(-width // heads)
        self.query_key_value = nn.Linear(width, 3 * inner, bias=False)
        self.output = nn.Linear(inner, width, bias=False)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        query, key, value = self._projected(x)
        # On a CPU, this step's backward pass is several times slower in bf16.
        with torch.autocast(x.device.type, enabled=False):
            attended = scaled_dot_product_attention(
                query, key, value, attn_mask=mask[:, None, None, :], scale=self.scale
            )
        update: Tensor = self.output(attended.transpose(1, 2).flatten(2))
        return x + update

    def weights(self, x: Tensor, mask: Tensor) -> Tensor:
        """``(texts, heads, words, words)``: how the word of each row shares out its attention."""
        query, key, _ = self._projected(x)
        logits: Tensor = query @ key.mT * self.scale
        return logits.masked_fill(~mask[:, None, None, :], -torch.inf).softmax(-1)

    def _projected(self, x: Tensor) -> Tensor:
        """-> (query, key and value, texts, heads, words, head width)"""
        projected: Tensor = self.query_key_value(x).unflatten(-1, (3, self.heads, -1))
        return projected.to(x.dtype).permute(2, 0, 3, 1, 4)
