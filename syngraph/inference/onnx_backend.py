"""An exported graph as a back end of the predictor."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

from syngraph.config import Config, CustomConfig
from syngraph.data.batching import collate
from syngraph.data.featurizer import Graph
from syngraph.utils.parallel import physical_cores

_BATCH_TOKENS = 384  # More would take memory, and gain no speed.
_MAX_ROWS = 32
_MAX_THREADS = 8


class OnnxBackend:
    """Each batch runs on one core, and several at once."""

    def __init__(self, graph: Path | bytes, config: Config, batch_size: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It keeps a plan for each shape, and few recur.
        options.log_severity_level = 4  # An error is raised, and need not be printed too.
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.max_rows = 1 if takes_one_row(config) else batch_size or _MAX_ROWS

    def logits(self, graphs: Sequence[Graph]) -> np.ndarray:
        return np.array(self._rows(graphs, "logits"), np.float64)

    def with_familiarity(self, graphs: Sequence[Graph]) -> np.ndarray:
        return np.array(self._rows(graphs, "logits", "familiarity"), np.float64)

    def encoded(self, graphs: Sequence[Graph]) -> Sequence[Graph]:
        """The graph takes no states. It encodes the rows of a batch that share a text once."""
        return graphs

    def tag_logits(self, graphs: Sequence[Graph]) -> list[np.ndarray]:
        rows = self._rows(list(map(_with_empty_target, graphs)), "tag_logits")
        return [row[: graph["word_count"].item()] for row, graph in zip(rows, graphs, strict=True)]

    def run(self, graphs: Sequence[Graph], *outputs: str) -> np.ndarray:
        """As one batch, with the outputs side by side."""
        batch = collate(graphs)
        inputs = {each.name: batch[each.name] for each in self.session.get_inputs()}
        return np.column_stack(self.session.run(outputs, inputs))

    def _rows(self, graphs: Sequence[Graph], *outputs: str) -> list[np.ndarray]:
        def run(batch: list[int]) -> dict[int, np.ndarray]:
            return dict(zip(batch, self.run([graphs[at] for at in batch], *outputs), strict=True))

        batches = list(self._batches(graphs))
        pool = ThreadPoolExecutor(min(physical_cores(), _MAX_THREADS) if len(batches) > 1 else 1)
        try:
            rows = {at: row for found in pool.map(run, batches) for at, row in found.items()}
        finally:
            pool.shutdown(cancel_futures=True)
        return [rows[at] for at in range(len(graphs))]

    def _batches(self, graphs: Sequence[Graph]) -> Iterator[list[int]]:
        """Each has one number of tokens. Padding would move the last bit of a sum, which in int8
        can round the other way, and so show in a score.
        """
        by_length: dict[int, list[int]] = defaultdict(list)
        for at in sorted(range(len(graphs)), key=lambda at: graphs[at]["token_id"].tobytes()):
            by_length[len(graphs[at]["token_id"])].append(at)
        for length, rows in by_length.items():
            batch: list[int] = []
            texts: set[bytes] = set()
            for at in rows:
                text = graphs[at]["token_id"].tobytes()
                is_full = text not in texts and (len(texts) + 1) * length > _BATCH_TOKENS
                if batch and (is_full or len(batch) == self.max_rows):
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


def _with_empty_target(graph: Graph) -> Graph:
    """The finder reads none of these, but shares its graph with the layers that do."""
    zeros = np.zeros((graph["word_count"].item(), 1), np.int64)
    return graph | {"target_mask": zeros > 0, "line_distance": zeros, "tree_distance": zeros}
