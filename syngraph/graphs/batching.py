"""Batches of texts of similar length, so that little work goes into padding."""

from collections.abc import Sequence

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

# Enough noise on the lengths to give a text new neighbours every epoch.
_JITTER = 0.1


def sorted_batches(lengths: Sequence[int], *, texts: int, words: int) -> list[list[int]]:
    """Positions in ``lengths``, shortest first, in batches of at most ``texts``.

    A batch also holds at most ``words`` words with its padding, unless it is one text.
    """
    return _fill(np.argsort(lengths, kind="stable").tolist(), lengths, texts, words)


def shuffled_batches(
    lengths: Sequence[int], *, texts: int, words: int, seed: int, epoch: int
) -> list[list[int]]:
    """As :func:`sorted_batches`, in an order that depends only on ``seed`` and ``epoch``."""
    random = np.random.default_rng([seed, epoch])
    jittered = np.asarray(lengths) * (1 + _JITTER * random.random(len(lengths)))
    batches = _fill(np.argsort(jittered, kind="stable").tolist(), lengths, texts, words)
    return [batches[index] for index in random.permutation(len(batches))]


def graph_loader(graphs: Sequence[Data], batches: list[list[int]]) -> DataLoader:
    # Without a generator of its own, a loader draws from the one that dropout uses.
    return DataLoader(graphs, batch_sampler=batches, generator=torch.Generator())


def _fill(order: list[int], lengths: Sequence[int], texts: int, words: int) -> list[list[int]]:
    batches: list[list[int]] = []
    longest = 0
    for index in order:
        longest = max(longest, lengths[index])
        if not batches or len(batches[-1]) == texts or (len(batches[-1]) + 1) * longest > words:
            batches.append([])
            longest = lengths[index]
        batches[-1].append(index)
    return batches
