"""Sending a run's settings and metrics to TensorBoard, MLflow or Weights & Biases."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from syngraph.config import Config
from syngraph.errors import InputError, SyngraphError
from syngraph.storage.manifest import Epoch

log = logging.getLogger(__name__)

_PROJECT, _TENSORBOARD_FOLDER = "syngraph", "runs"


@dataclass
class Tracker:
    """Accelerate's trackers, by name. One that fails midway is dropped, and training goes on."""

    services: dict[str, Any] = field(default_factory=dict)

    def log_settings(self, config: Config) -> None:
        plain = int | float | str
        values = {k: v if isinstance(v, plain) else str(v) for k, v in config.by_key().items()}
        self._call("store_init_configuration", values)

    def log_epoch(self, epoch: Epoch) -> None:
        metrics = epoch.model_dump(exclude={"epoch", "steps"}, exclude_none=True)
        self.log_metrics(metrics, epoch=epoch.epoch)

    def log_metrics(self, values: Mapping[str, float], *, epoch: int) -> None:
        self._call("log", dict(values), epoch)

    def finish(self) -> None:
        self._call("finish")

    def _call(self, method: str, *arguments: object) -> None:
        for name, service in list(self.services.items()):
            try:
                getattr(service, method)(*arguments)
            except Exception as error:  # Each library has errors of its own.
                log.warning("Training continues without %s: %s", name, error)
                del self.services[name]


NO_TRACKER = Tracker()


@contextmanager
def tracking(names: Sequence[str], out: Path) -> Iterator[Tracker]:
    """Enter before long work, so that a service which is not set up costs nothing."""
    tracker = Tracker()
    try:
        for name in dict.fromkeys(names):
            tracker.services[name] = _started(name, out)
        yield tracker
    finally:
        tracker.finish()


def _started(name: str, out: Path) -> Any:
    if find_spec(name) is None:
        raise InputError(f"--track {name} needs that library. Run: pip install {name}")
    from accelerate.tracking import MLflowTracker, TensorBoardTracker, WandBTracker

    service: Any
    if name == "tensorboard":
        # Runs in one folder would be drawn as one curve.
        folder = Path(_TENSORBOARD_FOLDER, f"{out.name}-{time.strftime('%Y%m%d-%H%M%S')}")
        if folder.resolve().is_relative_to(out):
            raise InputError(f"TensorBoard's logs go into {out}. Name another --out.")
        service = TensorBoardTracker(folder.name, folder.parent)
        log.info("Logging to %s. To watch: tensorboard --logdir %s", folder, folder.parent)
    elif name == "mlflow":
        service = MLflowTracker(_PROJECT, run_name=out.name)
    else:
        service = WandBTracker(_PROJECT, name=out.name)
    try:
        service.start()
    except Exception as error:
        raise SyngraphError(f"Cannot log to {name}: {error}") from None
    return service
