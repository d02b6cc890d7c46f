"""The default on long texts: a buried sentence, a second sentence, and time against length."""

import logging
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import click
import numpy as np

import syngraph
from support.seeds import Result, benchmark_options, print_results
from support.speed.timing import rows_of
from support.targets import read_rows
from syngraph.cli.process import keep_freed_memory
from syngraph.cli.terminal import report_errors
from syngraph.data.example import Example, examples_of
from syngraph.inference.finder import find_targets
from syngraph.inference.predictor import Predictor
from syngraph.tasks.target_finding import TargetFinding

INTENTS, TRAINING_ROWS, TEST_ROWS, WORDS = 4, 400, 160, 1_000
LENGTHS = 1_000, 10_000


@dataclass(frozen=True)
class Benchmark:
    folder: Path
    split: str

    def buried(self, seed: int) -> Iterator[Result]:
        """One request of ``banking77`` lies anywhere among sentences of ``subj``."""
        draw = random.Random(seed)
        labels = {row.labels[0] for row in rows_of(self.folder / "banking77", "train")}
        intents = draw.sample(sorted(labels), INTENTS)

        def documents(split: str, count: int) -> tuple[list[str], list[str]]:
            rows = [x for x in rows_of(self.folder / "banking77", split) if x.labels[0] in intents]
            filler = [row.text for row in rows_of(self.folder / "subj", split)]
            rows, texts = draw.sample(rows, min(count, len(rows))), []
            for row in rows:
                sentences = _filled(filler, WORDS, draw)
                sentences.insert(draw.randint(0, len(sentences)), row.text)
                texts.append(" ".join(sentences))
            return texts, [row.labels[0] for row in rows]

        model = syngraph.Classifier(seed=seed).fit(*documents("train", TRAINING_ROWS))
        yield "a buried request, accuracy", 100 * model.score(*documents(self.split, TEST_ROWS))

    def aspects(self, seed: int) -> Iterator[Result]:
        """Each positive or negative row gets a training sentence of the opposite sentiment."""
        model, draw = self.aspect_model(seed), random.Random(seed)
        rows, truth = read_rows(self.folder / "rest14" / f"{self.split}.csv")
        before = model.predict(rows)
        yield "rest14, accuracy", 100 * float(np.mean(before == truth))

        training = list(zip(*read_rows(self.folder / "rest14" / "train.csv"), strict=True))
        opposite = {
            label: [row[0] for row, other in training if other == rival]
            for label, rival in (("positive", "negative"), ("negative", "positive"))
        }
        polar = [at for at, label in enumerate(truth) if label in opposite]
        longer = [(f"{rows[x][0]} {draw.choice(opposite[truth[x]])}", rows[x][1]) for x in polar]
        changed = model.predict(longer) != before[polar]
        yield "rest14, labels changed by a second sentence", 100 * float(np.mean(changed))

        predictor, texts = _predictor(model), sorted({text for text, _ in rows})
        found = [each.example for each in find_targets(predictor, examples_of(texts))]
        finding = TargetFinding(predictor.task.record, predictor.task.labels)
        yield "rest14, finder, exact-span F1", 100 * finding.score(examples_of(rows), found).f1
        for corpus in ("banking77", "subj"):
            others = [replace(x, labels=()) for x in rows_of(self.folder / corpus, "val")][:200]
            marked = {x.example.row for x in find_targets(predictor, others) if x.example.targets}
            yield f"{corpus}, texts in which it finds a feature", 100 * len(marked) / len(others)

    def scaling(self, seed: int) -> Iterator[Result]:
        """CPU time on texts that repeat no sentence, after a warm-up."""
        draw = random.Random(seed)
        rows = read_rows(self.folder / "rest14" / "train.csv")[0]
        filler = sorted({text for text, _ in rows})
        reviews = list(rows_of(self.folder / "cr", "train"))
        whole = syngraph.Classifier(seed=seed, epochs=1)
        whole.fit([row.text for row in reviews], [row.labels[0] for row in reviews])
        works: dict[str, Callable[[Sequence[Example]], object]] = {
            "predict": lambda texts: list(_predictor(whole).predict(texts)),
            "--find-targets": lambda x: list(find_targets(_predictor(self.aspect_model(seed)), x)),
        }
        for name, work in works.items():
            work(examples_of(filler[:8]))
            seconds = []
            for words in LENGTHS:
                texts, started = [" ".join(_filled(filler, words, draw))], time.process_time()
                work(examples_of(texts))
                seconds.append(time.process_time() - started)
                yield f"{name}, {words:,} words, seconds", seconds[-1]
            yield f"{name}, ratio", seconds[1] / seconds[0]

    @cache  # noqa: B019 (there is one benchmark)
    def aspect_model(self, seed: int) -> syngraph.Classifier:
        names = ["train", "val"] if self.split == "test" else ["train"]
        parts = [read_rows(self.folder / "rest14" / f"{name}.csv") for name in names]
        rows, labels = ([x for part in parts for x in part[side]] for side in (0, 1))
        return syngraph.Classifier(seed=seed).fit(rows, labels)


def _filled(sentences: Sequence[str], words: int, draw: random.Random) -> list[str]:
    chosen: list[str] = []
    for sentence in draw.sample(sentences, len(sentences)):
        if (words := words - len(sentence.split())) < 0:
            break
        chosen.append(sentence)
    return chosen


def _predictor(model: syngraph.Classifier) -> Predictor:
    return model._explainer().predictor


PARTS = {"buried": Benchmark.buried, "aspects": Benchmark.aspects, "scaling": Benchmark.scaling}


@click.command()
@benchmark_options(PARTS, "all")
@report_errors()
def main(folder: Path, parts: Sequence[str], seeds: Sequence[int], split: str) -> None:
    """Print each result as it comes, and then each part's means.

    FOLDER has banking77, subj, cr and rest14, each with train.csv, val.csv and test.csv.
    Choose settings with --split val. Run scaling on a quiet machine.
    """
    keep_freed_memory()
    logging.basicConfig(level=logging.WARNING)
    benchmark = Benchmark(folder, split)
    for part in parts or PARTS:
        print_results(partial(PARTS[part], benchmark), seeds)


if __name__ == "__main__":
    main(prog_name="benchmark-documents")
