"""word2vec, GloVe and fastText files.

Their content decides the format, because gensim reads the wrong one without an error.
"""

import struct
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import smart_open

from syngraph.errors import InputError
from syngraph.utils.progress import progress_bar

_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_PICKLE_MAGIC = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


@dataclass(frozen=True, eq=False)
class Vectors:
    """Word vectors, under the names of gensim's ``KeyedVectors``. Words may share a row."""

    key_to_index: dict[str, int]
    vectors: np.ndarray
    from_subwords: Callable[[str], np.ndarray] | None = None
    """fastText's vector for a word that has no row."""

    @property
    def vector_size(self) -> int:
        return int(self.vectors.shape[1])

    def __contains__(self, word: str) -> bool:
        return word in self.key_to_index or self.from_subwords is not None

    def __getitem__(self, word: str) -> np.ndarray:
        if self.from_subwords and word not in self.key_to_index:
            return self.from_subwords(word)
        return np.asarray(self.vectors[self.key_to_index[word]])


def require_gensim(purpose: str) -> None:
    if find_spec("gensim") is None:
        raise InputError(
            f"{purpose} needs gensim, which is not installed: it has builds for Python 3.13 and "
            "earlier. A text file (GloVe, or fastText's .vec) and spaCy's vectors work without it."
        )


def read_vector_file(path: Path) -> Vectors:
    """The file may be gzipped."""
    try:
        with smart_open.open(path, "rb") as file:
            start = file.read(1 << 16)
        if start.startswith(_PICKLE_MAGIC):
            raise InputError(
                f"{path} is a pickle, and opening one can run code. If you trust it, load it in "
                "gensim and write it out with save_word2vec_format."
            )
        if start.startswith(b"PK\x03\x04"):
            raise InputError(f"{path} is a zip archive. Unpack it, and name the file inside.")
        if start.startswith(_FASTTEXT_MAGIC) or _is_binary(start):
            return _read_binary(path, is_fasttext=start.startswith(_FASTTEXT_MAGIC))
        return _read_text(path)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, AssertionError, struct.error, zlib.error) as error:
        raise InputError(
            f"{path} is not a complete word2vec, GloVe or fastText file: {error}"
        ) from None


def _is_binary(start: bytes) -> bool:
    """A header, and then something other than a word and its numbers as text."""
    header, _, rest = start.partition(b"\n")
    if not _is_header(header.split()):
        return False
    first_vector = rest.lstrip().partition(b"\n")[0].split()
    return _trailing_numbers(first_vector) < int(header.split()[1]) and not rest[:4096].isascii()


def _read_binary(path: Path, *, is_fasttext: bool) -> Vectors:
    require_gensim(f"Reading the binary file {path}")
    from gensim.models import KeyedVectors, fasttext

    if is_fasttext:
        keyed = fasttext.load_facebook_vectors(str(path))
        from_subwords = keyed.get_vector if keyed.bucket else None
        return Vectors(keyed.key_to_index, keyed.vectors, from_subwords)
    keyed = KeyedVectors.load_word2vec_format(path, binary=True, unicode_errors="replace")
    return Vectors(keyed.key_to_index, keyed.vectors)


def _read_text(path: Path) -> Vectors:
    """gensim's own reader fails on keys with spaces, on tabs, and on blank lines."""
    start = [fields for _, fields in islice(_lines(path), 100)]
    if not start:
        raise InputError(f"{path} is empty. Download it again.")
    has_header = _is_header(start[0]) and len(start) > 1
    [(width, _)] = Counter(map(_trailing_numbers, start)).most_common(1)
    if has_header:
        width = int(start[0][1])
    if width == 0:
        raise InputError(f"{path} is not a vector file: its lines do not end in numbers.")

    vectors: dict[str, np.ndarray] = {}
    read = 0
    with progress_bar(f"Reading {path.name}", None) as advance:
        for line, fields in islice(_lines(path), has_header, None):
            vector = _vector(fields, width)
            if vector is None:
                raise InputError(f"{path}, line {line}: expected a word and {width} numbers.")
            vectors.setdefault(b" ".join(fields[:-width]).decode("utf-8", "replace"), vector)
            read += 1
            advance(1)
    if has_header and read < (promised := int(start[0][0])):
        raise InputError(f"{path} was cut short: it has {read:,} of its {promised:,} vectors.")
    return Vectors({word: row for row, word in enumerate(vectors)}, np.stack([*vectors.values()]))


def _lines(path: Path) -> Iterator[tuple[int, list[bytes]]]:
    # As bytes, which split only at ASCII whitespace: a no-break space can be a key.
    with smart_open.open(path, "rb") as file:
        for number, line in enumerate(file, start=1):
            if fields := line.removeprefix(b"\xef\xbb\xbf").split():
                yield number, fields


def _vector(fields: list[bytes], width: int) -> np.ndarray | None:
    try:
        vector = np.array(fields[-width:], dtype=np.float32)
    except ValueError:
        return None
    return vector if len(fields) > width and np.isfinite(vector).all() else None


def _is_header(fields: list[bytes]) -> bool:
    return len(fields) == 2 and all(map(bytes.isdigit, fields))


def _trailing_numbers(fields: list[bytes]) -> int:
    """How many of the fields after the first are numbers, counted from the end."""
    return len(list(takewhile(lambda field: _vector([b"", field], 1) is not None, fields[:0:-1])))
