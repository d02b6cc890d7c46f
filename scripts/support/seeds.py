"""Running a benchmark's part once for each seed."""

import time
from collections.abc import Callable, Iterator, Sequence
from statistics import mean, stdev

import click

Result = tuple[str, float]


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
