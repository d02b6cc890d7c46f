"""Tuning the command's own process. A library must not do this to its caller."""

import atexit
import ctypes
import gc
import os
import platform
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_stops: list[BaseException] = []


@contextmanager
def heavy_imports() -> Iterator[None]:
    """Pause the garbage collector, since these imports make a million long-lived objects."""
    if "torch" in sys.modules:
        yield
        return
    atexit.register(gc.freeze)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
    if _stops:  # Some library swallowed it.
        raise _stops[0]


@contextmanager
def orderly_stops() -> Iterator[None]:
    """Within it, SIGTERM and SIGHUP unwind as Ctrl-C does, and so leave nothing half-written.

    A library that is stopped while it loads may raise some other error, which is then not shown.
    """

    def stop(number: int, frame: FrameType | None) -> None:
        _stops.append(KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number))
        raise _stops[-1]

    earlier = {
        number: signal.signal(number, stop)
        for number in signal.Signals
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP")
        and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
        and threading.current_thread() is threading.main_thread()
    }
    try:
        yield
    except Exception:
        if _stops:
            raise _stops[0] from None
        raise
    finally:
        _stops.clear()
        for number, handler in earlier.items():
            signal.signal(number, handler)


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the system, only to fault them in again.

    Thresholds that the user has set are left alone.
    """
    chosen = {"MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"} & os.environ.keys()
    if platform.libc_ver()[0] == "glibc" and not chosen:
        trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 512 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)
