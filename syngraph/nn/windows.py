"""Sliding windows over each text, with zeros beyond both of its ends."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad


def ngram_conv(x: Tensor, mask: Tensor, layer: nn.Linear) -> Tensor:
    """``layer`` on each position joined with its neighbours, as many as its width allows.

    Each position is projected for every place in a window, and those are shifted and summed.
    The wide windows are never built.

    Shapes:
        ``x (texts, words, width)``, ``mask (texts, words)`` -> ``(texts, words, outputs)``
    """
    _, words, width = x.shape
    by_place = layer.weight.unflatten(1, (-1, width)).transpose(0, 1)
    size = len(by_place)
    parts = linear(x, by_place.flatten(0, 1)) * mask[..., None]
    places = pad(parts, (0, 0, (size - 1) // 2, size // 2)).chunk(size, dim=-1)
    return sum((part[:, at : at + words] for at, part in enumerate(places)), start=layer.bias)


def windows(x: Tensor, size: int) -> Tensor:
    """Each position's items, with its neighbours'. They overlap in memory, so nothing is copied.

    The texts are laid end to end, and each has ``size // 2`` meaningless windows after its own.

    Shapes:
        ``(texts, words, items, width)`` -> ``(texts * (words + size // 2), size * items, width)``
    """
    before, after = (size - 1) // 2, size // 2
    line = pad(pad(x, (0, 0, 0, 0, 0, after)).flatten(0, 1), (0, 0, 0, 0, before, after))
    if torch.onnx.is_in_onnx_export():  # ONNX has no overlapping views.
        return torch.cat([line[at : line.size(0) - size + 1 + at] for at in range(size)], dim=1)
    overlapping: Tensor = _Overlapping.apply(line, size)  # type: ignore[no-untyped-call]
    return overlapping


class _Overlapping(torch.autograd.Function):
    """Autograd's own backward pass for such a view is general, and several times slower."""

    @staticmethod
    def forward(ctx: Any, line: Tensor, size: int) -> Tensor:
        ctx.shape, ctx.size = line.shape, size
        positions, items, width = line.shape
        shape = positions - size + 1, size * items, width
        return line.contiguous().as_strided(shape, (items * width, width, 1))

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None]:
        positions, items, width = ctx.shape
        line = outer.new_zeros(positions, width, items).mT  # The layout that routing gives.
        for at, part in enumerate(outer.chunk(ctx.size, dim=1)):
            line[at : at + len(part)] += part
        return line, None
