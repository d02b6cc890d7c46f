"""The default model's answers against a stock pipeline's, and the wait for the first one."""

import statistics
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

import syngraph
from support.speed.timing import rows_of, run_python, run_syngraph, seconds_of
from syngraph.data.example import examples_of
from syngraph.explain.summary import summarize
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime

SENTENCES, SUMMARIZED, LAUNCHES = 5_000, 10_000, 5


def stock_pipeline(model: Path) -> Callable[..., object]:
    """On the model's encoder, with an untrained head."""
    stock: Callable[..., object] = pipeline(
        "text-classification",
        model=AutoModelForSequenceClassification.from_pretrained(model / "encoder"),
        tokenizer=AutoTokenizer.from_pretrained(model / "encoder"),
        device="cpu",
    )
    return stock


def measure(data: Path, model: Path) -> Iterator[str]:
    texts, ours = (
        [row.text for row in rows_of(data)[:SENTENCES]],
        syngraph.load(model, device="cpu"),
    )
    stock = stock_pipeline(model)
    ours.predict(texts[:64])
    stock(texts[:64], batch_size=32)
    before = seconds_of(lambda: ours.predict(texts))
    theirs = seconds_of(lambda: stock(texts, batch_size=32, truncation=True))
    after = seconds_of(lambda: ours.predict(texts))
    yield f"predicting {len(texts):,} sentences: {before:.1f} s before, and {after:.1f} s after"
    yield f"  stock pipeline: {theirs:.1f} s, {2 * theirs / (before + after):.2f}x"


def measure_summary(data: Path, model: Path) -> str:
    """In CPU time. Summarizing is predicting and then more, so one run times both."""
    rows = islice(cycle(rows_of(data)), SUMMARIZED)
    examples = examples_of(row.text for row in rows)
    predictor = Model.load(model).predictor(Runtime.choose("cpu", workers=1))
    started = time.process_time()
    predictions = list(predictor.predict(examples, trees=True))
    predicting = time.process_time() - started
    summarize(predictor, predictions, top=15)
    ratio = (time.process_time() - started) / predicting
    return (
        f"summarizing {len(examples):,} rows: {ratio:.2f}x predicting's {predicting:.0f} s of CPU"
    )


def measure_launch(model: Path) -> Iterator[str]:
    pairs = [
        (
            run_syngraph("predict", model, "--text", "not bad at all"),
            run_python("-c", "import torch"),
        )
        for _ in range(LAUNCHES)
    ]
    ours, torch = ([ran.seconds for ran in own] for own in zip(*pairs, strict=True))
    spread = f"{min(ours):.1f} to {max(ours):.1f}"
    yield f"predict --text, from launch to exit: {statistics.median(ours):.1f} s ({spread})"
    yield f"  importing torch alone: {statistics.median(torch):.1f} s"
