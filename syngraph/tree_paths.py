"""Distances in a text's graph, and the path between its targets."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Self

import numpy as np

UNREACHABLE = 1_000_000
_BETWEEN_SENTENCES = 2


class Paths:
    """Shortest paths along ``(head, dependent)`` edges, in either direction.

    The roots of neighbouring sentences count as 2 apart.
    """

    def __init__(self, words: int, edges: Iterable[Iterable[int]]) -> None:
        self._neighbours: list[list[tuple[int, int]]] = [[] for _ in range(words)]
        roots = set(range(words))
        for head, dependent in edges:
            if head != dependent:
                roots.discard(dependent)
                self._join(head, dependent, 1)
        for first, second in pairwise(sorted(roots)):
            self._join(first, second, _BETWEEN_SENTENCES)

    @classmethod
    def of(cls, heads: Sequence[int | None]) -> Self:
        return cls(len(heads), ((head, at) for at, head in enumerate(heads) if head is not None))

    def distances(self, sources: np.ndarray) -> np.ndarray:
        """``(words,)``: from each word to the nearest at which ``sources`` is true."""
        found = [UNREACHABLE] * len(self._neighbours)
        queue = [(0, word) for word in np.flatnonzero(sources).tolist()]
        while queue:
            distance, word = heapq.heappop(queue)
            if distance < found[word]:
                found[word] = distance
                for other, length in self._neighbours[word]:
                    if found[other] == UNREACHABLE:
                        heapq.heappush(queue, (distance + length, other))
        return np.array(found, np.int64)

    def between(self, target_mask: np.ndarray) -> np.ndarray:
        """``(words,)``: whether a word is in a target, or on a shortest path between the two."""
        inside = np.asarray(target_mask.any(1))
        if target_mask.shape[1] < 2:
            return inside
        detour = self.distances(target_mask[:, 0]) + self.distances(target_mask[:, 1])
        return np.asarray(inside | (detour == detour.min(initial=UNREACHABLE - 1)))

    def shortest(self, sources: np.ndarray, goals: np.ndarray) -> list[int]:
        """In order, the words of one shortest path from any of ``sources`` to any of ``goals``."""
        if not (sources.any() and goals.any()):
            return []
        left = self.distances(goals)
        path = [int(np.where(sources, left, UNREACHABLE).argmin())]
        while 0 < left[path[-1]] < UNREACHABLE:
            path.append(min(self._neighbours[path[-1]], key=lambda x: left[x[0]] + x[1])[0])
        return path

    def _join(self, first: int, second: int, length: int) -> None:
        self._neighbours[first].append((second, length))
        self._neighbours[second].append((first, length))
