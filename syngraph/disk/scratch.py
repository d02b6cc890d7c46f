"""Room for bytes that are needed only while the program runs."""

import io
import threading
import weakref
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any, BinaryIO

from syngraph.disk.room import writing

_BYTES_IN_MEMORY = 4 << 20


class Scratch:
    """Bytes that are appended, and read again by position.

    Past a few megabytes they move to a temporary file, which has no name and goes with them.
    """

    def __init__(self) -> None:
        self.size = 0
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, data: bytes) -> None:
        with self._lock:
            try:
                self._file.seek(self.size)
                self.size += self._file.write(data)
                self._file.flush()
            except OSError:
                with writing(Path(gettempdir())):
                    raise

    def read(self, start: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(count)

    def open(self) -> BinaryIO:
        """A stream with a position of its own."""
        return io.BufferedReader(_Reader(self))


def is_out_of_room(error: Exception) -> bool:
    """Whether it comes from a :class:`Scratch`, and so says nothing of what was being read."""
    return getattr(error, "filename", None) == gettempdir()


def copied(stream: IO[bytes]) -> Scratch:
    scratch = Scratch()
    while block := stream.read(1 << 20):
        scratch.append(block)
    return scratch


class _Reader(io.RawIOBase):
    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._position = scratch, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._scratch.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._scratch.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
