"""An epoch of syntax-at-capsnet against its textbook form. Both go through the product's loop."""

import copy
import ctypes
import platform
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from support.speed.textbook import textbook_form
from support.speed.timing import seconds_of
from syngraph.config import Precision
from syngraph.data.batching import graph_lengths, shuffled_batches
from syngraph.data.featurizer import Graph
from syngraph.data.options import ReadOptions
from syngraph.io.corpus import load_corpus
from syngraph.models.network import Network, to_batch
from syngraph.models.runtime import Runtime
from syngraph.presets import PRESETS
from syngraph.training.fit import build_model
from syngraph.training.graphs import featurize
from syngraph.training.optimizer import Optimizer
from syngraph.training.resolve import Plan, resolve
from syngraph.training.trainer import train_step

PRESET = "syntax-at-capsnet"
TURN = 10  # The forms take turns of so many steps, so that a drift in load hits all alike.


class Form:
    """One way to compute the network, trained from the same weights as the others."""

    def __init__(self, plan: Plan, network: Network, precision: Precision) -> None:
        self.plan, self.seconds = replace(plan, runtime=Runtime.choose("cpu", precision)), 0.0
        self.network = copy.deepcopy(network).train()
        self.optimizer = Optimizer(self.network, plan.config.training, steps=1)

    def take(self, steps: Sequence[list[int]], graphs: Sequence[Graph]) -> float:
        def train() -> None:
            for step in steps:
                train_step(self.network, self.optimizer, [graphs[at] for at in step], self.plan)

        return seconds_of(train)


def measure(data: Path, most_steps: int | None) -> Iterator[str]:
    _keep_all_freed_memory()
    plan = resolve(PRESETS[PRESET], load_corpus(data, ReadOptions(), {}), Runtime.choose("cpu"))
    torch.manual_seed(0)
    model, batch_size = build_model(plan), plan.config.training.batch_size
    graphs, _ = featurize(model, plan)
    lengths, network = graph_lengths(graphs), model.classifier.eval()
    padded = textbook_form(network, padded_to=max(lengths))
    sample = to_batch(random.Random(0).sample(graphs, batch_size), plan.runtime.device)
    with torch.no_grad():
        scores = (each(sample).sigmoid() for each in (padded, network))
        torch.testing.assert_close(*scores, atol=1e-5, rtol=0)

    epoch = shuffled_batches(lengths, texts=batch_size, seed=0, epoch=1)
    steps, fast = epoch[:most_steps], Form(plan, network, "auto")
    baselines = {
        f"padded to {max(lengths)} words": Form(plan, padded, "fp32"),
        "on the same batches": Form(plan, textbook_form(network, padded_to=None), "fp32"),
    }
    forms = [fast, *baselines.values()]
    for form in forms:
        form.take(steps[:2], graphs)
    for start in range(0, len(steps), TURN):
        for form in forms:
            form.seconds += form.take(steps[start : start + TURN], graphs)

    yield f"{PRESET}, {len(steps)} of an epoch's {len(epoch)} steps: {fast.seconds:.1f} s"
    for name, form in baselines.items():
        yield f"  textbook form {name}: {form.seconds:.1f} s, {form.seconds / fast.seconds:.1f}x"
    with FlopCounterMode(display=False, custom_mapping=_IN_PLACE) as counter:
        fast.take(steps, graphs)
    rate, peak = counter.get_total_flops() / fast.seconds, product_rate()
    yield f"  {rate / 1e9:.0f} of this processor's {peak / 1e9:.0f} GFLOPS: {rate / peak:.0%}"


def product_rate() -> float:
    """Operations a second in large fp32 matrix products, at best."""
    square = torch.randn(2_048, 2_048)
    return 2 * 2_048**3 / min(seconds_of(lambda: square @ square) for _ in range(10))


def _in_place_flops(total: torch.Size, first: torch.Size, second: torch.Size, **_: object) -> int:
    return 2 * first.numel() * second[-1]


_IN_PLACE = {torch.ops.aten.baddbmm_: _in_place_flops}


def _keep_all_freed_memory() -> None:
    """Or glibc would fault each large tensor in anew, which slows the textbook form severalfold."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # From malloc.h.
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
