"""The measurements of ``scripts/benchmark-speed``. Both forms go through the product's own loop."""

import copy
import statistics
from collections.abc import Sequence
from pathlib import Path

import click
import torch
from torch_geometric.data import Batch, Data

from support.textbook import textbook_form
from syngraph.cli import terminal
from syngraph.cli.errors import reported
from syngraph.config import Precision
from syngraph.corpus.reading import ReadOptions
from syngraph.jobs.data import TrainingData
from syngraph.model import Network
from syngraph.presets import PRESETS
from syngraph.runtime import Runtime
from syngraph.trained.model import TrainedModel
from syngraph.training.checkpoint import Run, Tally
from syngraph.training.fit import set_up
from syngraph.training.loop import labelled, train_steps
from syngraph.training.optimizer import Optimizer

PRESET = "syntax-at-capsnet"
WARM_UP_ROWS = 100


@click.command()
@click.argument("data", type=Path)
@reported()
def benchmark(data: Path) -> None:
    terminal.set_up()
    corpus, config = TrainingData.open(data, {}, ReadOptions()).parsed_for(PRESETS[PRESET], None)
    torch.manual_seed(config.training.seed)
    model, train, _ = set_up(corpus, config, preset=PRESET)
    graphs = labelled(model.graphs([example.tree for example in train]), train, model)
    longest = max(graph.num_nodes for graph in graphs)
    fast = model.network.eval()
    textbook = textbook_form(fast, padded_to=longest)

    sample = Batch.from_data_list(graphs[: config.training.batch_size])
    with torch.no_grad():
        torch.testing.assert_close(textbook(sample), fast(sample), atol=1e-5, rtol=0)

    # The fast form runs on both sides of the baseline, so that a drift in load shows.
    before = first_epoch(model, fast, graphs, "auto")
    baseline = first_epoch(model, textbook, graphs, "fp32")
    after = first_epoch(model, fast, graphs, "auto")
    in_fp32 = first_epoch(model, fast, graphs, "fp32")

    timed = {
        f"textbook, fp32, padded to {longest} words": baseline,
        "fast, before": before,
        "fast, after": after,
        "fast, fp32": in_fp32,
    }
    rows = [
        (
            name,
            f"{e.seconds:.1f}",
            f"{baseline.seconds / e.seconds:.1f}x",
            f"{e.loss / len(graphs):.4f}",
        )
        for name, e in timed.items()
    ]
    processor = torch.cpu.get_capabilities().get("cpu_name", "CPU")
    click.echo(
        f"One epoch: {len(graphs):,} texts in {baseline.steps} steps, on {processor} with "
        f"{torch.get_num_threads()} threads and torch {torch.__version__}\n"
    )
    click.echo(terminal.aligned([("form", "seconds", "speed", "loss"), *rows], numeric={1, 2, 3}))
    ratio = baseline.seconds / statistics.mean([before.seconds, after.seconds])
    click.echo(f"\nThe fast form is {ratio:.1f} times faster.")


def first_epoch(
    model: TrainedModel, network: Network, graphs: Sequence[Data], precision: Precision
) -> Tally:
    """From the same weights each time, after a few untimed steps on a spare copy."""
    runtime, settings = Runtime.choose("cpu", precision), model.info.settings.training
    for rows in (graphs[:WARM_UP_ROWS], graphs):
        fresh = TrainedModel(model.info, copy.deepcopy(network))
        torch.manual_seed(settings.seed)
        optimizer = Optimizer(fresh.network, settings, steps=len(rows))
        tally = train_steps(Run(fresh, optimizer, runtime.device), rows, runtime)
    return tally


if __name__ == "__main__":
    benchmark()
