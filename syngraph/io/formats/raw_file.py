"""A file's bytes, from disk or from a pipe, and decompressed."""

import bz2
import gzip
import lzma
import re
import struct
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path, PurePath
from typing import IO, Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from syngraph.errors import InputError
from syngraph.utils.arrow import spill_bytes
from syngraph.utils.folder_format import JUNK_FILES
from syngraph.utils.formatting import quote_list
from syngraph.utils.limits import check_expansion

STANDARD_INPUT = Path("-")
ZIP_SIGNATURE, OLD_OFFICE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_PARQUET = re.compile(rb"PAR1[\x00-\x1f]")
_COMPRESSED_SUFFIX = re.compile(r"(?<=.)\.(gz|bz2|xz|zip)$")
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[BinaryIO], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
}
_DAMAGE = (OSError, EOFError, ValueError, OverflowError, BadZipFile, struct.error, zlib.error)
_OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class RawFile:
    """Bytes that can be read any number of times.

    Attributes:
        disk_size: The size before decompression, which bounds how far the file may expand.
    """

    name: str
    suffix: str
    open: Callable[[], BinaryIO]
    disk_size: int

    @cached_property
    def start(self) -> bytes:
        """The first bytes, which tell the format."""
        with self.open() as stream:
            return stream.read(4096)

    @property
    def is_workbook(self) -> bool:
        return self.start.startswith((ZIP_SIGNATURE, OLD_OFFICE_SIGNATURE))

    @property
    def is_parquet(self) -> bool:
        return _PARQUET.match(self.start) is not None


def read_raw(path: Path) -> RawFile:
    name = "standard input" if path == STANDARD_INPUT else str(path)
    suffix = plain_name(path.name).suffix
    try:
        source = nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    with source as stream:
        # On macOS, each opening of /dev/stdin shares one position.
        if path != STANDARD_INPUT and path.is_file() and not path.is_relative_to("/dev"):
            file = RawFile(name, suffix, lambda: path.open("rb"), path.stat().st_size)
        else:  # A pipe can be read only once.
            copy = spill_bytes(_chunks(stream))
            file = RawFile(name, suffix, partial(pa.BufferReader, copy), copy.size)
    return _unzipped(file) if file.start.startswith(ZIP_SIGNATURE) else _decompressed(file)


def plain_name(name: str) -> PurePath:
    """In lower case, and without the suffix of a compression."""
    return PurePath(_COMPRESSED_SUFFIX.sub("", name.lower()))


def is_junk_file(path: PurePath) -> bool:
    """Whether a file is hidden, or one that a file manager or Office leaves behind."""
    return any(x.startswith((".", "~$")) or x in JUNK_FILES for x in path.parts)


@contextmanager
def open_zip(file: RawFile) -> Iterator[ZipFile]:
    with _reporting_damage(file, "zip"), file.open() as stream, ZipFile(stream) as archive:
        yield archive


def _decompressed(file: RawFile) -> RawFile:
    def chunks(kind: str, decompress: Callable[[BinaryIO], Any]) -> Iterator[bytes]:
        with _reporting_damage(file, kind), file.open() as stream:
            yield from _chunks(decompress(stream))

    for kind, (signature, decompress) in _COMPRESSIONS.items():
        if re.match(signature, file.start):
            _check_size(file, chunks(kind, decompress))
            copy = spill_bytes(chunks(kind, decompress))
            return replace(file, open=partial(pa.BufferReader, copy))
    return file


def _unzipped(file: RawFile) -> RawFile:
    """The one file in the archive. An Office document stays as it is, once its size is checked."""

    def chunks(members: Iterable[Any]) -> Iterator[bytes]:
        with open_zip(file) as archive:
            for member in members:
                yield from _chunks(archive.open(member))

    with open_zip(file) as archive:
        members, names = archive.infolist(), archive.namelist()
    check_expansion(file.name, file.disk_size, size=sum(member.file_size for member in members))
    _check_size(file, chunks(members))  # The sizes above are only claims.
    if _OFFICE_PARTS.intersection(names):
        return file
    names = [name for name in names if name[-1:] != "/" and not is_junk_file(PurePath(name))]
    if len(names) != 1:
        raise InputError(
            f"{file.name} is a zip archive of {quote_list(names, 4) or 'nothing'}. "
            "Unpack it, and name the file or the folder."
        )
    copy = spill_bytes(chunks(names))
    return replace(file, suffix=plain_name(names[0]).suffix, open=partial(pa.BufferReader, copy))


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(1 << 20), b"")


def _check_size(file: RawFile, chunks: Iterable[bytes]) -> None:
    """Check before writing anything, so that a refusal costs no disk space."""
    for size in accumulate(map(len, chunks)):
        check_expansion(file.name, file.disk_size, size=size)


@contextmanager
def _reporting_damage(file: RawFile, kind: str) -> Iterator[None]:
    """Use this only around reading, or a write error would be blamed on the input file."""
    try:
        yield
    except (*_DAMAGE, lzma.LZMAError):
        raise InputError(f"{file.name} is a damaged {kind} file. Copy it again.") from None
    except RuntimeError:  # This includes NotImplementedError.
        raise InputError(
            f"{file.name} has a password or an unusual compression. Unpack it first."
        ) from None
