"""What prototypes learn from, and pseudo-labelled rows for labels that have too few real ones.

A label's name is less like a text than any other text is. So without pseudo-labelled rows, the
labels that have rows would take most texts from those that have only a name.
"""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

_NAME_SHIFT = 0.2  # Names differ about five times as much as their labels' mean texts do.
_TEMPERATURE = 0.05


@dataclass(frozen=True)
class SupportSet:
    """Vectors: ``rows (n, width)`` with their ``labels (n,)``, and one of ``names`` a label."""

    rows: Tensor
    labels: Tensor
    names: Tensor
    unlabelled: Tensor

    @property
    def counts(self) -> Tensor:
        """``(labels,)``"""
        return self.labels.bincount(minlength=len(self.names))

    @property
    def typical_count(self) -> int:
        """The number of rows of the median row's label."""
        return int(self.counts[self.labels].median()) if len(self.labels) else 0

    def keeping(self, rows: Tensor | slice) -> Self:
        return replace(self, rows=self.rows[rows], labels=self.labels[rows])

    def without_unlabelled(self) -> Self:
        return replace(self, unlabelled=self.unlabelled[:0])

    def balanced(self) -> Self:
        """With as many rows of each label as the rarest has."""
        least = int(self.counts.min())
        own = ((self.labels == label).nonzero()[:least, 0] for label in range(len(self.names)))
        return self.keeping(torch.cat(list(own)))

    def centred(self, centre: Tensor) -> Self:
        """With vectors of length 1. Names are unlike any text, and have their own centre."""
        rows, unlabelled = (normalize(x - centre) for x in (self.rows, self.unlabelled))
        names = normalize(self.names - self.names.mean(0))
        return replace(self, rows=rows, names=names, unlabelled=unlabelled)

    def with_pseudo_labels(self, scarce: Tensor, similarities: Tensor) -> Self:
        """Each ``scarce`` label takes rows from the more confident half of the unlabelled texts
        that ``similarities (unlabelled, labels)`` give it, up to the typical count.
        """
        confidence, guesses = (similarities / _TEMPERATURE).softmax(1).max(1)
        order, added = confidence.argsort(descending=True, stable=True), {}
        for label, wanted in self._deficits(scarce).items():
            own = order[guesses[order] == label]
            added[label] = self.unlabelled[_spread(own[: (len(own) + 1) // 2], wanted)]
        return self._with_rows(added)

    def with_shifted_rows(self, scarce: Tensor) -> Self:
        """Each ``scarce`` label gets other labels' rows, moved from their name towards its own."""
        order, added = self.labels.argsort(stable=True), {}
        for label, wanted in self._deficits(scarce).items():
            at = _spread(order, wanted)
            shift = self.names[label] - self.names[self.labels[at]]
            added[label] = self.rows[at] + _NAME_SHIFT * shift
        return self._with_rows(added)

    def _deficits(self, scarce: Tensor) -> dict[int, int]:
        deficits = ((self.typical_count - self.counts) * scarce).tolist()
        return {label: deficit for label, deficit in enumerate(deficits) if deficit > 0}

    def _with_rows(self, added: dict[int, Tensor]) -> Self:
        labels = [torch.full((len(rows),), label) for label, rows in added.items()]
        rows = torch.cat([self.rows, *added.values()])
        return replace(self, rows=rows, labels=torch.cat([self.labels, *labels]))


def _spread(items: Tensor, count: int) -> Tensor:
    """Up to ``count`` of them, evenly spaced."""
    return items[torch.linspace(0, len(items) - 1, min(count, len(items))).long()]
