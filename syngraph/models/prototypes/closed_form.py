"""Solving for prototypes from labelled rows, the labels' names, and unlabelled rows.

The metric is a linear discriminant's: the inverse of the covariance within labels, shrunk
towards the identity. Unlabelled rows join by expectation-maximisation (Nigam et al. 2000).
A logistic regression sharpens the borders between labels that are alike.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from syngraph.models.prototypes.support import SupportSet

_LEAST_SHRINKAGE = 0.7
_KMEANS_ROUNDS = 10
_LEAST_AGREEMENT = 0.1  # Names that mean nothing have a cosine near 0 with their labels' rows.

_EM_ROUNDS, _EM_TEMPERATURE = 4, 3.0
_UNLABELLED_WEIGHT, _LEAST_ROWS_A_LABEL = 4.0, 4

_LOGISTIC_C, _LOGISTIC_STEPS, _LOGISTIC_GAIN = 30.0, 40, 0.06
_ROWS_FOR_HALF_THE_DETAIL = 200  # From a few rows, all but the means is mostly noise.


class Solution(NamedTuple):
    precision: Tensor
    means: Tensor
    prototypes: Tensor
    weights: Tensor
    detail: float  # The weight of the prototypes and the linear term.


def solve(support: SupportSet, per_label: int) -> Solution:
    """From vectors that are centred and of length 1."""
    count, named = len(support.names), _named(support)
    x, y = torch.cat([support.rows, support.names[named]]), torch.cat([support.labels, named])
    shares, rows = torch.eye(count)[y], float(len(x))
    precision, means = _discriminant(x, shares)
    if len(others := support.unlabelled):
        worth = min(_UNLABELLED_WEIGHT * max(len(x), _LEAST_ROWS_A_LABEL * count), len(others))
        rows += worth
        for _ in range(_EM_ROUNDS):
            scores = _logits(others, precision, means)
            guessed = worth / len(others) * (scores / _EM_TEMPERATURE).softmax(1)
            precision, means = _discriminant(torch.cat([x, others]), torch.cat([shares, guessed]))
    prototypes = [_centres(x[y == label], per_label) for label in range(count)]
    weights = _LOGISTIC_GAIN * logistic_weights(x, y, count)
    detail = rows / (rows + _ROWS_FOR_HALF_THE_DETAIL)
    return Solution(precision, means, torch.stack(prototypes), weights, detail)


def logistic_weights(x: Tensor, y: Tensor, count: int) -> Tensor:
    """``(count, width)``. The labels weigh alike, since their prior is added apart."""
    weights, balance = torch.zeros(count, x.size(1), requires_grad=True), 1 / y.bincount()
    optimizer = torch.optim.LBFGS(
        [weights], max_iter=_LOGISTIC_STEPS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        penalty = weights.square().sum() / (2 * _LOGISTIC_C * len(y))
        (total := cross_entropy(x @ weights.T, y, balance) + penalty).backward()
        return total

    optimizer.step(loss)
    return weights.detach()


def discriminant_logits(x: Tensor, shares: Tensor, others: Tensor) -> Tensor:
    """Those of ``others``, by the linear discriminant alone. A label without rows gets -inf."""
    has_rows = shares.any(0)
    logits = torch.full((len(others), len(has_rows)), -torch.inf)
    logits[:, has_rows] = _logits(others, *_discriminant(x, shares[:, has_rows]))
    return logits


def _logits(x: Tensor, precision: Tensor, means: Tensor) -> Tensor:
    dual = means @ precision
    return x @ dual.T - (means * dual).sum(1) / 2


def _named(support: SupportSet) -> Tensor:
    """The labels whose names count as a row: those without any, or all if names and rows agree."""
    sums = torch.zeros_like(support.names).index_add_(0, support.labels, support.rows)
    has_rows = support.counts > 0
    agreement = (normalize(sums) * support.names).sum(1)[has_rows].mean()
    return (~has_rows | (agreement >= _LEAST_AGREEMENT)).nonzero().squeeze(1)


def _discriminant(x: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """The precision and the means, where row ``i`` counts ``shares[i, j]`` towards label ``j``."""
    width, sizes = x.size(1), shares.sum(0)[:, None]
    means = shares.T @ x / sizes
    scatter = (x * shares.sum(1, keepdim=True)).T @ x - (means * sizes).T @ means
    shrinkage = max(_LEAST_SHRINKAGE, 1 / (1 + (float(sizes.sum()) / width) ** 2))
    covariance = (1 - shrinkage) * scatter / sizes.sum() + shrinkage * torch.eye(width) / width
    return covariance.inverse(), means


def _centres(x: Tensor, count: int) -> Tensor:
    """Spherical k-means. Too few rows are repeated, which changes no maximum."""
    centres = x[torch.linspace(0, len(x) - 1, count).round().long()]
    for _ in range(_KMEANS_ROUNDS if len(x) > count else 0):
        members = torch.eye(count)[(x @ centres.T).argmax(1)]
        centres = normalize(members.T @ x).where(members.any(0)[:, None], centres)
    return centres
