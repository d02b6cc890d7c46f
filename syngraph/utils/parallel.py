"""Pools of workers: processes on this machine, or a Dask cluster."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from multiprocessing import Pipe, resource_tracker
from typing import Any, NamedTuple

from syngraph.errors import InputError, SyngraphError, option

log = logging.getLogger(__name__)

Workers = int | str | None
"""A number of processes, or the address of a Dask scheduler. With ``None``, the job decides."""

_IDLE_SECONDS, _CONNECT_SECONDS = 30, 10


class Pool(NamedTuple):
    """``size`` tasks can run at once."""

    executor: Executor
    size: int


def worker_pool(workers: int | str) -> AbstractContextManager[Pool]:
    return _cluster(workers) if isinstance(workers, str) else _local(workers)


def physical_cores() -> int:
    import joblib

    return int(joblib.cpu_count(only_physical_cores=True))


@contextmanager
def _local(count: int) -> Iterator[Pool]:
    executor, lifeline = _processes(count)
    try:
        with _blocking_ctrl_c():  # Workers inherit this until they have started.
            executor.submit(int)
        yield Pool(executor, count)
    except BaseException as error:
        _processes.cache_clear()
        lifeline.send(None)  # loky's kill_workers prints a traceback if tasks are waiting.
        executor.shutdown(wait=False)
        if isinstance(error, BrokenExecutor):
            raise SyngraphError(
                f"A worker died, perhaps from lack of memory. Try fewer {option('workers')}."
            ) from None
        raise


@cache
def _processes(count: int) -> tuple[Any, Any]:
    """They are kept for the next split, since loading a parser takes seconds.

    loky spawns them on every system, and needs no ``if __name__ == "__main__"`` in a script.
    They end when the pipe that comes with them is written to, or closes with this process.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    # loky replaces a worker whose memory has grown, as on long texts, and loses no work.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    threads = os.environ.get("OMP_NUM_THREADS", str(max(1, physical_cores() // count)))
    watched, lifeline = Pipe(duplex=False)
    executor = ProcessPoolExecutor(
        count,
        timeout=_IDLE_SECONDS,
        env=dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads),
        initializer=_start_worker,
        initargs=(watched,),
    )
    return executor, lifeline


def _start_worker(lifeline: Any) -> None:
    def end_with_parent() -> None:
        with suppress(OSError):
            lifeline.poll(None)
        os._exit(1)

    # Ctrl-C is for the parent, which ends them if they are busy.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def _blocking_ctrl_c() -> Iterator[None]:
    if not hasattr(signal, "pthread_sigmask"):  # Windows.
        yield
        return
    resource_tracker.ensure_running()  # Starting it would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    """Its scheduler gives the tasks of a worker that dies to another."""
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. Install syngraph's extra 'dask'.")
    from distributed import CancelledError, Client, KilledWorker

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It logs tracebacks.
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not (threads := sum(client.nthreads().values())):
            log.warning("The cluster has no workers yet. Waiting for one.")
        try:
            yield Pool(client.get_executor(pure=False), max(1, threads))
        except (KilledWorker, CancelledError):
            raise SyngraphError(
                f"The cluster at {address} is gone, or its workers keep dying. See their logs."
            ) from None
