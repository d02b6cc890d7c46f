"""The file that --out or --report names, and checks that writing it destroys nothing."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from syngraph.errors import InputError
from syngraph.utils.files import atomic_file
from syngraph.utils.stamp import is_unedited_result, stamp

_PAGES_AND_PICTURES = (".html", ".svg", ".png")  # Nobody keeps rows or labels in these.


@dataclass(frozen=True)
class Destination:
    """It is checked when it is made, so make it before any long work.

    Attributes:
        out: ``None`` stands for standard output.
        source: The file or folder that the command reads. ``None`` may be standard input.
        model: The folder of the model that the command uses.
        overwrite: Whether to replace a file that may hold someone's work.
    """

    out: Path | None
    source: Path | None
    model: Path | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        self._check()

    @contextmanager
    def writing(self) -> Iterator[Path | None]:
        if self.out is None:
            yield None
            return
        with atomic_file(self.out) as path:
            yield path
            self._check()  # Someone may have saved the file in the meantime.
            if path.is_file():
                stamp(path)

    def _check(self) -> None:
        out, source = self.out, self.source
        if out is None or not out.is_file():
            return
        if _is_source(out, source):
            raise InputError(f"Writing {out} would replace the input. Choose another file.")
        if self.model and _is_part_of_model(out, self.model):
            raise InputError(f"{out} is part of the model {self.model}. Choose another file.")
        if is_unedited_result(out):
            return
        if source and source.is_dir() and _is_in_folder(out, source):
            raise InputError(
                f"Writing {out} would replace a file of the input folder {source}. "
                "Choose another file."
            )
        may_hold_work = out.stat().st_size and out.suffix.lower() not in _PAGES_AND_PICTURES
        if may_hold_work and not self.overwrite:
            raise InputError(
                f"{out} already exists, and it may hold labels or other work that would be lost. "
                "Choose another file, or pass --overwrite to replace it."
            )


def _is_source(out: Path, source: Path | None) -> bool:
    try:
        if source is None or source == Path("-"):
            return os.path.samestat(os.fstat(sys.stdin.fileno()), out.stat())
        return out.samefile(source)
    except (OSError, ValueError, AttributeError):  # Standard input is closed, or is not a file.
        return False


def _is_in_folder(out: Path, folder: Path) -> bool:
    from syngraph.io.formats.text_folder import all_files

    return any(map(out.samefile, all_files(folder)))


def _is_part_of_model(out: Path, model: Path) -> bool:
    """The report does not count, because ``evaluate`` may write that again."""
    from syngraph.api.model_folder import format_of
    from syngraph.storage.manifest import REPORT

    path, folder = out.resolve(), model.resolve()
    if not path.is_relative_to(folder) or path == folder / REPORT:
        return False
    return format_of(folder).owns(folder, path.relative_to(folder).as_posix())
