"""The measurements of ``scripts/benchmark-serving``."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice, takewhile
from pathlib import Path
from typing import Any

import click
import numpy as np
import requests

from support.speed.timing import run_syngraph

CLIENTS, EXPLANATIONS, IDLE_REQUESTS, PAUSE_SECONDS = 16, 2, 100, 0.05


@click.command()
@click.argument("model", type=Path)
@click.argument("file", type=Path)
@click.option(
    "--requests", "count", default=2_000, type=click.IntRange(1), help="From all clients."
)
@click.option("--words", default=400, type=click.IntRange(1), help="In the text to explain.")
def benchmark(model: Path, file: Path, count: int, words: int) -> None:
    """Send FILE's texts to a server, one a request: from many clients, and beside explanations."""
    lines = run_syngraph("predict", model, file, "--format=jsonl").stdout.splitlines()
    expected = [line for line in map(json.loads, lines) if line["label"] is not None]
    with serving(model) as url:
        many_clients(url, expected, count)
        beside_explanations(url, [line["text"] for line in expected], words)


@contextmanager
def serving(model: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "syngraph", "serve", str(model), "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr is not None
        try:
            addresses = (re.search(r"http://[\d.]+:\d+", line) for line in server.stderr)
            yield next(found[0] for found in addresses if found)
        finally:
            server.terminate()


def ask(url: str, text: str, **options: str) -> tuple[float, dict[str, Any]]:
    """The wait, and the result."""
    started = time.perf_counter()
    answer = requests.post(url, json={"texts": [text], **options}, timeout=600)
    answer.raise_for_status()
    return time.perf_counter() - started, answer.json()["results"][0]


def many_clients(url: str, expected: list[dict[str, Any]], count: int) -> None:
    def check(line: dict[str, Any]) -> tuple[float, bool, float]:
        wait, found = ask(f"{url}/predict", line["text"])
        gap = max(abs(found["scores"][x] - score) for x, score in line["scores"].items())
        return wait, found["labels"] == line["labels"], gap

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        waits, same, gaps = zip(*clients.map(check, islice(cycle(expected), count)), strict=True)
    click.echo(
        f"{count:,} requests from {CLIENTS} clients, without an error, in "
        f"{time.perf_counter() - started:.0f} s; median wait {np.median(waits):.2f} s\n"
        f"{sum(same):,} have predict's labels, and scores differ by at most {max(gaps):.0e}"
    )


def beside_explanations(url: str, texts: list[str], words: int) -> None:
    """One client predicts while another has a long text explained again and again."""
    long, short = " ".join(islice(cycle(" ".join(texts).split()), words)), texts[:IDLE_REQUESTS]

    def predict(text: str) -> float:
        time.sleep(PAUSE_SECONDS)
        return ask(f"{url}/predict", text)[0]

    def explain() -> float:
        return ask(f"{url}/explain", long, method="shapley")[0]

    idle = np.median(list(map(predict, short)))
    alone = explain()
    with ThreadPoolExecutor(1) as client:
        load = [client.submit(explain) for _ in range(EXPLANATIONS)]
        waits = [predict(text) for text in takewhile(lambda _: not load[-1].done(), cycle(short))]
    median, most, worst = np.percentile(waits, [50, 95, 100]) / idle
    click.echo(
        f"Idle, a prediction takes {1000 * idle:.0f} ms. Beside explanations, {len(waits):,} took "
        f"{median:.1f} times that at the median, {most:.1f} at the 95th percentile, "
        f"{worst:.1f} at worst\n"
        f"Explaining {words} words takes {alone:.1f} s alone, and "
        f"{np.median([each.result() for each in load]):.1f} s beside them"
    )


if __name__ == "__main__":
    benchmark(prog_name="benchmark-serving")
