"""A sequence that may be larger than memory."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar, overload

from syngraph.disk.scratch import Scratch

Item = TypeVar("Item")


class Spool(Sequence[Item]):
    """``items``, of which only one ``chunk`` at a time is held as objects."""

    def __init__(self, items: Iterable[Item], *, chunk: int = 256) -> None:
        self._chunk, self._length, self._bounds, self._scratch = chunk, 0, [0], Scratch()
        self._open: tuple[int, list[Item]] = (-1, [])
        items = iter(items)
        while taken := list(islice(items, chunk)):
            self._scratch.append(pickle.dumps(taken))  # Only this object will ever read it.
            self._bounds.append(self._scratch.size)
            self._length += len(taken)

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        position = range(self._length)[index]
        if isinstance(position, range):
            return [self[each] for each in position]
        number, offset = divmod(position, self._chunk)
        if (opened := self._open)[0] != number:
            opened = self._open = number, self._read(number)
        return opened[1][offset]

    def __iter__(self) -> Iterator[Item]:
        for number in range(len(self._bounds) - 1):
            yield from self._read(number)

    def _read(self, number: int) -> list[Item]:
        start, end = self._bounds[number : number + 2]
        items: list[Item] = pickle.loads(self._scratch.read(start, end - start))
        return items
