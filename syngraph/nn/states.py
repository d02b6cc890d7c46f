"""What a model's features, context and head hand to one another."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import torch
from torch import Tensor


class Tokens(NamedTuple):
    """The pieces or words that the features read: each text's ``counts`` ids follow the last's."""

    ids: Tensor
    counts: Tensor


@dataclass(frozen=True)
class States:
    """A vector for each position of each text in a batch.

    Attributes:
        x: ``(texts, positions, width)``. At padding it is finite, but means nothing.
        mask: ``(texts, positions)``, false at padding.
        summary: ``(texts, width)``, where the features have a state for the whole text.
            A context drops it, since it would go round the context.
        host_mask: ``mask`` on the CPU. Shapes come from it, so that a step never waits for a GPU.
        tokens: What the features read. Only a head is given them.
    """

    x: Tensor
    mask: Tensor
    summary: Tensor | None = None
    host_mask: Tensor | None = field(default=None, kw_only=True)
    tokens: Tokens | None = field(default=None, kw_only=True)

    @classmethod
    def from_rows(cls, rows: Tensor, counts: Tensor) -> Self:
        """Pad PyG's layout, in which each text's ``counts`` rows follow the last text's."""
        counts = counts.cpu()
        # At least one position, so that a batch of texts without words still has a shape.
        mask = torch.arange(max(1, int(counts.max()))) < counts[:, None]
        x = rows.new_zeros(mask.numel(), *rows.shape[1:])
        x.index_copy_(0, _slots(mask, rows.device), rows)
        on_device = _sent(mask, rows.device)
        return cls(x.unflatten(0, mask.shape), on_device, host_mask=mask)

    def holding(self, x: Tensor, summary: Tensor | None = None) -> Self:
        """Other vectors for the same positions."""
        return type(self)(x, self.mask, summary, host_mask=self.host_mask)

    def counts(self) -> Tensor:
        """``(texts,)``, on the CPU."""
        return self._on_host().sum(1)

    def slots(self) -> Tensor:
        """Where each row of PyG's layout lies in ``x.flatten(0, 1)``."""
        return _slots(self._on_host(), self.x.device)

    def padded_edges(self, edge_index: Tensor) -> Tensor:
        """A batch's edges, renumbered for ``x.flatten(0, 1)``. Padding is nodes without edges."""
        return self.slots()[edge_index]

    def whole_text(self) -> Tensor:
        """``(texts, width)``: the summary, or else the mean over positions."""
        if self.summary is not None:
            return self.summary
        mask = self.mask[..., None]
        return (self.x * mask).sum(1) / mask.sum(1).clamp(min=1)

    def _on_host(self) -> Tensor:
        return self.mask.cpu() if self.host_mask is None else self.host_mask


def _slots(mask: Tensor, device: torch.device) -> Tensor:
    return _sent(mask.flatten().nonzero().squeeze(1), device)


def _sent(tensor: Tensor, device: torch.device) -> Tensor:
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
