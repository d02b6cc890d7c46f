"""Hashes of content. Names, sizes and times prove nothing about a file."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path


def file_digest(path: Path, algorithm: str = "sha256") -> str:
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
