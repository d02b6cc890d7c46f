"""Train on rows with targets, with and without their trees, and score the test rows."""

import csv
import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

import click
from sklearn.metrics import accuracy_score

import syngraph
from support.seeds import Result, benchmark_options, print_results
from syngraph.cli.process import keep_freed_memory
from syngraph.cli.terminal import report_errors
from syngraph.transforms import ChainGraph, RandomTree

SAMPLE_ROWS = 700
CONTROLS: dict[str, Callable[[int], dict[str, Any]]] = {
    "trees": lambda seed: {},
    "random-trees": lambda seed: {"transform": RandomTree(seed)},
    "chain": lambda seed: {"transform": ChainGraph()},
    "no-syntax": lambda seed: {"settings": {"context.syntax": False}},
}

Row = tuple[Any, ...]


def read_rows(file: Path) -> tuple[list[Row], list[str]]:
    """As ``Classifier`` takes them, and their labels."""
    with file.open(encoding="utf-8", newline="") as lines:
        records = list(csv.DictReader(lines))
    names = [name for name in ("target", "target2") if name in records[0]]
    rows = [
        (x["text"], *((int(x[f"{name}_start"]), int(x[f"{name}_end"])) for name in names))
        for x in records
    ]
    return rows, [record["label"] for record in records]


def official_f1(truth: Sequence[str], predicted: Sequence[str]) -> float:
    """SemEval-2010's: the macro F1 of the relations but ``Other``. A wrong direction is wrong."""

    def f1(relation: str) -> float:
        pairs = zip(truth, predicted, strict=True)
        right = sum(a == b and a.partition("(")[0] == relation for a, b in pairs)
        return 2 * right / sum(x.partition("(")[0] == relation for x in (*truth, *predicted))

    return mean(map(f1, {label.partition("(")[0] for label in truth} - {"Other"}))


@dataclass(frozen=True)
class Benchmark:
    """``Classifier`` sets its own validation rows aside, so it gets those of the corpus too."""

    folder: Path
    split: str
    settings: dict[str, str]

    def training_rows(self, corpus: str) -> tuple[list[Row], list[str]]:
        names = ["train", "val"] if self.split == "test" else ["train"]
        parts = [read_rows(self.folder / corpus / f"{name}.csv") for name in names]
        return [row for rows, _ in parts for row in rows], [
            x for _, labels in parts for x in labels
        ]

    def classifier(self, seed: int, **arguments: Any) -> syngraph.Classifier:
        settings = self.settings | arguments.pop("settings", {})
        return syngraph.Classifier(seed=seed, settings=settings, **arguments)

    def score(self, corpus: str, model: syngraph.Classifier) -> float:
        rows, truth = read_rows(self.folder / corpus / f"{self.split}.csv")
        metric = official_f1 if corpus == "semeval10" else accuracy_score
        return 100 * float(metric(truth, model.predict(rows).tolist()))

    def relations(self, seed: int, *, finetune: bool = False) -> Iterator[Result]:
        model = self.classifier(seed, finetune=finetune).fit(*self.training_rows("semeval10"))
        name = "semeval10, fine-tuned" if finetune else "semeval10"
        yield f"{name}, F1", self.score("semeval10", model)
        rows, truth = read_rows(self.folder / "semeval10" / f"{self.split}.csv")
        found = model.predict([(text, second, first) for text, first, second in rows]).tolist()
        mirrored = [label.translate(str.maketrans("12", "21")) for label in truth]
        yield f"{name}, swapped targets, F1", 100 * official_f1(mirrored, list(map(str, found)))

    def few_relations(self, seed: int) -> Iterator[Result]:
        rows = list(zip(*read_rows(self.folder / "semeval10" / "train.csv"), strict=True))
        sample, labels = zip(*random.Random(seed).sample(rows, SAMPLE_ROWS), strict=True)
        for name, control in CONTROLS.items():
            model = self.classifier(seed, **control(seed)).fit(sample, labels)
            yield f"semeval10, {SAMPLE_ROWS} rows, {name}, F1", self.score("semeval10", model)

    def aspects(self, seed: int, *, corpus: str) -> Iterator[Result]:
        for name in ("trees", "no-syntax"):
            model = self.classifier(seed, **CONTROLS[name](seed)).fit(*self.training_rows(corpus))
            yield f"{corpus}, {name}, accuracy", self.score(corpus, model)

    def finder(self, seed: int) -> Iterator[Result]:
        """On the sentences that have a target, since the corpus holds no others."""
        truth = set(read_rows(self.folder / "rest14" / f"{self.split}.csv")[0])
        with TemporaryDirectory() as name:
            model, file = Path(name, "model"), Path(name, "texts.jsonl")
            self.classifier(seed).fit(*self.training_rows("rest14")).save(model)
            texts = sorted({text for text, _ in truth})
            file.write_bytes("".join(json.dumps({"text": x}) + "\n" for x in texts).encode())
            command = ["predict", str(model), str(file), "--find-targets", "--format=jsonl"]
            output = subprocess.check_output([sys.executable, "-m", "syngraph", *command])
        lines = map(json.loads, output.splitlines())
        found = {(line["text"], (x["start"], x["end"])) for line in lines for x in line["targets"]}
        yield "rest14, finder, exact-span F1", 200 * len(found & truth) / (len(found) + len(truth))

    def speed(self, seed: int) -> Iterator[Result]:
        """Of the updates alone. Parsing and encoding are once a text, with targets or without."""
        for corpus in ("rest14", "semeval10"):
            rows, labels = read_rows(self.folder / corpus / "train.csv")
            for name, given in (("targets", rows), ("whole texts", [row[0] for row in rows])):
                settings = {"training.validation_share": 0}
                model = syngraph.Classifier(seed=seed, epochs=3, settings=settings)
                with TemporaryDirectory() as folder:
                    model.fit(given, labels).save(Path(folder, "model"))
                    epochs = Path(folder, "model", "history.jsonl").read_bytes().splitlines()
                seconds = median(json.loads(epoch)["train_seconds"] for epoch in epochs)
                yield f"{corpus}, {name}, seconds for 1,000 rows", 1_000 * seconds / len(rows)


PARTS: dict[str, Callable[[Benchmark, int], Iterator[Result]]] = {
    "semeval10": Benchmark.relations,
    "few-rows": Benchmark.few_relations,
    **{x: partial(Benchmark.aspects, corpus=x) for x in ("rest14", "laptop14", "mams")},
    "finder": Benchmark.finder,
    "speed": Benchmark.speed,
    "finetune": partial(Benchmark.relations, finetune=True),
}


@click.command()
@benchmark_options(PARTS, "all but finetune")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting.")
@report_errors()
def main(
    folder: Path, parts: Sequence[str], seeds: Sequence[int], split: str, assignments: Sequence[str]
) -> None:
    """Print each result as it comes, and then each part's means.

    FOLDER has semeval10, rest14, laptop14 and mams, each with train.csv, val.csv and test.csv.
    Choose settings with --split val. Run speed on a quiet machine.
    """
    keep_freed_memory()
    benchmark = Benchmark(folder, split, dict(each.partition("=")[::2] for each in assignments))
    for part in parts or [name for name in PARTS if name != "finetune"]:
        print_results(partial(PARTS[part], benchmark), seeds)


if __name__ == "__main__":
    main(prog_name="benchmark-targets")
