"""Where tasks run: in this process, in others on this machine, or on a Dask cluster."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, TypeVar

from syngraph.errors import InputError, SyngraphError

log = logging.getLogger(__name__)

Result = TypeVar("Result")

Workers = int | str | None
"""A number of processes, or the address of a Dask scheduler. ``None`` leaves it to the work."""

_IDLE_SECONDS, _CONNECT_SECONDS = 30, 10


@dataclass
class Pool:
    """Without an executor, a task runs here, when its result is asked for.

    Attributes:
        size: How many tasks can run at once.
        losses: The errors that mean that a worker, or the way to it, is gone.
    """

    executor: Executor | None = None
    size: int = 1
    losses: tuple[type[BaseException], ...] = ()
    _unfinished: set[Future[Any]] = field(default_factory=set)

    def submit(self, task: Callable[..., Result], *arguments: object) -> Callable[[], Result]:
        """Gives what waits for the result."""
        if self.executor is None:
            return partial(task, *arguments)
        with self._noticing_losses():
            future = self.executor.submit(task, *arguments)
        self._unfinished.add(future)
        return partial(self._result, future)

    def cancel(self) -> None:
        for future in self._unfinished:
            future.cancel()

    def _result(self, future: Future[Result]) -> Result:
        self._unfinished.discard(future)
        with self._noticing_losses():
            return future.result()

    @contextmanager
    def _noticing_losses(self) -> Iterator[None]:
        try:
            yield
        except self.losses as error:
            _processes.cache_clear()
            raise SyngraphError(
                f"The workers were lost ({type(error).__name__}), perhaps for want of memory. "
                "Run it again, with fewer."
            ) from None


@contextmanager
def pool_of(workers: Workers) -> Iterator[Pool]:
    if isinstance(workers, str):
        with _cluster(workers) as pool:
            yield pool
    elif workers is None or workers == 1:
        yield Pool()
    else:
        pool = Pool(_processes(workers), workers, (BrokenExecutor,))
        try:
            yield pool
        finally:
            pool.cancel()


def physical_cores() -> int:
    import joblib

    return int(joblib.cpu_count(only_physical_cores=True))


@cache
def _processes(count: int) -> Executor:
    """They are kept for the next split, since loading a parser takes seconds.

    loky spawns them on every system, and needs no ``if __name__ == "__main__"`` in a script.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    threads = os.environ.get("OMP_NUM_THREADS", str(max(1, physical_cores() // count)))
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads)
    executor: Executor = ProcessPoolExecutor(count, timeout=_IDLE_SECONDS, env=limits)
    return executor


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    """Its scheduler gives the tasks of a worker that dies to another."""
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. Install syngraph's extra 'dask'.")
    from distributed import CancelledError, Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not (threads := sum(client.nthreads().values())):
            log.warning("The cluster has no workers yet. Waiting for one.")
        yield Pool(client.get_executor(pure=False), max(1, threads), (KilledWorker, CancelledError))
