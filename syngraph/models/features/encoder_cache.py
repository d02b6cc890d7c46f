"""A frozen encoder's hidden states, kept between runs and read through memory maps."""

import hashlib
import logging
import os
import secrets
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from syngraph.errors import InputError
from syngraph.parsing.pipeline import chunks
from syngraph.utils.cache import cache_folder
from syngraph.utils.files import atomic_file
from syngraph.utils.formatting import megabytes, plural
from syngraph.utils.progress import progress_bar

log = logging.getLogger(__name__)

CAP_VARIABLE, _DEFAULT_CAP = "SYNGRAPH_STATES_GB", "10"
_SHARD_BYTES, _SPARE_DISK_BYTES = 32 << 20, 1 << 30
_SHARDS_SORTED, _TOKENS_PER_TICK = 8, 16_384
_DTYPE = torch.float16
_ABANDONED_SECONDS = 3_600

Encode = Callable[[list[np.ndarray]], list[Tensor]]
"""From texts as token ids to each one's states, about one a token."""

Place = tuple[Path, int, int]


class CachedStates:
    """The states of each of some texts, as views of files."""

    def __init__(self, places: list[Place]) -> None:
        self.__setstate__(places)

    def __getitem__(self, index: int) -> Tensor:
        path, start, end = self._places[index]
        return self._maps[path][start:end]

    def __getstate__(self) -> list[Place]:
        """A loader's worker maps the files again, and is not sent a copy of them."""
        return self._places

    def __setstate__(self, places: list[Place]) -> None:
        self._places = places
        self._maps = {path: load_file(path)["states"] for path in {path for path, *_ in places}}


