"""A network as a back end of the predictor."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from torch_geometric.data import Batch

from syngraph.config import Config, CustomConfig, EncoderConfig
from syngraph.data.batching import graph_lengths, same_tokens, sorted_batches
from syngraph.data.featurizer import Graph
from syngraph.data.target_arrays import BIO_TAGS
from syngraph.models.network import Network, to_batch
from syngraph.models.runtime import Runtime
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
        network: Network,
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

    def logits(self, graphs: Sequence[Graph]) -> np.ndarray:
        return self._run(self.network, graphs, np.zeros((len(graphs), self.network.labels)))

    def with_familiarity(self, graphs: Sequence[Graph]) -> np.ndarray:
        network = self.network

        def both(batch: Batch) -> Tensor:
            hidden = network.hidden_states(batch)
            logits = network.head.logits(hidden, batch).float()
            return torch.column_stack([logits, network.familiarity(hidden)])

        return self._run(both, graphs, np.zeros((len(graphs), network.labels + 1)))

    def embed(self, graphs: Sequence[Graph]) -> np.ndarray:
        out = np.zeros((len(graphs), self.network.embedding_width), np.float32)
        return self._run(self.network.embed, graphs, out)

    def encoded(self, graphs: Sequence[Graph]) -> Sequence[Graph]:
        features = self.network.to(self.runtime.device).eval().features
        with self._autocast():
            return features.with_states(graphs)

    def tag_logits(self, graphs: Sequence[Graph]) -> list[np.ndarray]:
        features, finder = self.network.features, self.network.finder
        assert finder is not None
        counts = [graph["word_count"].item() for graph in graphs]
        longest = max(counts, default=0)

        def padded_logits(batch: Batch) -> Tensor:
            logits = finder(features(batch))
            return pad(logits, (0, 0, 0, longest - logits.size(1)))

        out = self._run(padded_logits, graphs, np.zeros((len(graphs), longest, len(BIO_TAGS))))
        return [logits[:count] for logits, count in zip(out, counts, strict=True)]

    def _autocast(self) -> torch.autocast:
        runtime = self.runtime
        return torch.autocast(runtime.device.type, torch.bfloat16, enabled=runtime.predicts_in_bf16)

    def _run(
        self, compute: Callable[[Batch], Tensor], graphs: Sequence[Graph], out: np.ndarray
    ) -> np.ndarray:
        device = self.runtime.device
        network = self.network.to(device).eval()
        if self.cache != "off":
            with self.runtime.autocast():  # The states that training cached.
                graphs = network.features.with_cached_states(graphs, self.cache)
        texts = same_tokens(graphs)
        lengths = graph_lengths(graphs[rows[0]] for rows in texts)
        batches = [
            [row for at in batch for row in texts[at]]
            for batch in sorted_batches(lengths, texts=self.max_texts, words=self.max_words)
        ]

        def fill(batch: list[int]) -> None:
            out[batch] = compute(to_batch([graphs[at] for at in batch], device)).float().cpu()

        with self._autocast():
            thread_map(fill, batches, device, serial=self.serial)
        return out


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
