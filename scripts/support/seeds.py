"""Running a benchmark's part once for each seed."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import click

from syngraph.cli.options import together

Result = tuple[str, float]


def benchmark_options(parts: Iterable[str], default: str) -> Callable[..., Any]:
    """``default`` says which parts run if none is named."""
    return together(
        click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path)),
        click.option(
            "--part",
            "parts",
            multiple=True,
            type=click.Choice(list(parts)),
            help=f"Repeat it for more.  [default: {default}]",
        ),
        click.option("--seed", "seeds", multiple=True, default=[0, 1, 2], show_default=True),
        click.option(
            "--split", type=click.Choice(["test", "val"]), default="test", show_default=True
        ),
    )


def print_results(part: Callable[[int], Iterator[Result]], seeds: Sequence[int]) -> None:
    """Each as it comes, and then their means."""
    results: dict[str, list[float]] = {}
    started = time.perf_counter()
    for seed in seeds:
        for name, value in part(seed):
            results.setdefault(name, []).append(value)
            click.echo(f"{name}, seed {seed}: {value:.2f} ({time.perf_counter() - started:.0f} s)")
            started = time.perf_counter()
    for name, values in results.items() if len(seeds) > 1 else ():
        click.echo(f"{name}, mean of {len(values)}: {mean(values):.2f} ± {stdev(values):.2f}")
