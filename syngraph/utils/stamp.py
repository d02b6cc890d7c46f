"""Recognizing a result that nobody has edited, so that replacing it loses no work.

A CSV file has no room for a checksum. So a result carries a short one in the microseconds of its
modification time. Saving the file again changes both, and a move keeps both.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from syngraph.utils.folder_format import file_digest

_MICROSECONDS = 1_000_000


def stamp(path: Path) -> None:
    now = time.time_ns() // 1_000
    stamped = now - (now - _checksum(path)) % _MICROSECONDS  # Within the last second.
    with suppress(OSError):  # Without a stamp, the file just counts as edited.
        os.utime(path, ns=(now * 1_000, stamped * 1_000))


def is_unedited_result(path: Path) -> bool:
    try:
        modified = path.stat().st_mtime_ns // 1_000
        return path.is_file() and modified % _MICROSECONDS == _checksum(path)
    except OSError:
        return False


def _checksum(path: Path) -> int:
    """Never 0, which is what a file system that keeps only seconds gives every file."""
    return 1 + int(file_digest(path), 16) % (_MICROSECONDS - 1)
