"""The measurements of ``scripts/benchmark-serving``."""

import json
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import requests

from support.speed.timing import run_syngraph

CLIENTS, REQUESTS = 16, 2_000


@click.command()
@click.argument("model", type=Path)
@click.argument("file", type=Path)
def benchmark(model: Path, file: Path) -> None:
    """Send FILE's texts to a server, one a request, and compare its answers with predict's."""
    lines = run_syngraph("predict", model, file, "--format=jsonl").stdout.splitlines()
    expected = [line for line in map(json.loads, lines) if line["label"] is not None]
    command = [sys.executable, "-m", "syngraph", "serve", str(model), "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr is not None
        url = next(found[0] for line in server.stderr if (found := re.search(r"http[^,]+", line)))

        def ask(number: int) -> tuple[float, bool, float]:
            line, started = expected[number % len(expected)], time.perf_counter()
            answer = requests.post(f"{url}/predict", json={"texts": [line["text"]]}, timeout=60)
            answer.raise_for_status()
            [found] = answer.json()["results"]
            gap = max(abs(found["scores"][x] - score) for x, score in line["scores"].items())
            return time.perf_counter() - started, found["labels"] == line["labels"], gap

        try:
            started = time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as clients:
                waits, same, gaps = zip(*clients.map(ask, range(REQUESTS)), strict=True)
            seconds = time.perf_counter() - started
        finally:
            server.terminate()
    click.echo(
        f"{REQUESTS:,} requests from {CLIENTS} clients, without an error, in {seconds:.0f} s; "
        f"median wait {statistics.median(waits):.2f} s\n"
        f"{sum(same):,} have predict's labels, and scores differ by at most {max(gaps):.0e}"
    )


if __name__ == "__main__":
    benchmark(prog_name="benchmark-serving")
