"""Predictions on a Dask cluster, each of whose workers loads the model for itself."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path
from typing import Any

from syngraph.api.model_folder import PredictorOptions, format_of, load_model
from syngraph.data.example import Example
from syngraph.errors import InputError, command_line
from syngraph.inference.predictor import Predictor
from syngraph.utils.folder_format import file_digest
from syngraph.utils.parallel import worker_pool
from syngraph.utils.progress import no_progress_bars, progress_bar

_ROWS_PER_TASK, _TASKS_PER_WORKER = 512, 2
_ONE_AT_A_TIME = threading.Lock()  # A Dask worker has several threads, and one model.


def predict_on_cluster(
    address: str, folder: Path, options: PredictorOptions, examples: Sequence[Example]
) -> Iterator[Any]:
    """Yield what ``Predictor.predict`` would."""
    kind = format_of(folder)
    model = folder.resolve(), file_digest(folder / kind.manifest)
    with worker_pool(address) as pool, progress_bar("Predicting", len(examples)) as advance:
        pending: deque[Future[list[Any]]] = deque()
        for start in range(0, len(examples), _ROWS_PER_TASK):
            end = start + _ROWS_PER_TASK
            pending.append(pool.executor.submit(_predict, *model, options, examples[start:end]))
            while len(pending) > (_TASKS_PER_WORKER * pool.size if end < len(examples) else 0):
                predictions = pending.popleft().result()
                advance(len(predictions))
                yield from predictions


def _predict(
    folder: Path, digest: str, options: PredictorOptions, examples: Sequence[Example]
) -> list[Any]:
    with _ONE_AT_A_TIME, command_line(), no_progress_bars():
        return list(_load(folder, digest, options).predict(examples))


@lru_cache(maxsize=1)
def _load(folder: Path, digest: str, options: PredictorOptions) -> Predictor:
    kind = format_of(folder)
    if not kind.found_in(folder) or file_digest(folder / kind.manifest) != digest:
        raise InputError(
            f"A worker cannot find this model at {folder}. Put it in a folder that all workers can "
            "read."
        )
    return options.predictor(load_model(folder), workers=1)
