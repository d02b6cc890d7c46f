"""From raw files to a saved default model, against fine-tuning its encoder with ``Trainer``."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from support.speed.timing import cold_cache, run_python, run_syngraph
from syngraph.config import EncoderConfig
from syngraph.models.features.encoder_download import find_encoder
from syngraph.storage.manifest import MODEL

SAMPLED_STEPS = 30


def train_default(data: Path, model: Path, *options: str) -> float:
    """The seconds from launch until the model is saved, with nothing cached."""
    with cold_cache() as cache:
        launched = time.time()
        run_syngraph("train", data, "--out", model, "--device=cpu", *options, cache=cache)
    return (model / MODEL.manifest).stat().st_mtime - launched


def measure(data: Path, model: Path, seconds: float) -> Iterator[str]:
    accuracy = json.loads(run_syngraph("evaluate", model, data, "--json").stdout)["accuracy"]
    yield f"raw files to a saved default model: {seconds:.0f} s, test accuracy {accuracy:.1%}"

    def stock(sampling: str, steps: int) -> dict[str, float]:
        encoder, out = find_encoder(EncoderConfig().auto_english), model.with_name("stock")
        ran = run_python("-m", "support.speed.stock_trainer", data, encoder, out, sampling, steps)
        return dict(json.loads(ran.stdout))

    estimate = stock("random", SAMPLED_STEPS)["training"]
    yield (
        f"  Trainer, batches at random, estimated from {SAMPLED_STEPS} steps: {estimate:.0f} s, "
        f"{estimate / seconds:.1f}x"
    )
    launched = time.time()
    grouped = stock("group_by_length", 0)
    taken = grouped["saved"] - launched
    yield (
        f"  Trainer, batches by length: {taken:.0f} s, {taken / seconds:.1f}x, "
        f"test accuracy {grouped['accuracy']:.1%}"
    )
