"""Stored folders: a versioned JSON manifest, with checksums of the files that it lists."""

import glob
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from syngraph.errors import InputError

Content = TypeVar("Content", bound=BaseModel)

JUNK_FILES = (".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX")
_RUST_TEMPORARY = re.compile(r"\.tmp[A-Za-z0-9]{6}")


@dataclass(frozen=True)
class FolderFormat(Generic[Content]):
    """One kind of stored folder.

    Attributes:
        noun: What messages call it.
        manifest: The manifest's file name.
        content: What the manifest holds, besides the version and the checksums.
        version: The newest format version that this code reads, and the one it writes.
        files: Patterns for the files that it needs, whose checksums the manifest records.
        extras: Files that syngraph writes there too, which a user may change or delete.
        checkpoint: A file in a subfolder of its own, with which an unfinished folder is worth
            keeping.
    """

    noun: str
    manifest: str
    content: type[Content]
    version: int
    files: tuple[str, ...]
    extras: tuple[str, ...] = ()
    checkpoint: str | None = None

    def found_in(self, folder: Path) -> bool:
        return (folder / self.manifest).is_file()

    def owns(self, folder: Path, name: str) -> bool:
        """Whether syngraph wrote the file of ``folder`` that has this relative path."""
        return _matches(name, self._own_patterns(folder))

    def foreign_files(self, folder: Path) -> list[str]:
        """The paths in ``folder``, at any depth, that syngraph did not put there."""
        ours = self._own_patterns(folder)
        subfolders = {x.partition("/")[0] for x in (*self.files, *ours) if "/" in x}

        def search(parent: Path) -> Iterator[str]:
            for path in parent.iterdir():
                name = path.relative_to(folder).as_posix()
                # safetensors leaves a temporary file if it is killed while it writes.
                if path.name in JUNK_FILES or _RUST_TEMPORARY.fullmatch(path.name):
                    continue
                if path.is_dir() and name.partition("/")[0] in subfolders:
                    if not path.is_symlink():  # Deleting a link leaves its files alone.
                        yield from search(path)
                elif path.is_dir() or not _matches(name, ours):
                    yield name

        return sorted(search(folder))

    def _own_patterns(self, folder: Path) -> list[str]:
        try:
            listed = json.loads((folder / self.manifest).read_bytes())["files"]
            files = list(map(glob.escape, listed))
        except (OSError, ValueError, KeyError, TypeError):  # It is unfinished or damaged.
            files = [pattern.replace("**/", "") for pattern in self.files]
        ours = (self.manifest, *files, *self.extras, *filter(None, [self.checkpoint]))
        return [*ours, *(f"{pattern}.*.partial" for pattern in ours)]

    def write_manifest(self, folder: Path, content: Content) -> None:
        """Call this last, because it records the files that are in ``folder``."""
        found = (path for pattern in self.files for path in folder.glob(pattern))
        paths = sorted(filter(Path.is_file, found))
        manifest = {
            "format_version": self.version,
            **content.model_dump(mode="json"),
            "files": {path.relative_to(folder).as_posix(): file_digest(path) for path in paths},
        }
        manifest["checksum"] = json_digest([manifest])
        text = json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"
        (folder / self.manifest).write_text(text, encoding="utf-8", newline="\n")

    def checksum(self, folder: Path) -> str:
        """A hash of the manifest, and so of every file that it lists."""
        return str(json.loads((folder / self.manifest).read_bytes())["checksum"])

    def read_manifest(self, folder: Path) -> Content:
        """The manifest's content, once every file has been checked against it."""
        if not self.found_in(folder):
            cause = f"it has no {self.manifest}" if folder.is_dir() else "there is no such folder"
            raise InputError(f"{folder} is not {self.noun}: {cause}.")
        path = folder / self.manifest
        try:
            manifest = json.loads(path.read_bytes())
            version = int(manifest["format_version"])
        except (ValueError, KeyError, TypeError):
            raise _damaged(path) from None
        if version > self.version:
            raise InputError(
                f"{path} has format version {version}, but this syngraph reads up to "
                f"version {self.version}. Upgrade syngraph."
            )
        if manifest.pop("checksum", None) != json_digest([manifest]):
            raise _damaged(path)
        for name, digest in manifest.pop("files").items():
            if not (folder / name).is_file() or file_digest(folder / name) != digest:
                raise _damaged(folder / name)
        del manifest["format_version"]
        try:
            return self.content.model_validate(manifest)
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(
                f"{path} has a value for {key} that this syngraph does not know. Upgrade syngraph."
            ) from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a file as damaged if it matches its checksum but cannot be parsed."""
    try:
        yield
    except (ValueError, SafetensorError):
        raise _damaged(path) from None


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _damaged(path: Path) -> InputError:
    state = "was cut short or edited" if path.exists() else "is missing"
    return InputError(f"{path} {state}. Restore it from a copy, or make the folder again.")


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
