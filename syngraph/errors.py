"""The errors a user can act on. Each message names the place, the cause and the remedy."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import extract_tb

_in_command = threading.Event()  # Unlike a context variable, it applies to every thread.


class SyngraphError(Exception):
    """The base of every error that syngraph raises on purpose."""


class InputError(SyngraphError, ValueError):
    """A file, folder, option or argument cannot be used as it is."""


class DownloadError(SyngraphError):
    """A parser, an encoder or a set of vectors could not be fetched."""


class TrainingError(SyngraphError):
    """Training could not continue."""


def reason(error: Exception) -> str:
    """For another library's error. A bare assertion has no message, but its line says much."""
    return str(error) or f"{type(error).__name__} at `{extract_tb(error.__traceback__)[-1].line}`"


def option(name: str, value: object = None) -> str:
    """An option as the user would write it: ``--max-words 50``, or in Python ``max_words=50``."""
    flag = f"--{name.replace('_', '-')}"
    return by_interface(
        command=flag if value is None or value is True else f"{flag} {value}",
        python=f"{name}=" if value is None else f"{name}={value!r}",
    )


def by_interface(*, command: str, python: str) -> str:
    """For a remedy that differs by more than an option's spelling."""
    return command if _in_command.is_set() else python


@contextmanager
def command_line() -> Iterator[None]:
    """Within it, messages name flags, and not Python's arguments."""
    restore = _in_command.set if _in_command.is_set() else _in_command.clear
    _in_command.set()
    try:
        yield
    finally:
        restore()
