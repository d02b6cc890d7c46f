"""Hashes of content. Names, sizes and times prove nothing about a file."""

import hashlib
import json
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

_USUAL = "sha256"
_started: dict[tuple[Path, str], Future[str]] = {}


def start_digests(paths: Iterable[Path]) -> None:
    """Work on them in the background. :func:`file_digest` takes each result, once."""
    pool = ThreadPoolExecutor(1)
    _started.update({(path, _USUAL): pool.submit(_digest, path, _USUAL) for path in paths})
    pool.shutdown(wait=False)


def file_digest(path: Path, algorithm: str = _USUAL) -> str:
    started = _started.pop((path, algorithm), None)
    return started.result() if started else _digest(path, algorithm)


def _digest(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        # Some publishers give only MD5, which FIPS systems allow for checks like this one.
        hasher = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return hasher.hexdigest()


def json_digest(values: Iterable[object]) -> str:
    """The SHA-256 of values that JSON can hold."""
    hasher = hashlib.sha256()
    for value in values:
        hasher.update(json.dumps(value, sort_keys=True).encode() + b"\n")
    return hasher.hexdigest()
