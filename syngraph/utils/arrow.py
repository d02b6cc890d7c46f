"""Data that may be larger than memory: Arrow IPC files and bytes, read through memory maps."""

import mmap
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any, ClassVar, Self, TypeVar, overload

import pyarrow as pa

from syngraph.utils.files import writing

Item = TypeVar("Item")

_BATCH_ROWS = 256


class ArrowSequence(Sequence[Item]):
    """The rows of a table as objects. A subclass gives the schema, and converts both ways."""

    schema: ClassVar[pa.Schema]

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    @staticmethod
    @abstractmethod
    def to_record(item: Item) -> dict[str, Any]: ...

    @staticmethod
    @abstractmethod
    def from_record(record: dict[str, Any]) -> Item: ...

    @classmethod
    def write(cls, items: Iterable[Item], file: IO[bytes]) -> None:
        records = map(cls.to_record, items)
        with pa.ipc.new_file(file, cls.schema) as writer:
            while batch := list(islice(records, _BATCH_ROWS)):
                writer.write_batch(pa.RecordBatch.from_pylist(batch, cls.schema))

    @classmethod
    def spill(cls, items: Iterable[Item]) -> Self:
        """Write the items to a temporary file, which is deleted with the sequence."""
        with _temporary_file() as file:
            cls.write(items, file)
            return cls(map_table(file))

    def __len__(self) -> int:
        return len(self.table)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        position = range(len(self))[index]
        if isinstance(position, int):
            return self.from_record(*self.table.slice(position, 1).to_pylist())
        if position.step == 1:
            return list(self._items(self.table.slice(position.start, len(position))))
        return [self[each] for each in position]

    def __iter__(self) -> Iterator[Item]:
        return self._items(self.table)

    def _items(self, table: pa.Table) -> Iterator[Item]:
        for batch in table.to_batches(max_chunksize=_BATCH_ROWS):
            yield from map(self.from_record, batch.to_pylist())


def map_table(file: IO[bytes]) -> pa.Table:
    """The table in an open file. The map outlives the descriptor."""
    return pa.ipc.open_file(_map(file)).read_all()


def spill_bytes(chunks: Iterable[bytes]) -> pa.Buffer:
    """Write the bytes to a temporary file, which is deleted with the buffer."""
    with _temporary_file() as file:
        file.writelines(chunks)
        return _map(file) if file.tell() else pa.py_buffer(b"")  # An empty file cannot be mapped.


@contextmanager
def _temporary_file() -> Iterator[IO[bytes]]:
    with writing(Path(gettempdir())), TemporaryFile() as file:
        yield file


def _map(file: IO[bytes]) -> pa.Buffer:
    file.flush()
    return pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
