"""Batches of texts of similar length, so that little work goes into padding."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import TypeVar

import numpy as np

BATCH_WORDS = 5_000

# Enough noise on the lengths to give a text new neighbours every epoch.
_JITTER = 0.1

Positions = list[int]
Text = TypeVar("Text", bound=Sized)


def chunks(texts: Iterable[Text], length: int) -> Iterator[list[Text]]:
    """In order, each ending with the text that brings it to ``length`` in all."""
    chunk: list[Text] = []
    size = 0
    for text in texts:
        chunk.append(text)
        size += len(text)
        if size >= length:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def sorted_batches(lengths: Sequence[int], *, texts: int, words: int) -> list[Positions]:
    """Positions in ``lengths``, shortest first, in batches of at most ``texts``.

    A batch also holds at most ``words`` words with its padding, unless it is one text.
    """
    return _fill(np.argsort(lengths, kind="stable").tolist(), lengths, texts, words)


def shuffled_steps(lengths: Sequence[int], *, texts: int, seed: int, epoch: int) -> list[Positions]:
    """The ``texts`` of each update, in an order that depends only on ``seed`` and ``epoch``."""
    random = np.random.default_rng([seed, epoch])
    jittered = np.asarray(lengths) * (1 + _JITTER * random.random(len(lengths)))
    order = np.argsort(jittered, kind="stable").tolist()
    starts = random.permutation(np.arange(0, len(order), texts))
    return [order[start : start + texts] for start in starts]


def passes(lengths: Sequence[int], *, words: int) -> list[Positions]:
    """The texts of an update, in order, in as many batches as ``words`` requires."""
    return _fill(list(range(len(lengths))), lengths, len(lengths), words)


def _fill(order: Positions, lengths: Sequence[int], texts: int, words: int) -> list[Positions]:
    batches: list[Positions] = []
    longest = 0
    for index in order:
        longest = max(longest, lengths[index])
        if not batches or len(batches[-1]) == texts or (len(batches[-1]) + 1) * longest > words:
            batches.append([])
            longest = lengths[index]
        batches[-1].append(index)
    return batches
