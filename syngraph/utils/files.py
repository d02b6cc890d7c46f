"""Atomic writes: a result appears whole or not at all, and replaces nothing by accident."""

import errno
import glob
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from filelock import FileLock, Timeout
from psutil import pid_exists

from syngraph.errors import InputError, SyngraphError
from syngraph.utils import permissions
from syngraph.utils.folder_format import FolderFormat
from syngraph.utils.formatting import megabytes, quote_list
from syngraph.utils.permissions import ANY_MODE, OWNER_ONLY

_MIN_FREE_BYTES = 1 << 18
_PARTIAL = re.compile(r"(?P<name>.+)\.(?P<writer>\d{1,9})-[0-9a-f]{8}\.partial")

# safetensors, tokenizers and rattler are written in Rust, and raise no OSError.
_RUST_ERROR = re.compile(r"\(os error (\d+)\)")


@contextmanager
def atomic_folder(out: Path, kind: FolderFormat[Any], *, overwrite: bool) -> Iterator[Path]:
    """Yield ``OUT.partial``, which becomes ``out`` if the block succeeds.

    It is empty except for an earlier run's checkpoint, which is kept until ``out`` is complete.
    All checks of ``out`` run on entry, so enter the block before any long work.
    """
    out = out.resolve()
    if Path.cwd().is_relative_to(out):
        raise InputError(f"{out} is or contains the current folder. Name a new folder.")
    partial, replaced = _sibling(out, ".partial"), _sibling(out, ".partial.old")
    check_writable(out)
    with lock_output(out):
        if replaced.is_dir() and not out.exists():  # Killed between the two renames below.
            replaced.rename(out)
        _check_replaceable(out, kind, overwrite=overwrite)
        _remove(replaced, kind)
        if partial.exists():
            _check_ours(partial, kind)
        partial.mkdir(OWNER_ONLY if out.exists() else ANY_MODE, exist_ok=True)
        if out.exists():  # It may be left from an earlier run.
            permissions.restrict(partial, OWNER_ONLY)
        _keep_only_checkpoint(partial, kind)
        try:
            require_disk_space(partial, _MIN_FREE_BYTES, kind.noun)
            with writing(partial):
                yield partial
                for path in filter(Path.is_file, partial.rglob("*")):
                    _flush(path)
        except BaseException as error:
            with suppress(OSError):
                _keep_only_checkpoint(partial, kind)
                # Even empty, it shows is_finished that ``out`` is not what this run would make.
                if isinstance(error, SyngraphError) or not (kind.checkpoint and out.exists()):
                    partial.rmdir()
            raise
        _check_replaceable(out, kind, overwrite=overwrite)
        if out.exists():
            permissions.copy_folder_permissions(out, partial)
            out.rename(replaced)
        partial.rename(out)
        _clean_up(out, kind)


def is_finished(out: Path, kind: FolderFormat[Any]) -> bool:
    """Whether ``out`` is complete, and no run to replace it was interrupted."""
    out = out.resolve()
    if _sibling(out, ".partial").exists() or not kind.found_in(out):
        return False
    with suppress(OSError), lock_output(out):  # The last run may have been killed at its very end.
        _clean_up(out, kind)
    return True


def discard_unfinished(out: Path, kind: FolderFormat[Any]) -> None:
    """Remove what a killed run left beside ``out``, once ``out`` is known to be up to date."""
    out = out.resolve()
    with suppress(OSError, InputError), lock_output(out):
        _remove(_sibling(out, ".partial"), kind)
        _clean_up(out, kind)


def has_checkpoint(out: Path, kind: FolderFormat[Any]) -> bool:
    partial = _sibling(out.resolve(), ".partial")
    return kind.checkpoint is not None and (partial / kind.checkpoint).exists()


@contextmanager
def atomic_file(out: Path, max_mode: int = ANY_MODE) -> Iterator[Path]:
    """Yield a path to write, which replaces ``out`` if the block succeeds.

    The file keeps its permissions, as far as ``max_mode`` allows. Temporary files that a
    killed process left are removed.
    """
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file.")
    if out.exists() and not out.is_file():  # A pipe or a device cannot be replaced.
        with writing(out):
            yield out
        return
    out = out.resolve()
    partial = _sibling(out, f".{os.getpid()}-{secrets.token_hex(4)}.partial")
    check_writable(out)
    for other in out.parent.glob(f"{glob.escape(out.name)}.*.partial"):
        found = _PARTIAL.fullmatch(other.name)
        if found and found["name"] == out.name and not pid_exists(int(found["writer"])):
            with suppress(OSError):
                other.unlink()
    try:
        with writing(out):
            require_disk_space(out.parent, 1, "the file")
            partial.touch(0o600 | (0 if out.exists() else 0o066 & max_mode))
            yield partial
            _flush(partial)
            if out.exists():
                permissions.copy_permissions(out, partial, max_mode)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


def without_outputs(paths: Sequence[Path]) -> list[Path]:
    """Leave out the temporary files of :func:`atomic_file`, and what this process is replacing."""
    outputs = set()
    for path in paths:
        if found := _PARTIAL.fullmatch(path.name):
            outputs.add(path)
            if int(found["writer"]) == os.getpid():
                outputs.add(path.with_name(found["name"]))
    return [path for path in paths if path not in outputs]


def write_text(out: Path, text: str, max_mode: int = ANY_MODE) -> None:
    """Write atomically, in UTF-8."""
    with atomic_file(out, max_mode) as path:
        path.write_bytes(text.encode())


def check_writable(out: Path) -> None:
    """Make the folder that will hold ``out``, and check that it can be written to."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out.parent).close()
    except OSError as error:
        cause = "A file has this name" if out.parent.is_file() else error.strerror
        raise OSError(error.errno, f"Cannot write here: {cause}", str(out.parent)) from None


def _flush(path: Path) -> None:
    """Without this, after a power cut, a file could have its new name and not its content."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _keep_only_checkpoint(partial: Path, kind: FolderFormat[Any]) -> None:
    checkpoint = partial / kind.checkpoint if kind.checkpoint else None
    for path in sorted(partial.rglob("*"), reverse=True):  # A folder's content comes before it.
        if path.is_dir() and not path.is_symlink():
            with suppress(OSError):  # It holds the checkpoint.
                path.rmdir()
        elif path != checkpoint:
            path.unlink()


def _clean_up(out: Path, kind: FolderFormat[Any]) -> None:
    if kind.checkpoint is not None:
        with suppress(OSError):
            (out / kind.checkpoint).unlink(missing_ok=True)
            (out / kind.checkpoint).parent.rmdir()
    _remove(_sibling(out, ".partial.old"), kind)


def _sibling(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


@contextmanager
def lock_output(out: Path) -> Iterator[None]:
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
            f"{folder} holds files that are not part of {kind.noun}: {quote_list(foreign)}. "
            "Move them, or name another folder."
        )


def _remove(folder: Path, kind: FolderFormat[Any]) -> None:
    if folder.exists():
        _check_ours(folder, kind)
        shutil.rmtree(folder)


def require_disk_space(folder: Path, size: int, what: str) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        cause = f"{what} will take {megabytes(size)}, and the disk has {megabytes(free)} of space"
        raise OSError(errno.ENOSPC, cause, str(folder))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Whichever library fails to write, the error is an ``OSError`` that names a place."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise OSError(error.errno, error.strerror, error.filename or str(path)) from None
        if found := _RUST_ERROR.search(str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1])), str(path)) from None
        raise
