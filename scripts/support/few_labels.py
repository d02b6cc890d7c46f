"""The default model on few labelled rows or none, with no validation file."""

import logging
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import click
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support.seeds import Result, benchmark_options, print_results
from support.speed.timing import rows_of
from syngraph.cli.process import keep_freed_memory
from syngraph.cli.terminal import report_errors
from syngraph.config import EncoderConfig
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.data.options import ReadOptions
from syngraph.inference.predictor import Predictor
from syngraph.io.corpus import load_lists
from syngraph.labelling.audit import audit
from syngraph.labelling.suggest import suggest
from syngraph.models.features.encoder import FrozenEncoder
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime
from syngraph.presets import DEFAULT_PRESET, PRESETS
from syngraph.tasks.base import FAMILIARITY
from syngraph.training.fit import fit
from syngraph.training.resolve import resolve

CONFIG, RUNTIME = PRESETS[DEFAULT_PRESET], Runtime.choose("auto", "auto", None)
CURVES = {"banking77": (2, 5, 10, 20, 50), "mr": (2, 8, 50, 250, 1_000)}
ROUNDS, ROWS_A_ROUND, RANDOM_ROWS = 4, 200, 1_200
KNOWN_INTENTS, LABELS_TRIED = 60, 4
FLIPPED_SHARE = 0.05

Rows = Sequence[Example]


