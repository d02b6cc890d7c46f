"""A classifier that needs no training: labels by their likeness to a text's summary."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

# Stored models rely on all of these.
_IN_ALL, _FEWEST, _MOST = 2_048, 4, 32
_QUANTILES, _BANDWIDTH = 100, 0.01
_RUNNER_UP_SHARE, _LINEAR_SHARE = 0.3, 0.5


class Prototypes(nn.Module):
    """Each label has a mean, and a few prototypes for the different ways to say it.

    With ``x`` centred, and cosines taken in the metric of the ``precision`` matrix::

        similarity_i = cos(x, mean_i) + detail * (max_k cos(x, prototype_ik) + w_i . x)
        logit_i = scale * similarity_i + log_prior_i

    All is solved for before training, and no gradient reaches it.
    """

    centre: Tensor
    precision: Tensor
    means: Tensor
    prototypes: Tensor
    lengths: Tensor
    weights: Tensor
    detail: Tensor
    scale: Tensor
    log_prior: Tensor
    quantiles: Tensor

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.labels = labels
        self.per_label = min(_MOST, max(_FEWEST, _IN_ALL // labels))
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("precision", torch.eye(width))
        self.register_buffer("means", torch.zeros(labels, width))
        self.register_buffer("prototypes", torch.zeros(labels * self.per_label, width))
        self.register_buffer("lengths", torch.ones(labels * self.per_label))
        self.register_buffer("weights", torch.zeros(labels, width))
        self.register_buffer("detail", torch.ones(()))
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("log_prior", torch.zeros(labels))
        self.register_buffer("quantiles", torch.zeros(_QUANTILES))

    def place(
        self, precision: Tensor, means: Tensor, prototypes: Tensor, weights: Tensor, detail: float
    ) -> None:
        """``means``, ``weights (labels, width)``, ``prototypes (labels, per_label, width)``"""
        self.weights, self.detail = weights, torch.tensor(detail)
        self.precision = precision.contiguous()  # As it is loaded, so that it rounds the same.
        self.means = means / _lengths(means, means @ precision)[:, None]
        self.prototypes = normalize(prototypes.flatten(0, 1))
        self.lengths = _lengths(self.prototypes, self.prototypes @ precision)

    def rescale(self, factor: float) -> None:
        """All logits."""
        self.scale, self.log_prior = factor * self.scale, factor * self.log_prior

    def rank_against(self, likeness: Tensor) -> None:
        """That of texts which are known, and were not solved for."""
        self.quantiles = likeness.quantile((torch.arange(_QUANTILES) + 0.5) / _QUANTILES)

    def forward(self, summaries: Tensor) -> Tensor:
        with torch.autocast(summaries.device.type, enabled=False):  # Close cosines need the digits.
            return self.scale * self.similarities(self.directions(summaries)) + self.log_prior

    def familiarity(self, summaries: Tensor) -> Tensor:
        """``(texts,)``: the share of known texts that are less like their nearest label."""
        with torch.autocast(summaries.device.type, enabled=False):
            likeness = self.likeness(self.directions(summaries))
        return ((likeness[:, None] - self.quantiles) / _BANDWIDTH).sigmoid().mean(1)

    def directions(self, summaries: Tensor) -> Tensor:
        return normalize(summaries.float() - self.centre)

    def similarities(self, x: Tensor) -> Tensor:
        dual = x @ self.precision
        dual = dual / _lengths(x, dual)[:, None]
        nearest = self._nearest(dual @ self.prototypes.T / self.lengths)
        return dual @ self.means.T + self.detail * (nearest + x @ self.weights.T)

    def likeness(self, x: Tensor) -> Tensor:
        """By the plain cosine: whitening discounts the very directions in which strangers differ.

        A stranger is also about as like one label as the next, and far inside no label's border.
        """
        best = self._nearest(x @ self.prototypes.T).topk(2).values
        linear = (x @ self.weights.T).amax(1)
        return best[:, 0] - _RUNNER_UP_SHARE * best[:, 1] + _LINEAR_SHARE * linear

    def _nearest(self, cosines: Tensor) -> Tensor:
        return cosines.reshape(-1, self.labels, self.per_label).amax(2)


def _lengths(x: Tensor, dual: Tensor) -> Tensor:
    return (x * dual).sum(1).clamp(min=1e-12).sqrt()
