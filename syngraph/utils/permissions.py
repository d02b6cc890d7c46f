"""Who may read what syngraph writes: a replacement is as private as what it replaces."""

import os
import stat
from contextlib import suppress
from pathlib import Path

ANY_MODE, OWNER_ONLY = 0o777, 0o700


def mode_of(path: Path) -> int:
    """A path that does not exist restricts nothing."""
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else ANY_MODE


def restrict(path: Path, max_mode: int) -> None:
    with suppress(OSError):  # Some file systems, such as FAT, have no permissions.
        path.chmod(mode_of(path) & (max_mode | ~ANY_MODE))


def copy_permissions(old: Path, new: Path, max_mode: int = ANY_MODE) -> None:
    """Give ``new`` the group and the mode of ``old``."""
    mode, group = mode_of(old) & (max_mode | ~ANY_MODE), old.stat().st_gid
    if new.stat().st_gid != group:
        try:
            os.chown(new, -1, group)
        except OSError:  # The old group's rights must not pass to another group.
            mode &= ~stat.S_IRWXG
    with suppress(OSError):
        new.chmod(mode)


def copy_folder_permissions(old: Path, new: Path) -> None:
    """For the folder, and for each path that both hold. The owner can still write to all."""
    for path in (*new.rglob("*"), new):
        earlier = old / path.relative_to(new)
        if earlier.exists() and earlier.is_dir() == path.is_dir():
            copy_permissions(earlier, path)
            with suppress(OSError):
                path.chmod(mode_of(path) | stat.S_IWUSR)
