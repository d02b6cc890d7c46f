"""Writing so that a result appears whole or not at all, and replaces nothing by accident."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from syngraph.disk.folders import FolderFormat
from syngraph.errors import InputError
from syngraph.wording import listed


@contextmanager
def staged_folder(out: Path, kind: FolderFormat[Any], *, overwrite: bool) -> Iterator[Path]:
    """Give an empty ``OUT.partial``, which becomes ``out`` if the block ends well.

    All that could refuse ``out`` is checked on entry, so enter before long work.
    """
    out = out.resolve()
    if Path.cwd().is_relative_to(out):
        raise InputError(f"{out} is, or holds, the current folder. Name a new folder.")
    partial, replaced = _sibling(out, ".partial"), _sibling(out, ".partial.old")
    out.parent.mkdir(parents=True, exist_ok=True)
    with _exclusive(out):
        if replaced.is_dir() and not out.exists():  # Killed between the two renames below.
            replaced.rename(out)
        _check_replaceable(out, kind, overwrite=overwrite)
        _remove(replaced, kind)
        _remove(partial, kind)
        partial.mkdir()
        try:
            yield partial
        except BaseException:
            shutil.rmtree(partial, ignore_errors=True)
            raise
        _check_replaceable(out, kind, overwrite=overwrite)
        if out.exists():
            out.rename(replaced)
        partial.rename(out)
        _remove(replaced, kind)


@contextmanager
def staged_file(out: Path) -> Iterator[Path]:
    """Give a path to write, which replaces ``out`` if the block ends well."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file.")
    if out.exists() and not out.is_file():  # A pipe or a device cannot be replaced.
        yield out
        return
    out = out.resolve()
    partial = _sibling(out, f".{secrets.token_hex(4)}.partial")
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.touch()
        yield partial
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


def _sibling(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


@contextmanager
def _exclusive(out: Path) -> Iterator[None]:
    # Beside the folder, not in it: Windows cannot rename a folder that holds an open file.
    path = _sibling(out, ".partial.lock")
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing {out}. Wait, or name another folder.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()


def _check_replaceable(out: Path, kind: FolderFormat[Any], *, overwrite: bool) -> None:
    if not out.exists():
        return
    _check_ours(out, kind)
    if kind.found_in(out):
        if not overwrite:
            raise InputError(f"{out} already holds {kind.noun}. Pass --overwrite to replace it.")
    elif any(any(out.glob(pattern)) for pattern in (*kind.files, *kind.extras)):
        raise InputError(f"{out} is not empty, and is not {kind.noun}. Name another folder.")


def _check_ours(folder: Path, kind: FolderFormat[Any]) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Move it, or name another folder.")
    if foreign := kind.foreign_files(folder):
        raise InputError(
            f"{folder} holds files that are no part of {kind.noun}: {listed(foreign)}. "
            "Move them, or name another folder."
        )


def _remove(folder: Path, kind: FolderFormat[Any]) -> None:
    if folder.exists():
        _check_ours(folder, kind)
        shutil.rmtree(folder)
