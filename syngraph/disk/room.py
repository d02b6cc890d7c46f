"""A disk that is full: seeing it coming, and saying where it happened."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from syngraph.wording import megabytes

# safetensors, tokenizers and rattler are written in Rust, and raise no OSError.
_RUST_ERROR = re.compile(r"\(os error (\d+)\)")


def require_room(folder: Path, size: int, what: str) -> None:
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
