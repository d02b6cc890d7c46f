"""Grouping graphs into batches, and joining their arrays."""

from collections.abc import Iterable, Sequence

import numpy as np

from syngraph.data.featurizer import Graph

_MAX_ROWS_OF_TEXT, _MAX_SHARED_TOKENS = 32, 16_384  # In one batch, whose memory these bound.
_JITTER = 0.1  # Enough noise on the lengths to give a text new neighbours every epoch.


def collate(graphs: Sequence[Graph]) -> Graph:
    """One batch. As in PyG, its words are numbered through in any array named ``*index``."""
    starts = np.cumsum([0, *(graph["word_count"].item() for graph in graphs[:-1])])
    batch = {}
    for name in graphs[0]:
        arrays = [graph[name] for graph in graphs]
        if name.endswith("index"):
            batch[name] = np.concatenate(list(map(np.add, arrays, starts)), axis=-1)
        else:
            batch[name] = np.concatenate(arrays)
    return batch


def graph_lengths(graphs: Iterable[Graph]) -> list[int]:
    """What each text costs: its words, or its tokens if there are more of those."""
    return [max(len(graph["token_span"]), len(graph["token_id"])) for graph in graphs]


def sorted_batches(lengths: Sequence[int], *, texts: int, words: int) -> list[list[int]]:
    """Positions in ``lengths``, shortest first, so that little work goes into padding."""
    return _fill(np.argsort(lengths, kind="stable").tolist(), lengths, texts, words)


def same_tokens(graphs: Sequence[Graph]) -> list[list[int]]:
    """The positions of the rows that have the same tokens, and so can share an encoding."""
    groups: dict[bytes, list[int]] = {}
    for at, graph in enumerate(graphs):
        groups.setdefault(graph["token_id"].tobytes(), []).append(at)
    split = []
    for rows in groups.values():
        most = max(1, _MAX_SHARED_TOKENS // max(1, len(graphs[rows[0]]["token_id"])))
        most = min(most, _MAX_ROWS_OF_TEXT)
        split += [rows[at : at + most] for at in range(0, len(rows), most)]
    return split


def shuffled_batches(
    lengths: Sequence[int], *, texts: int, seed: int, epoch: int, group_by_length: bool = True
) -> list[list[int]]:
    """In an order that depends only on ``seed`` and ``epoch``.

    Texts of similar length need little padding, but where length tells of the label, such batches
    pull the model to and fro. A random batch is sorted, so that its micro-batches need less.
    """
    random = np.random.default_rng([seed, epoch])
    noise = random.random(len(lengths))
    keys = np.asarray(lengths) * (1 + _JITTER * noise) if group_by_length else noise
    order = np.argsort(keys, kind="stable").tolist()
    starts = random.permutation(np.arange(0, len(order), texts))
    batches = [order[start : start + texts] for start in starts]
    return batches if group_by_length else [sorted(x, key=lengths.__getitem__) for x in batches]


def micro_batches(lengths: Sequence[int], *, words: int) -> list[list[int]]:
    """The texts of one update, in order, in as many batches as ``words`` requires."""
    return _fill(range(len(lengths)), lengths, len(lengths), words)


def _fill(order: Iterable[int], lengths: Sequence[int], texts: int, words: int) -> list[list[int]]:
    """A batch has at most ``texts``, and ``words`` with its padding unless it is one text."""
    batches: list[list[int]] = []
    longest = 0
    for index in order:
        longest = max(longest, lengths[index])
        if not batches or len(batches[-1]) == texts or (len(batches[-1]) + 1) * longest > words:
            batches.append([])
            longest = lengths[index]
        batches[-1].append(index)
    return batches
