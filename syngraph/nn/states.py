"""What a model's features, context and head hand to one another."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class States:
    """A vector for each position of each text in a batch.

    Attributes:
        x: ``(texts, positions, width)``. At padding it is finite, but means nothing.
        mask: ``(texts, positions)``, false at padding.
        summary: ``(texts, width)``, where the features have a state for the whole text.
            A context drops it, since it would go round the context.
    """

    x: Tensor
    mask: Tensor
    summary: Tensor | None = None

    @classmethod
    def from_rows(cls, rows: Tensor, counts: Tensor) -> Self:
        """Pad PyG's layout, in which each text's ``counts`` rows follow the last text's."""
        # At least one position, so that a batch of texts without words still has a shape.
        longest = max(1, int(counts.max()))
        mask = torch.arange(longest, device=rows.device) < counts[:, None]
        x = rows.new_zeros(*mask.shape, *rows.shape[1:])
        x[mask] = rows
        return cls(x, mask)

    def padded_edges(self, edge_index: Tensor) -> Tensor:
        """A batch's edges, renumbered for ``x.flatten(0, 1)``. Padding is nodes without edges."""
        return self.mask.flatten().nonzero().squeeze(1)[edge_index]

    def whole_text(self) -> Tensor:
        """``(texts, width)``: the summary, or else the mean over positions."""
        if self.summary is not None:
            return self.summary
        mask = self.mask[..., None]
        return (self.x * mask).sum(1) / mask.sum(1).clamp(min=1)
