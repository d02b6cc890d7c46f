"""A running mean of the weights, which is steadier than those of any one update."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class AveragedWeights:
    """Polynomial-decay averaging (Shamir and Zhang 2013). Update ``t``, from 0, moves the mean::

        mean += (weights - mean) / (1 + span * t)

    So it looks back over about ``span`` of the updates so far, in a short run as in a long one.
    With a ``span`` of 0 the mean is the weights themselves, and no copy is kept.
    """

    def __init__(self, network: nn.Module, span: float) -> None:
        self._span = span
        self._weights = {k: p for k, p in network.named_parameters() if span and p.requires_grad}
        self.means = {name: weight.detach().clone() for name, weight in self._weights.items()}

    @torch.no_grad()
    def update(self, step: int) -> None:
        for name, mean in self.means.items():
            mean.lerp_(self._weights[name], 1 / (1 + self._span * step))

    def restore(self, means: Mapping[str, Tensor]) -> None:
        for name, mean in self.means.items():
            mean.copy_(means[name])

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """The network has the mean for its weights, and then its own again."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for name, weight in self._weights.items():
            weight.data, self.means[name] = self.means[name], weight.data