@dataclass(frozen=True)
class Benchmark:
    folder: Path
    split: str

    def rows(self, corpus: str, split: str = "train") -> list[Example]:
        return _read(self.folder / corpus, split)

    def sample(self, corpus: str, per_label: int, seed: int) -> list[Example]:
        rows = self.rows(corpus)
        shuffled = random.Random(seed).sample(rows, len(rows))
        groups = ([row for row in shuffled if row.labels[0] == x] for x in _labels(rows))
        return [row for group in groups for row in group[:per_label]]

    def accuracy(self, corpus: str, model: Model) -> float:
        found = _predictor(model).predict(self.rows(corpus, self.split))
        return 100 * float(np.mean([each.labels == each.example.labels for each in found]))

    def curve(self, seed: int, *, corpus: str) -> Iterator[Result]:
        for count in CURVES[corpus]:
            rows, name = self.sample(corpus, count, seed), f"{corpus}, {count} rows a label"
            yield name, self.accuracy(corpus, _train(rows, seed))
            yield f"{name}, logistic regression", self._logistic(corpus, rows)

    def all_rows(self, seed: int) -> Iterator[Result]:
        rows = self.rows("banking77") + self.rows("banking77", "val") * (self.split == "test")
        yield "banking77, all rows", self.accuracy("banking77", _train(rows, seed))

    def unlabelled(self, seed: int) -> Iterator[Result]:
        for corpus in ("cr", "agnews"):
            rows = self.sample(corpus, 8, seed)
            for name, others in (("alone", []), ("and the others unlabelled", self.rows(corpus))):
                model = _train(rows, seed, others)
                yield f"{corpus}, 8 rows a label {name}", self.accuracy(corpus, model)

    def names(self, seed: int) -> Iterator[Result]:
        for corpus in ("cr", "agnews", "banking77"):
            model = _train([], seed, self.rows(corpus))
            yield f"{corpus}, names and unlabelled rows", self.accuracy(corpus, model)

    def one_label(self, seed: int) -> Iterator[Result]:
        """What 30 rows for one label change, beside the names and the unlabelled rows."""
        for corpus in ("agnews", "banking77"):
            pool, rows = self.rows(corpus), self.sample(corpus, 30, seed)
            before, changes = self.accuracy(corpus, _train([], seed, pool)), []
            for label in random.Random(seed).sample(_labels(pool), LABELS_TRIED):
                model = _train([row for row in rows if row.labels[0] == label], seed, pool)
                changes.append(self.accuracy(corpus, model) - before)
            yield f"{corpus}, 30 rows for one label, mean change", float(np.mean(changes))
            yield f"{corpus}, 30 rows for one label, worst change", min(changes)

    def loop(self, seed: int) -> Iterator[Result]:
        """Each seed starts from another sample of the pool, since suggest itself draws none."""
        rows, draw = self.rows("banking77"), random.Random(seed)
        pool, labelled = draw.sample(rows, len(rows) * 9 // 10), list[Example]()
        model = _train([], seed, pool)
        for _ in range(ROUNDS):
            texts = [replace(row, labels=()) for row in pool]
            found = suggest(_predictor(model), texts, model.labelled, ROWS_A_ROUND)
            labelled += [rows[each.example.row - 1] for each in found]
            model = _train(labelled, seed, pool)
            yield f"banking77, {len(labelled)} suggested rows", self.accuracy("banking77", model)
        model = _train(draw.sample(pool, RANDOM_ROWS), seed, pool)
        yield f"banking77, {RANDOM_ROWS} random rows", self.accuracy("banking77", model)

    def strangers(self, seed: int) -> Iterator[Result]:
        rows, test = self.rows("banking77"), self.rows("banking77", self.split)
        known = set(random.Random(seed).sample(_labels(rows), KNOWN_INTENTS))
        predictor = _predictor(_train([row for row in rows if row.labels[0] in known], seed))
        familiarity = predictor.output(FAMILIARITY, test, np.zeros(()))
        is_known = [row.labels[0] in known for row in test]
        yield "banking77, unseen intents, AUROC", 100 * roc_auc_score(is_known, familiarity)

    def wrong_labels(self, seed: int) -> Iterator[Result]:
        rows = self.rows("cr")
        flipped = {x.row for x in random.Random(seed).sample(rows, int(FLIPPED_SHARE * len(rows)))}
        other = dict(zip(_labels(rows), reversed(_labels(rows)), strict=True))
        rows = [replace(x, labels=(other[x.labels[0]],)) if x.row in flipped else x for x in rows]
        for name, changes in (("in closed form", {}), ("trained", {"head.prototypes": False})):
            corpus = Corpus({"train": rows}, ReadOptions())
            top = audit(corpus, CONFIG.changed(changes), RUNTIME, folds=5)[: len(rows) // 10 + 1]
            found = sum(issue.row in flipped for issue in top)
            yield f"cr, audit {name}, of {len(flipped)} flipped labels in the top {len(top)}", found

    def _logistic(self, corpus: str, rows: Rows) -> float:
        """With the layers and the C that are best on the corpus's validation rows."""
        splits = rows, self.rows(corpus, "val"), self.rows(corpus, self.split)
        (x, y), val, test = ((_means(each), [row.labels[0] for row in each]) for each in splits)

        def scores(layers: int, strength: float) -> tuple[float, float]:
            model = make_pipeline(StandardScaler(), LogisticRegression(C=strength, max_iter=1_000))
            model.fit(x[:, layers], y)
            return model.score(val[0][:, layers], val[1]), model.score(test[0][:, layers], test[1])

        tried = (scores(*each) for each in product((0, 1), (0.001, 0.01, 0.1, 1)))
        return 100 * max(tried, key=lambda pair: pair[0])[1]


@cache
def _read(folder: Path, split: str) -> list[Example]:
    return list(rows_of(folder, split))


def _labels(rows: Rows) -> list[str]:
    return sorted({row.labels[0] for row in rows})


def _train(rows: Rows, seed: int, unlabelled: Rows = ()) -> Model:
    """The ``unlabelled`` rows lend the names of their labels, and nothing else of them."""
    texts, labels = [row.text for row in (*rows, *unlabelled)], [row.labels for row in rows]
    names = {label: label for label in _labels(unlabelled)}
    corpus = load_lists(texts, labels + [()] * len(unlabelled), None, names)
    return fit(resolve(CONFIG.changed({"training.seed": seed}), corpus, RUNTIME), warns=False)


def _predictor(model: Model) -> Predictor:
    return model.predictor(RUNTIME, cache="write")


def _means(rows: Rows) -> np.ndarray:
    config = CONFIG.changed({"context.kind": "none"})
    plan = resolve(config, Corpus({"train": rows}, ReadOptions()), RUNTIME, for_trials=True)
    assert isinstance(plan.config.features, EncoderConfig)
    encoder = FrozenEncoder(plan.config.features, plan.train, plan.config.parsing, RUNTIME)
    return torch.stack([encoder.means(at) for at in range(len(rows))]).numpy()


PARTS: Mapping[str, Callable[[Benchmark, int], Iterator[Result]]] = {
    **{f"curve-{corpus}": partial(Benchmark.curve, corpus=corpus) for corpus in CURVES},
    "all-rows": Benchmark.all_rows,
    "unlabelled": Benchmark.unlabelled,
    "names": Benchmark.names,
    "one-label": Benchmark.one_label,
    "suggest": Benchmark.loop,
    "familiarity": Benchmark.strangers,
    "audit": Benchmark.wrong_labels,
}


@click.command()
@benchmark_options(PARTS, "all")
@report_errors()
def main(folder: Path, parts: Sequence[str], seeds: Sequence[int], split: str) -> None:
    """Print each result as it comes, and then each part's means.

    FOLDER has banking77, mr, cr and agnews, each with train.csv, val.csv and test.csv.
    Choose settings with --split val.
    """
    keep_freed_memory()
    logging.disable(logging.WARNING)
    for part in parts or PARTS:
        print_results(partial(PARTS[part], Benchmark(folder, split)), seeds)


if __name__ == "__main__":
    main(prog_name="benchmark-few-labels")
