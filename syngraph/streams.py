"""Batches side by side on a CPU, where one small batch would keep several cores waiting."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

STREAM_PIECES = 768
"""Enough to multiply at full speed, and few enough for an encoder's layer to stay in the cache."""

_MOST_STREAMS = 4  # Any more would wait for Python's lock.


def side_by_side(
    compute: Callable[[Item], Result], items: Sequence[Item], device: torch.device
) -> list[Result]:
    """``compute`` for each item, without gradients, and under the caller's autocast."""
    threads, kind = torch.get_num_threads(), device.type
    streams = min(threads, len(items), _MOST_STREAMS) if kind == "cpu" else 1
    precision = torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)

    def one(item: Item) -> Result:
        with torch.no_grad(), torch.autocast(kind, *precision):
            return compute(item)

    def share_cores() -> None:
        torch.get_num_threads()  # A thread's first call resets its number.
        torch.set_num_threads(threads // streams)

    if streams <= 1:
        return list(map(one, items))
    pool = ThreadPoolExecutor(streams, initializer=share_cores)
    try:
        return list(pool.map(one, items))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # It is also what new threads start with.
