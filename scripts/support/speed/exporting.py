"""The default model's int8 export, against a stock pipeline and against the model."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import syngraph
from support.speed.predicting import stock_pipeline
from support.speed.timing import rows_of, run_syngraph, seconds_of
from syngraph.utils.formatting import megabytes

LAUNCHES = 3


def measure(data: Path, model: Path, folder: Path) -> Iterator[str]:
    export = folder / "export"
    run_syngraph("export", model, "--out", export, "--int8")
    size = sum(path.stat().st_size for path in export.rglob("*") if path.is_file())
    yield f"int8 export: {megabytes(size)}"
    yield from _throughput(data, model, export)
    yield from _launch(model, export)


def _throughput(data: Path, model: Path, export: Path) -> Iterator[str]:
    """From strings to labels. None of the three has a cache, and each warms up on other texts."""
    rows, others = rows_of(data, "test"), [row.text for row in rows_of(data, "val")[:32]]
    texts, truth = [row.text for row in rows], np.array([row.labels[0] for row in rows])
    ours, original, stock = (
        syngraph.load(export),
        syngraph.load(model, device="cpu"),
        stock_pipeline(model),
    )
    ours.predict(others)
    original.predict(others)
    stock(others, batch_size=32)

    answers: list[np.ndarray] = []
    before = seconds_of(lambda: answers.append(ours.predict(texts)))
    theirs = seconds_of(lambda: stock(texts, batch_size=32, truncation=True))
    in_torch = seconds_of(lambda: answers.append(original.predict(texts)))
    after = seconds_of(lambda: ours.predict(texts))
    mean, (exported, expected) = (before + after) / 2, answers
    yield f"  {len(texts):,} test sentences: {before:.1f} s before, and {after:.1f} s after"
    yield f"  stock pipeline: {theirs:.1f} s, {theirs / mean:.2f}x"
    yield f"  its model: {in_torch:.1f} s, {in_torch / mean:.2f}x"
    yield (
        f"  accuracy: {np.mean(exported == truth):.2%}, and its model's "
        f"{np.mean(expected == truth):.2%}; {np.sum(exported != expected)} labels changed"
    )


def _launch(model: Path, export: Path) -> Iterator[str]:
    seconds = [
        [
            run_syngraph("predict", each, "--text", "not bad at all").seconds
            for each in (export, model)
        ]
        for _ in range(LAUNCHES)
    ]
    ours, theirs = map(statistics.median, zip(*seconds, strict=True))
    yield f"  predict --text, from launch to exit: {ours:.2f} s"
    yield f"  its model: {theirs:.2f} s, {theirs / ours:.2f}x"
