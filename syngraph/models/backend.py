"""A network as a back end of the predictor."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from syngraph.config import Config, CustomConfig, EncoderConfig
from syngraph.data.batching import graph_lengths, same_tokens, sorted_batches
from syngraph.data.featurizer import Graph
from syngraph.models.network import BaseNetwork, to_batch
from syngraph.models.runtime import Runtime
from syngraph.tasks.base import ENCODER_STATES
from syngraph.utils.cache import CacheMode

Result = TypeVar("Result")

CPU_BATCH_TOKENS = 768
"""Enough to multiply at full speed, and few enough for an encoder's layer to stay in the cache."""

_BATCH_TEXTS = 128
_MAX_THREADS = 4  # Any more would wait for Python's lock.


class TorchBackend:
    """``cache`` is for a frozen encoder's hidden states, which are kept in half precision."""

    def __init__(
        self,
        network: BaseNetwork,
        config: Config,
        runtime: Runtime,
        batch_size: int | None = None,
        cache: CacheMode = "off",
    ) -> None:
        self.network, self.runtime, self.cache = network, runtime, cache
        self.max_texts, self.max_words = batch_size or _BATCH_TEXTS, config.training.max_batch_words
        if runtime.device.type == "cpu" and isinstance(config.features, EncoderConfig):
            self.max_words = min(self.max_words, CPU_BATCH_TOKENS)
        # A user's module may not be safe in several threads.
        self.serial = any(isinstance(slot, CustomConfig) for slot in (config.context, config.head))

    def run(self, graphs: Sequence[Graph], outputs: Sequence[str]) -> list[Graph]:
        device = self.runtime.device
        network = self.network.to(device).eval()
        if self.cache != "off":
            with self.runtime.autocast():  # The states that training cached.
                graphs = network.features.with_cached_states(graphs, self.cache)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.runtime.predicts_in_bf16):
            if tuple(outputs) == ENCODER_STATES:
                encoded = network.features.with_states(graphs)
                return [{name: x[name] for name in outputs if name in x} for x in encoded]
            results: list[Graph] = [{} for _ in graphs]

            def fill(batch: list[int]) -> None:
                own: Sequence[Graph] = [graphs[at] for at in batch]
                if (
                    len(own) == 1
                    and len(own[0]["window_token_count"]) > 1
                    and "token_state" not in own[0]
                ):
                    own = network.features.with_states(own)  # A few windows at a time is quicker.
                found = network.outputs(to_batch(own, device), outputs)
                for name, rows in found.items():
                    for at, row in zip(batch, rows.float().cpu().numpy(), strict=True):
                        results[at][name] = row

            thread_map(fill, self._batches(graphs), device, serial=self.serial)
        return results

    def _batches(self, graphs: Sequence[Graph]) -> list[list[int]]:
        texts = same_tokens(graphs)
        lengths = graph_lengths(graphs[rows[0]] for rows in texts)
        batches = sorted_batches(lengths, texts=self.max_texts, words=self.max_words)
        return [[row for at in batch for row in texts[at]] for batch in batches]


def thread_map(
    compute: Callable[[list[int]], Result],
    batches: Sequence[list[int]],
    device: torch.device,
    *,
    serial: bool = False,
) -> list[Result]:
    """``compute`` for each batch, without gradients, and under the caller's autocast.

    A CPU runs several at once, since one small batch would keep its cores waiting.
    """
    cores, kind = torch.get_num_threads(), device.type
    threads = 1 if serial or kind != "cpu" else min(cores, len(batches), _MAX_THREADS)
    precision = torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)

    def one(batch: list[int]) -> Result:
        with torch.no_grad(), torch.autocast(kind, *precision):
            return compute(batch)

    def share_cores() -> None:
        torch.get_num_threads()  # A thread's first call resets its number.
        torch.set_num_threads(cores // threads)

    if threads <= 1:
        return list(map(one, batches))
    pool = ThreadPoolExecutor(threads, initializer=share_cores)
    try:
        return list(pool.map(one, batches))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # It is also what new threads start with.
