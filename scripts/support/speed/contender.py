"""Time one classifier from raw texts to labels, in a process of its own, so that no cache is warm.

Usage: contender.py KIND PATH TEXTS.json. It warms up on other texts, and prints JSON. It imports
none of the other scripts, since it also runs with an earlier syngraph.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Predict = Callable[[list[str]], list[str]]

BATCH_SIZE = 32


def ours(path: str, others: list[str]) -> tuple[Predict, str]:
    import syngraph

    model = syngraph.load(path, device="cpu")
    return lambda texts: model.predict(texts).tolist(), ""


def stock(path: str, others: list[str]) -> tuple[Predict, str]:
    """Sorted by length, in the faster of fp32 and bf16. Its head is untrained."""
    import torch
    from transformers import logging, pipeline

    logging.set_verbosity_error()
    logging.disable_progress_bar()

    def build(dtype: torch.dtype) -> tuple[float, Predict]:
        run: Any = pipeline("text-classification", path, dtype=dtype, device="cpu")

        def predict(texts: list[str]) -> list[str]:
            lengths = list(map(len, run.tokenizer(texts).input_ids))
            order = sorted(range(len(texts)), key=lengths.__getitem__)
            found = run([texts[at] for at in order], batch_size=BATCH_SIZE, truncation=True)
            return [x["label"] for _, x in sorted(zip(order, found, strict=True))]

        predict(others[:2])
        return timed(predict, others[:BATCH_SIZE])["seconds"], predict

    tried = {"fp32": build(torch.float32), "bf16": build(torch.bfloat16)}
    best = min(tried, key=lambda name: tried[name][0])
    return tried[best][1], best


def fast_text(path: str, others: list[str]) -> tuple[Predict, str]:
    import fasttext

    model = fasttext.load_model(path)

    def predict(texts: list[str]) -> list[str]:
        labels, _ = model.predict(list(map(fasttext_line, texts)))
        return [top.removeprefix("__label__") for top, *_ in labels]

    return predict, ""


def fasttext_line(text: str) -> str:
    """As fastText's tutorial prepares a text."""
    return " ".join(text.lower().translate(_SPACED).split())


_SPACED = str.maketrans({mark: f" {mark} " for mark in ".!?,'/()"})


def timed(predict: Predict, texts: list[str]) -> dict[str, Any]:
    started, cpu = time.perf_counter(), time.process_time()
    labels = predict(texts)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "cpu_seconds": time.process_time() - cpu, "labels": labels}


if __name__ == "__main__":
    kind, path, file = sys.argv[1:]
    texts, others = json.loads(Path(file).read_bytes())
    predict, detail = {"ours": ours, "stock": stock, "fasttext": fast_text}[kind](path, others)
    predict(others)
    print(json.dumps(timed(predict, texts) | {"detail": detail}))
