"""Sliding windows, which make a convolution one matrix product."""

import torch
from torch import Tensor
from torch.nn.functional import pad


def windows(x: Tensor, size: int) -> Tensor:
    """Join each position with its neighbours, with zeros beyond both ends.

    Shapes:
        ``(texts, words, *, width)`` -> ``(texts, words, *, size * width)``
    """
    words = x.size(1)
    padded = pad(x, (0, 0) * (x.dim() - 2) + ((size - 1) // 2, size // 2))
    return torch.cat([padded[:, shift : shift + words] for shift in range(size)], dim=-1)
