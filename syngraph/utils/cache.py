"""Where downloads and parses are kept between runs."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import platformdirs

CacheMode = Literal["off", "read", "write"]
"""What a piece of work may do with the cache. Writing includes reading."""

DOWNLOADS = "downloads"

PARTS = {
    "trees": ("trees-[0-9].sqlite*",),
    "encoder states": ("states-[0-9]",),
    DOWNLOADS: ("spacy-[0-9].[0-9]", "spacy-[0-9].[0-9][0-9]", "gensim", "corpora-[0-9]"),
}
"""The names of our own files, because ``SYNGRAPH_CACHE`` may hold other files too."""


def cache_folder() -> Path:
    """The user's cache folder, or ``SYNGRAPH_CACHE``. It may not exist yet."""
    if chosen := os.environ.get("SYNGRAPH_CACHE"):
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_cache_path("syngraph", appauthor=False)


def size_of(part: str) -> int:
    size = 0
    for entry in _entries(part):
        for path in entry.rglob("*") if entry.is_dir() else [entry]:
            with suppress(OSError):  # Another run may delete the file.
                size += path.stat().st_size if path.is_file() else 0
    return size


def clear(part: str) -> int:
    """Delete a part of the cache, and return how many bytes it held."""
    size = size_of(part)
    for entry in _entries(part):
        if entry.is_dir():
            # Move it away first, so that a half-deleted folder is never used.
            with TemporaryDirectory(dir=entry.parent, prefix=".deleted-") as trash:
                entry.rename(Path(trash, entry.name))
        else:
            entry.unlink(missing_ok=True)
    return size


def _entries(part: str) -> list[Path]:
    return [entry for pattern in PARTS[part] for entry in cache_folder().glob(pattern)]
