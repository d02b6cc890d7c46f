from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import torch

from support.speed import (
    exporting,
    help_desk,
    predicting,
    recipes,
    routing,
    runtime,
    scaling,
    training,
)
from syngraph.cli.terminal import report_errors

PARTS = (
    "train",
    "predict",
    "launch",
    "summarize",
    "export",
    "runtime",
    "recipes",
    "help-desk",
    "workers",
    "rows",
    "whole",
    "routing",
)
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("data", type=_FOLDER)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--model", type=Path, help="A trained default model, to spare training one.")
@click.option("--steps", type=click.IntRange(min=2), help="For routing, in place of a whole epoch.")
@click.option("--also", type=_FOLDER, multiple=True, help="For export, another corpus like DATA.")
@click.option("--work", type=Path, help="For export, a folder to keep and reuse its models in.")
@report_errors()
def benchmark(
    data: Path,
    parts: tuple[str, ...],
    model: Path | None,
    steps: int | None,
    also: tuple[Path, ...],
    work: Path | None,
) -> None:
    """Time syngraph against its baselines. DATA is a folder with train, val and test files."""
    processor = torch.cpu.get_capabilities().get("cpu_name", "CPU")
    click.echo(f"{processor}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    with TemporaryDirectory() as folder:
        exports = exporting.measure([data, *also], work or Path(folder))
        for line in _lines(data, set(parts or PARTS), model, steps, Path(folder), exports):
            click.echo(line)


def _lines(
    data: Path,
    parts: set[str],
    given: Path | None,
    steps: int | None,
    folder: Path,
    exports: Iterator[str],
) -> Iterator[str]:
    model = given if given and "train" not in parts else folder / "model"
    if model != given and parts & {"train", "predict", "launch", "summarize"}:
        seconds = training.train_default(data, model)
        if "train" in parts:
            yield from training.measure(data, model, seconds)
    if "predict" in parts:
        yield from predicting.measure(data, model)
    if "launch" in parts:
        yield from predicting.measure_launch(model)
    if "summarize" in parts:
        yield predicting.measure_summary(data, model)
    if "export" in parts:
        yield from exports
    if "runtime" in parts:
        yield from runtime.measure(folder)
    if "recipes" in parts:
        yield from recipes.measure(data, folder)
    if "help-desk" in parts:
        yield from help_desk.measure(data, folder)
    if "workers" in parts:
        yield from scaling.measure_workers(data, folder)
    if "rows" in parts:
        yield from scaling.measure_rows(data, folder)
    if "whole" in parts:
        yield scaling.measure_whole(data, folder)
    if "routing" in parts:  # Last, since it changes how this process allocates.
        yield from routing.measure(data, steps)


benchmark(prog_name="benchmark-speed")
