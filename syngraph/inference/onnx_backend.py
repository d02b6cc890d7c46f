"""An exported graph as a back end of the predictor."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnxruntime

from syngraph.config import Config, CustomConfig
from syngraph.data.batching import collate
from syngraph.data.featurizer import Graph
from syngraph.tasks.base import ENCODER_STATES
from syngraph.utils.parallel import physical_cores

_BATCH_TOKENS = 384  # More would take memory, and gain no speed.
_MAX_ROWS, _MAX_TOKENS = 32, 16_384
_MAX_THREADS = 8


class OnnxBackend:
    """Each batch runs on one core, and several at once."""

    def __init__(self, graph: Path | bytes, config: Config, batch_size: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It keeps a plan for each shape, and few recur.
        options.log_severity_level = 4  # An error is raised, and need not be printed too.
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.max_rows = 1 if takes_one_row(config) else batch_size or _MAX_ROWS

    def run(self, graphs: Sequence[Graph], outputs: Sequence[str]) -> list[Graph]:
        if tuple(outputs) == ENCODER_STATES:  # The graph encodes a batch's equal texts only once.
            return [{} for _ in graphs]

        def run(batch: list[int]) -> dict[int, Graph]:
            arrays = collate([graphs[at] for at in batch])
            inputs = {name: arrays[name] for name in self.inputs}
            rows = zip(batch, *self.session.run(outputs, inputs), strict=True)
            return {at: dict(zip(outputs, row, strict=True)) for at, *row in rows}

        # The largest go first, so that all cores finish at about the same time.
        batches = sorted(
            self._batches(graphs), key=lambda x: -len(x) * len(graphs[x[0]]["token_id"])
        )
        pool = ThreadPoolExecutor(min(physical_cores(), _MAX_THREADS) if len(batches) > 1 else 1)
        try:
            rows = {at: row for found in pool.map(run, batches) for at, row in found.items()}
        finally:
            pool.shutdown(cancel_futures=True)
        return [rows[at] for at in range(len(graphs))]

    def _batches(self, graphs: Sequence[Graph]) -> Iterator[list[int]]:
        """Each has texts with the same windows. Padding would move the last bit of a sum, which
        in int8 can round the other way, and so show in a score.
        """
        by_length: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for at in sorted(range(len(graphs)), key=lambda at: graphs[at]["token_id"].tobytes()):
            by_length[tuple(graphs[at]["window_token_count"])].append(at)
        for windows, rows in by_length.items():
            length = sum(windows)
            batch: list[int] = []
            texts: set[bytes] = set()
            for at in rows:
                text = graphs[at]["token_id"].tobytes()
                is_full = text not in texts and (len(texts) + 1) * length > _BATCH_TOKENS
                if batch and (is_full or len(batch) >= min(self.max_rows, _MAX_TOKENS // length)):
                    yield batch
                    batch, texts = [], set()
                batch.append(at)
                texts.add(text)
            yield batch


def takes_one_row(config: Config) -> bool:
    """PyG's pooling counts a batch's graphs in Python, so a custom head keeps the count it was
    traced with.
    """
    return isinstance(config.head, CustomConfig)
