"""Writing to a terminal, where users' text must stay text: tables, notes and errors."""

import errno
import io
import json
import logging
import shutil
import sys
import warnings
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from rich.cells import cell_len

from syngraph.cli.process import orderly_stops
from syngraph.errors import InputError, SyngraphError, command_line
from syngraph.utils.formatting import UNPRINTABLE, printable

_REMEDIES: dict[int | None, str] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), " Free some space, or write to another disk."),
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS), " Change the permissions, or choose another path."
    ),
}


def json_line(value: object) -> str:
    """JSON that reads back exactly, with accents as they are and control characters escaped."""
    line = json.dumps(value, ensure_ascii=False)
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def format_table(rows: Iterable[Sequence[str]], *, numeric: Collection[int] = ()) -> str:
    """Rows as columns of text. The columns in ``numeric`` are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return padding + cell if column in numeric else cell + padding

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in cells)


def text_width() -> int:
    """The width left for a text at the end of a table's line."""
    return max(40, shutil.get_terminal_size((120, 24)).columns - 40)


class NoteHandler(logging.Handler):
    """Prints the library's notes to whatever standard error is now, so above a progress bar.

    A warning is given once a command, however many folds or requests have cause for it.
    """

    def __init__(self) -> None:
        super().__init__()
        self._shown: deque[str] = deque(maxlen=100)

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())
        if record.levelno < logging.WARNING:
            print(message, file=sys.stderr)
        elif message not in self._shown:
            self._shown.append(message)
            print(f"Note: {message}", file=sys.stderr)


def set_up() -> None:
    """UTF-8 whatever the locale, and notes on standard error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # requests before 2.33 objects to chardet 7, though it works with it.
    warnings.filterwarnings("ignore", ".*doesn't match a supported version")
    log = logging.getLogger("syngraph")
    log.setLevel(logging.INFO)
    log.propagate = False
    others = [handler for handler in log.handlers if not isinstance(handler, NoteHandler)]
    log.handlers = [*others, NoteHandler()]


@contextmanager
def report_errors() -> Iterator[None]:
    """Exit with 2 for bad input or an unusable path, and with 1 for a job that failed."""
    try:
        with command_line(), orderly_stops():
            yield
    except BrokenPipeError:
        raise  # Click ends quietly, as `| head` expects.
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}.{_REMEDIES.get(error.errno, '')}", 2)
    except ModuleNotFoundError as error:
        _fail(
            f"This needs {error.name}, which is not installed. To read files, evaluate and draw "
            "with an export, run pip install './runtime[files]' in a clone of syngraph. For "
            "everything else, run pip install . in a new environment.",
            2,
        )
    except SyngraphError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)


def _fail(message: str, status: int) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