class EncoderCache:
    """Files that never change once written, so that runs can share them without a lock.

    A text is keyed by its tokens, and has a checksum of its own, so that damage costs only the
    texts that it touches. When the cache is full, the least recently used files are deleted.

    Args:
        fingerprint: A hash of the encoder, its layers and its precision.
    """

    def __init__(self, fingerprint: str, width: int) -> None:
        self.folder = cache_folder() / "states-1"
        self._prefix = fingerprint[:24]
        self._width = width
        self._token_bytes = width * _DTYPE.itemsize

    def states(self, texts: Sequence[np.ndarray], encode: Encode | None) -> CachedStates | None:
        """Encode and store the texts that are new. ``None`` if either cannot be done."""
        keys = list(map(_key, texts))
        try:
            places = self._find(set(keys))
            new = {key: len(x) for key, x in zip(keys, texts, strict=True) if key not in places}
            if new:
                if encode is None:
                    return None
                places |= self._add(texts, new, encode, {p for p, *_ in places.values()})
            return CachedStates([places[key] for key in keys])
        except OSError as error:
            log.warning(
                "The encoder's states cannot be kept in %s: %s. They are recomputed each time.",
                self.folder,
                error.strerror or error,
            )
            return None

    def _find(self, keys: set[bytes]) -> dict[bytes, Place]:
        places: dict[bytes, Place] = {}
        damaged: set[bytes] = set()
        for path in sorted(self.folder.glob(f"{self._prefix}-*.safetensors")):
            known = len(places)
            for key, span, states, checksum in self._entries(path):
                if key in keys and key not in places:
                    if _checksum(key, states) == checksum:
                        places[key] = path, *span
                    else:
                        damaged.add(key)
            if len(places) > known:
                with suppress(OSError):  # A read-only cache can still be used.
                    os.utime(path)
        if count := len(damaged - places.keys()):
            texts = plural(count, "text")
            log.warning("The cached states of %s were damaged, and are computed again.", texts)
        return places

    def _entries(self, path: Path) -> list[tuple[bytes, tuple[int, int], np.ndarray, int]]:
        """Empty if the file was just deleted, is unreadable, or has no checksums."""
        with suppress(SafetensorError, FileNotFoundError, KeyError, TypeError, ValueError):
            shard = {name: tensor.numpy() for name, tensor in load_file(path).items()}
            states, spans = shard["states"], pairwise(shard["bounds"].tolist())
            stored = zip(map(bytes, shard["keys"]), spans, shard["checksums"].tolist(), strict=True)
            if states.dtype == np.float16 and states.shape[1:] == (self._width,):
                return [(key, (a, b), states[a:b], checksum) for key, (a, b), checksum in stored]
        return []

    def _add(
        self, texts: Sequence[np.ndarray], new: dict[bytes, int], encode: Encode, in_use: set[Path]
    ) -> dict[bytes, Place]:
        """``new`` has the key and the length of each text to add."""
        size = sum(new.values()) * self._token_bytes
        self.folder.mkdir(parents=True, exist_ok=True)
        self._evict(size, in_use)
        log.info("Encoding %s into %s of cache.", plural(len(new), "text"), megabytes(size))
        places: dict[bytes, Place] = {}
        with progress_bar("Encoding", sum(new.values())) as advance:
            for shard in self._shards(texts, set(new)):
                encoded: dict[bytes, Tensor] = {}
                for part in chunks(shard, _TOKENS_PER_TICK):
                    states = encode(part)
                    encoded.update(zip(map(_key, part), states, strict=True))
                    advance(sum(map(len, part)))
                places |= self._write(encoded)
        return places

    def _shards(self, texts: Iterable[np.ndarray], keys: set[bytes]) -> Iterator[list[np.ndarray]]:
        """The text of each key. Sorting a few shards at a time by length reduces padding."""

        def wanted() -> Iterator[np.ndarray]:
            for ids in texts:
                if (key := _key(ids)) in keys:
                    keys.remove(key)
                    yield ids

        tokens = _SHARD_BYTES // self._token_bytes
        for several in chunks(wanted(), _SHARDS_SORTED * tokens):
            yield from chunks(sorted(several, key=len), tokens)

    def _write(self, encoded: dict[bytes, Tensor]) -> dict[bytes, Place]:
        path = self.folder / f"{self._prefix}-{secrets.token_hex(8)}.safetensors"
        bounds = [0, *accumulate(map(len, encoded.values()))]
        largest = torch.finfo(_DTYPE).max
        states = torch.cat(list(encoded.values())).clamp(-largest, largest).to(_DTYPE)
        checksums = map(_checksum, encoded, np.split(states.numpy(), bounds[1:-1]))
        shard = {
            "keys": torch.tensor(list(map(list, encoded)), dtype=torch.uint8),
            "bounds": torch.tensor(bounds),
            "states": states,
            "checksums": torch.tensor(list(checksums)),
        }
        with atomic_file(path) as partial:
            partial.write_bytes(save(shard))
        return {key: (path, *span) for key, span in zip(encoded, pairwise(bounds), strict=True)}

    def _evict(self, size: int, in_use: set[Path]) -> None:
        files = {}
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):
                stat = path.stat()
                if path.suffix == ".partial" and time.time() - stat.st_mtime > _ABANDONED_SECONDS:
                    path.unlink()
                else:
                    files[path] = stat
        cap = _cap()
        excess = size + sum(stat.st_size for stat in files.values()) - cap
        unused = sorted(files.keys() - in_use, key=lambda path: files[path].st_mtime)
        if excess > sum(files[path].st_size for path in unused):
            raise OSError(f"they would exceed its cap of {megabytes(cap)} ({CAP_VARIABLE})")
        for path in unused:
            if excess > 0:
                path.unlink(missing_ok=True)
                excess -= files[path].st_size
        if size + _SPARE_DISK_BYTES > shutil.disk_usage(self.folder).free:
            raise OSError(f"{megabytes(size)} more would nearly fill the disk")


def _cap() -> int:
    """In bytes."""
    asked = os.environ.get(CAP_VARIABLE) or _DEFAULT_CAP
    with suppress(ValueError, OverflowError):
        if float(asked) >= 0:
            return round(float(asked) * 2**30)
    raise InputError(f"{CAP_VARIABLE} takes a number of gigabytes, such as 20, not {asked!r}.")


def _checksum(key: bytes, states: np.ndarray) -> int:
    return zlib.crc32(states.data, zlib.crc32(key))


def _key(ids: np.ndarray) -> bytes:
    return hashlib.sha256(ids.tobytes()).digest()[:16]
