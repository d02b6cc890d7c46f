"""Writing to a terminal, where users' text must stay text."""

import io
import json
import logging
import re
import sys
from collections.abc import Collection, Iterable, Sequence

from rich.cells import cell_len, set_cell_size

# Control characters, and the marks that reverse the direction of what follows them.
_COMMANDS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """One line, with whatever a terminal would obey spelled out as ``\\x1b``."""
    return _COMMANDS.sub(lambda found: ascii(found[0])[1:-1], text)


def json_line(value: object) -> str:
    """JSON that reads back exactly, with accents legible and commands escaped."""
    line = json.dumps(value, ensure_ascii=False)
    return _COMMANDS.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def shortened(text: str, width: int) -> str:
    text = inert(" ".join(text.split()))
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def aligned(rows: Iterable[Sequence[str]], *, numeric: Collection[int] = ()) -> str:
    """Rows as columns of text. The columns in ``numeric`` are aligned to the right."""
    cells = [[inert(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return padding + cell if column in numeric else cell + padding

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in cells)


class Notes(logging.Handler):
    """Prints the library's notes to whatever standard error is now, so above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Note: " if record.levelno >= logging.WARNING else ""
        print(prefix + inert(record.getMessage()), file=sys.stderr)


def set_up() -> None:
    """UTF-8 whatever the locale, and notes on standard error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("syngraph")
    log.setLevel(logging.INFO)
    log.propagate = False
    if not any(isinstance(handler, Notes) for handler in log.handlers):
        log.addHandler(Notes())
