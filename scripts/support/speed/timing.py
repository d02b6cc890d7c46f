"""Clocks, and commands run as a user would run them."""

import csv
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import psutil

from syngraph.data.example import Example
from syngraph.data.options import ReadOptions
from syngraph.io.corpus import load_split
from syngraph.utils.cache import cache_folder


@dataclass(frozen=True)
class Ran:
    """``memory`` is the peak over the process and its workers together, mapped files aside."""

    seconds: float
    memory: int
    stdout: str


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run_python(
    *arguments: object, cache: Path | None = None, variables: dict[str, str] | None = None
) -> Ran:
    environment = os.environ | (variables or {}) | ({"SYNGRAPH_CACHE": str(cache)} if cache else {})
    command, started, peak = [sys.executable, *map(str, arguments)], time.perf_counter(), 0
    with TemporaryFile("w+", encoding="utf-8") as output:
        process = subprocess.Popen(command, env=environment, stdout=output)
        while process.poll() is None:
            peak = max(peak, _memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
        if process.returncode:
            sys.exit(process.returncode)
        output.seek(0)
        return Ran(time.perf_counter() - started, peak, output.read())


run_syngraph = partial(run_python, "-m", "syngraph")


@contextmanager
def cold_cache() -> Iterator[Path]:
    """One with the small parser, and no trees or states. It has room for results too."""
    with TemporaryDirectory() as folder:
        for parser in cache_folder().glob("spacy-*/*_sm"):
            shutil.copytree(parser, Path(folder, parser.parent.name, parser.name))
        yield Path(folder)


def rows_of(data: Path, split: str = "train") -> list[Example]:
    return list(load_split(data, split, ReadOptions(), role=split).splits[split])


def write_rows(path: Path, rows: Iterable[tuple[str, str]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("text", "label"))
        writer.writerows(rows)
    return path


def _memory(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in (parent := psutil.Process(pid), *parent.children(recursive=True)):
            used = process.memory_info()
            total += used.rss - getattr(used, "shared", 0)
    return total
