"""The time that each feature takes as a command, in Python and over HTTP."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import requests

import syngraph
from support.load import serving
from support.speed.timing import cold_cache, rows_of, run_syngraph, seconds_of, write_rows

Timings = Iterator[tuple[str, str, int, float]]
"""Each feature, its interface, the number of texts and the seconds."""

TEXTS_PER_REQUEST = {"predict": 256, "explain": 16}


@dataclass(frozen=True)
class Benchmark:
    """Commands start with empty caches. Python and the server are timed once they are loaded."""

    rows: Sequence[tuple[str, str]]
    sizes: tuple[int, int]
    model: Path
    extractor: Path | None

    def launch(self) -> Timings:
        yield "launch", "command", 0, run_syngraph("--help").seconds
        yield "launch", "Python", 0, seconds_of(partial(syngraph.load, self.model))

    def train(self) -> Timings:
        for size in self.sizes:
            yield "train", "command", size, self._command(size, "train", out="model")
            texts, labels = zip(*self.rows[-size:], strict=True)
            fit = partial(syngraph.Classifier().fit, texts, labels)
            yield "train", "Python", size, seconds_of(fit)

    def predict(self) -> Timings:
        return self._through_each("predict", "predict", self.model, (1, self.sizes[1]))

    def explain(self) -> Timings:
        return self._through_each("explain", "explain", self.model, (1, 10))

    def extract(self) -> Timings:
        assert self.extractor, "This part needs --extractor."
        return self._through_each("extract", "predict", self.extractor, (1, self.sizes[1]))

    def summarize(self) -> Timings:
        for size in self.sizes:
            seconds = self._command(size, "summarize", self.model, out="summary.html")
            yield "summarize", "command", size, seconds
        yield from self._in_python("summarize", syngraph.load(self.model).summarize, self.sizes)

    def discover(self) -> Timings:
        for size in self.sizes:
            yield "discover", "command", size, self._command(size, "discover", out="topics.html")
        yield from self._in_python("discover", syngraph.discover, self.sizes)

    def _through_each(self, name: str, command: str, model: Path, sizes: Sequence[int]) -> Timings:
        for size in sizes:
            yield name, "command", size, self._command(size, command, model, out="found.jsonl")
        method = getattr(syngraph.load(model), command)
        one_by_one = command == "explain"
        work = (lambda texts: list(map(method, texts))) if one_by_one else method
        work(["It is loaded."])
        yield from self._in_python(name, work, sizes)
        with serving(model) as url:
            for size in sizes:
                post = partial(_post, f"{url}/{command}", TEXTS_PER_REQUEST[command])
                yield name, "HTTP", size, seconds_of(partial(post, self._texts(size)))

    def _in_python(
        self, name: str, work: Callable[[list[str]], object], sizes: Sequence[int]
    ) -> Timings:
        for size in sizes:
            yield name, "Python", size, seconds_of(partial(work, self._texts(size)))

    def _command(self, size: int, *arguments: object, out: str) -> float:
        with cold_cache() as work:
            file = write_rows(work / "rows.csv", self.rows[:size])
            return run_syngraph(*arguments, file, "--out", work / out, cache=work).seconds

    def _texts(self, size: int) -> list[str]:
        return [text for text, _ in self.rows[:size]]


def _post(url: str, at_once: int, texts: list[str]) -> None:
    for at in range(0, len(texts), at_once):
        requests.post(url, json={"texts": texts[at : at + at_once]}, timeout=600).raise_for_status()


PARTS = ("launch", "train", "predict", "explain", "summarize", "discover", "extract")


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("model", type=Path)
@click.option("--extractor", type=Path, help="For the part extract.")
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), default=PARTS)
@click.option("--sizes", type=(int, int), default=(100, 1_000), show_default=True)
def main(
    data: Path, model: Path, extractor: Path | None, parts: Sequence[str], sizes: tuple[int, int]
) -> None:
    """Time each feature on DATA's labelled rows, with a MODEL that was trained on other rows."""
    rows = [(row.text, row.labels[0]) for row in rows_of(data)]
    benchmark = Benchmark(rows, sizes, model, extractor)
    with cold_cache() as cache:
        os.environ["SYNGRAPH_CACHE"] = str(cache)
        for part in parts:
            for feature, interface, size, seconds in getattr(benchmark, part)():
                click.echo(f"{feature:10} {interface:8} {size:6,} texts {seconds:8.2f} s")


if __name__ == "__main__":
    main(prog_name="benchmark-features")
