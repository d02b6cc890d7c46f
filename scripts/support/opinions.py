"""Features and opinions from a whole-text sentiment model, against annotated triplets."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

import syngraph
from support.seeds import Result, benchmark_options, print_results
from syngraph.cli.main import main as command
from syngraph.cli.process import keep_freed_memory
from syngraph.cli.terminal import report_errors
from syngraph.data.example import examples_of
from syngraph.explain.opinions import Opinion, find_opinions
from syngraph.explain.sentiment import find_sentiment

CORPORA, PARTS = ("aste-rest14", "aste-laptop14"), ("cr", "names")
Document = dict[str, Any]


@dataclass(frozen=True)
class Benchmark:
    folder: Path
    split: str
    runs: Path

    def measure(self, part: str, seed: int) -> Iterator[Result]:
        predictor = syngraph.load(self.model(part, seed))._explainer().predictor
        for corpus in CORPORA:
            documents = self.read(corpus, self.split)
            examples = examples_of(each["text"] for each in documents)
            answers = list(predictor.predict(examples, trees=True))
            opinions = find_opinions(predictor, find_sentiment(predictor), answers)
            matches = [_matches(x, documents[x.example.row - 1]) for x in opinions]
            triplets = sum(len(each["relations"]) for each in documents)
            yield f"{part}, {corpus}, precision", 100 * sum(map(bool, matches)) / len(matches)
            yield f"{part}, {corpus}, recall", 100 * len(set().union(*matches)) / triplets

    def model(self, part: str, seed: int) -> Path:
        if (path := self.runs / f"{part}-{seed}").exists():
            return path
        if part == "cr":
            files = [str(self.folder / "cr" / f"{split}.csv") for split in ("train", "val")]
            options = [f"--val={files[1]}", f"--out={path}", f"--seed={seed}", "--no-report"]
            command(["train", files[0], *options], standalone_mode=False)
        else:
            texts = [x["text"] for corpus in CORPORA for x in self.read(corpus, "train")]
            model = syngraph.Classifier(label_names=["positive", "negative"], seed=seed)
            model.fit(texts).save(path)
        return path

    def read(self, corpus: str, split: str) -> list[Document]:
        lines = (self.folder / corpus / f"{split}.jsonl").read_text("utf-8").splitlines()
        return list(map(json.loads, lines))


def _matches(opinion: Opinion, document: Document) -> set[tuple[int, int]]:
    """The triplets of its label whose aspect holds its noun, and whose opinion holds its word."""
    assert opinion.pair is not None
    example, (noun, word, *_) = opinion.example, opinion.pair

    def holds(span: int, at: int) -> bool:
        (start, end), true = example.parsed.spans[at], document["spans"][span]
        return bool(true["start"] <= start and end <= true["end"])

    return {
        (example.row, number)
        for number, x in enumerate(document["relations"])
        if x["label"] == opinion.label and holds(x["head"], noun) and holds(x["tail"], word)
    }


@click.command()
@benchmark_options(PARTS, "both")
@click.option("--runs", type=Path, default="opinion-runs", help="Where the models are kept.")
@report_errors()
def main(parts: Sequence[str], seeds: Sequence[int], **settings: Any) -> None:
    """Print each result as it comes, and then each part's means.

    FOLDER has cr, with train.csv and val.csv, and aste-rest14 and aste-laptop14, each with
    train.jsonl, val.jsonl and test.jsonl. The part cr trains on that corpus. The part names learns
    from two label names and the unlabelled training texts of the other two. Choose settings with
    --split val.
    """
    keep_freed_memory()
    logging.basicConfig(level=logging.WARNING)
    for part in parts or PARTS:
        print_results(partial(Benchmark(**settings).measure, part), seeds)


if __name__ == "__main__":
    main(prog_name="benchmark-opinions")
