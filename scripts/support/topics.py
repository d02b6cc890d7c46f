"""How well and how fast discover finds topics, beside BERTopic, and whether it finds new ones."""

import logging
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mode

import click
import psutil
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

import syngraph
from support.few_labels import CONFIG, KNOWN_INTENTS, RUNTIME, Benchmark
from support.seeds import Result, benchmark_options, print_results
from support.speed.timing import cold_cache, run_syngraph, write_rows
from syngraph.cli.terminal import report_errors
from syngraph.data.example import examples_of
from syngraph.io.corpus import load_lists
from syngraph.labelling.topics import ENCODER, find_topics
from syngraph.models.features.sentence_encoder import SentenceEncoder
from syngraph.presets import WHOLE_DOCUMENTS
from syngraph.training.fit import fit
from syngraph.training.resolve import resolve

NEW_INTENTS, FIRST_TOPICS, ROWS_AN_INTENT = 3, 5, 20
MANY_TEXTS, ENCODED_EVERY = 100_000, 25
OPENINGS = "Hi Hello Hey Help Sorry Please Well So Also Urgent Question Thanks".split()


@dataclass(frozen=True)
class Topics(Benchmark):
    def ours(self, seed: int, *, corpus: str) -> Iterator[Result]:
        """The seed orders the texts."""
        texts, truth = self._shuffled(corpus, seed)
        for count in (None, len(set(truth))):
            name = f"{corpus}, discover, {count or 'no count'} given"
            with _timed(name) as times:
                found = syngraph.discover(texts, count)
            yield from (*_scores(name, truth, found.labels), *times)

    def bertopic(self, seed: int, *, corpus: str) -> Iterator[Result]:
        """Its first run compiles UMAP. It scores better with its outliers assigned to topics."""
        from bertopic import BERTopic
        from sentence_transformers import SentenceTransformer

        texts, truth = self._shuffled(corpus, seed)
        with _timed(f"{corpus}, BERTopic") as times:
            encoder = SentenceTransformer(ENCODER.auto_english)
            vectors = encoder.encode(texts)
            model = BERTopic(embedding_model=encoder).fit(texts, vectors)
        yield from times
        for count in (None, len(set(truth))):
            if count:
                model.reduce_topics(texts, count + 1)  # The outliers are one of its topics.
            name = f"{corpus}, BERTopic, {count or 'no count'} given"
            yield from _scores(name, truth, found := model.topics_)
            if -1 in found:
                found = model.reduce_outliers(
                    texts, found, strategy="embeddings", embeddings=vectors
                )
            yield from _scores(f"{name}, outliers assigned", truth, found)

    def new_topics(self, seed: int) -> Iterator[Result]:
        """An intent is found if it is the most common one in a topic."""
        rows = self.sample("banking77", ROWS_AN_INTENT, seed)
        intents = sorted({row.labels[0] for row in rows})
        drawn = random.Random(seed).sample(intents, KNOWN_INTENTS + NEW_INTENTS)
        new = set(drawn[KNOWN_INTENTS:])
        rows = [row for row in rows if row.labels[0] in drawn[:KNOWN_INTENTS]]
        corpus = load_lists([row.text for row in rows], [row.labels for row in rows], None, {})
        # Familiarity comes from the prototypes, which more epochs would not change.
        model = fit(resolve(CONFIG.changed({"training.epochs": 1}), corpus, RUNTIME), warns=False)

        test = [row for row in self.rows("banking77", self.split) if row.labels[0] in drawn]
        texts = examples_of(row.text for row in test)
        found = find_topics(texts, RUNTIME, predictor=model.predictor(RUNTIME, cache="write"))
        listed = [mode(test[row - 1].labels[0] for row in topic.row_numbers) for topic in found]
        share = len(new.intersection(listed[:FIRST_TOPICS])) / NEW_INTENTS
        yield f"new intents among the first {FIRST_TOPICS} topics, %", 100 * share
        yield "topics listed as new", len(listed)
        yield "of those, topics of known intents", sum(intent not in new for intent in listed)

    def scale(self, seed: int) -> Iterator[Result]:
        """The whole command, against the encoder alone. Opening words make the texts differ."""
        rows = self.rows("banking77")
        texts = list(
            islice((f"{word} {row.text}" for word in OPENINGS for row in rows), MANY_TEXTS)
        )
        sample = examples_of(random.Random(seed).sample(texts, MANY_TEXTS // ENCODED_EVERY))
        encode = SentenceEncoder(ENCODER, WHOLE_DOCUMENTS, RUNTIME)
        with _timed(f"encoding {len(texts):,} texts, from a sample") as times:
            encode(sample)
        yield from ((name, ENCODED_EVERY * seconds) for name, seconds in times)
        with cold_cache() as folder, _timed(f"discover, {len(texts):,} texts") as times:
            file = write_rows(folder / "texts.csv", ((text, "") for text in texts))
            ran = run_syngraph("discover", file, "--out", folder / "topics.html", cache=folder)
        yield from (*times, ("discover, peak MB", ran.memory / 2**20))

    def _shuffled(self, corpus: str, seed: int) -> tuple[list[str], list[str]]:
        rows = self.rows(corpus, self.split)
        rows = random.Random(seed).sample(rows, len(rows))
        return [row.text for row in rows], [row.labels[0] for row in rows]


def _scores(name: str, truth: Sequence[str], found: Sequence[object]) -> Iterator[Result]:
    """The accuracy matches topics to labels one to one."""
    table = contingency_matrix(truth, found)
    yield f"{name}, topics", table.shape[1]
    yield f"{name}, NMI", 100 * normalized_mutual_info_score(truth, found)
    yield f"{name}, accuracy", 100 * table[linear_sum_assignment(-table)].sum() / len(truth)


@contextmanager
def _timed(name: str) -> Iterator[list[Result]]:
    """The list gets the block's times when it ends. The CPU time includes child processes."""
    times: list[Result] = []
    wall, cpu = time.perf_counter(), sum(psutil.Process().cpu_times()[:4])
    yield times
    times.append((f"{name}, seconds", time.perf_counter() - wall))
    times.append((f"{name}, CPU seconds", sum(psutil.Process().cpu_times()[:4]) - cpu))


PARTS: Mapping[str, Callable[[Topics, int], Iterator[Result]]] = {
    **{
        f"{name}-{corpus}": partial(method, corpus=corpus)
        for corpus in ("banking77", "agnews")
        for name, method in (("discover", Topics.ours), ("bertopic", Topics.bertopic))
    },
    "new-topics": Topics.new_topics,
    "scale": Topics.scale,
}


@click.command()
@benchmark_options(PARTS, "all but scale")
@report_errors()
def main(folder: Path, parts: Sequence[str], seeds: Sequence[int], split: str) -> None:
    """Print each result as it comes, and then each part's means.

    FOLDER has banking77 and agnews, each with train.csv, val.csv and test.csv. Choose settings
    with --split val. The bertopic parts need pip install bertopic.
    """
    logging.disable(logging.WARNING)
    for part in parts or [name for name in PARTS if name != "scale"]:
        print_results(partial(PARTS[part], Topics(folder, split)), seeds)


if __name__ == "__main__":
    main(prog_name="benchmark-topics")
