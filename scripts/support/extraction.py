"""Extractors: strict F1, transfer, long documents, sentences with nothing, and spaCy's ``ner``."""

import json
import logging
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import click

import syngraph
from support.seeds import Result, benchmark_options, print_results
from support.speed.timing import cold_cache, rows_of, run_python, run_syngraph
from syngraph.cli.main import main as command
from syngraph.cli.process import keep_freed_memory
from syngraph.cli.terminal import report_errors
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.utils.folder_format import json_digest

JOINED, LENGTHS, EMPTY_ROWS = 20, (1_000, 10_000), 300
Document = dict[str, Any]


@dataclass(frozen=True)
class Benchmark:
    """``runs`` keeps the models, so that the parts share them."""

    folder: Path
    split: str
    corpus: str
    rows: int | None
    options: Sequence[str]
    runs: Path

    def accuracy(self, seed: int) -> Iterator[Result]:
        found = self.model(seed).evaluate(self.read(self.corpus, self.split))
        for kind in ("relations", "spans"):
            if found[kind]["per_label"]:
                yield f"{self.corpus}, F1 of {kind}", 100 * found[kind]["micro"]["f1"]

    def transfer(self, seed: int) -> Iterator[Result]:
        score = self.model(seed).score(self.read("aste-laptop14", self.split))
        yield f"{self.corpus} to aste-laptop14, F1 of relations", 100 * score

    def documents(self, seed: int) -> Iterator[Result]:
        """The relations that both ways find, as a share of those that either finds."""
        model, texts = self.model(seed), [x["text"] for x in self.read(self.corpus, self.split)]
        alone = model.predict(texts)
        for name, separator in (("spaces", " "), ("line breaks", "\n")):
            shared = either = 0
            for at in range(0, len(texts), JOINED):
                own = alone[at : at + JOINED]
                [whole] = model.predict([separator.join(each.text for each in own)])
                shifts = accumulate((len(each.text) + 1 for each in own), initial=0)
                apart = set().union(*map(_relations, own, shifts))
                shared += len(apart & _relations(whole))
                either += len(apart | _relations(whole))
            yield f"{self.corpus}, same relations when joined by {name}", 100 * shared / either

    def scaling(self, seed: int) -> Iterator[Result]:
        model, seconds = self.model(seed), []
        words = " ".join(x["text"] for x in self.read(self.corpus, "train")).split()
        model.predict([" ".join(words[-100:])])
        for length, start in zip(LENGTHS, accumulate(LENGTHS, initial=0), strict=False):
            started = time.process_time()
            model.predict([" ".join(words[start : start + length])])
            seconds.append(time.process_time() - started)
            yield f"{length:,} words, CPU seconds", seconds[-1]
        yield "ratio", seconds[1] / seconds[0]

    def empty(self, seed: int) -> Iterator[Result]:
        """Sentences of ``subj`` are about films, so a model of reviews should find nothing."""
        others = [row.text for row in rows_of(self.folder / "subj", self.split)]
        added = random.Random(seed).sample(rows_of(self.folder / "subj"), EMPTY_ROWS)
        for name, extra in (("as it is", []), (f"with {EMPTY_ROWS} empty rows", added)):
            model = self.model(seed, [{"text": row.text, "spans": []} for row in extra])
            share = sum(bool(found.relations) for found in model.predict(others)) / len(others)
            yield f"subj sentences with a relation, {name}", 100 * share
            yield f"F1, {name}", 100 * model.score(self.read(self.corpus, self.split))

    def spacy(self, seed: int) -> Iterator[Result]:
        """Both go from files to a saved model with empty caches, and stop by their own rules."""
        data = self.folder / self.corpus
        with cold_cache() as work:
            files = data / "train.jsonl", "--val", data / "val.jsonl", "--out", work / "ours"
            ran = run_syngraph("train", *files, "--seed", seed, *self.options, cache=work)
            found = syngraph.load(work / "ours").evaluate(self.read(self.corpus, self.split))
            yield f"{self.corpus}, syngraph, seconds", ran.seconds
            yield f"{self.corpus}, syngraph, F1 of spans", 100 * found["spans"]["micro"]["f1"]

            for split in {"train", "val", self.split}:
                _write_docbin(self.read(self.corpus, split), work / f"{split}.spacy")
            run_python("-m", "spacy", "init", "config", work / "ner.cfg", "--pipeline", "ner")
            paths = "--paths.train", work / "train.spacy", "--paths.dev", work / "val.spacy"
            training = work / "ner.cfg", "--output", work / "ner", "--system.seed", seed, *paths
            yield (
                f"{self.corpus}, spaCy, seconds",
                run_python("-m", "spacy", "train", *training).seconds,
            )
            scored = work / "ner" / "model-best", work / f"{self.split}.spacy"
            run_python("-m", "spacy", "evaluate", *scored, "--output", work / "scores.json")
            scores = json.loads((work / "scores.json").read_text())
            yield f"{self.corpus}, spaCy, F1 of spans", 100 * scores["ents_f"]

    def read(self, corpus: str, split: str) -> list[Document]:
        lines = (self.folder / corpus / f"{split}.jsonl").read_bytes().splitlines()
        return list(map(json.loads, lines))

    def model(self, seed: int, extra: Sequence[Document] = ()) -> Any:
        """A sample of ``rows`` gets no validation rows besides."""
        key = json_digest([self.rows, self.options, extra])[:8]
        out = self.runs / f"{self.corpus}-{key}-{seed}"
        if not out.exists():
            rows, val = self.read(self.corpus, "train"), self.folder / self.corpus / "val.jsonl"
            rows = random.Random(seed).sample(rows, self.rows) if self.rows else rows
            self.runs.mkdir(parents=True, exist_ok=True)
            data = out.with_suffix(".jsonl")
            data.write_text("".join(f"{json.dumps(row)}\n" for row in (*rows, *extra)))
            arguments = [data, "--out", out, "--seed", seed, "--no-report", *self.options]
            arguments += [] if self.rows else ["--val", val]
            command(["train", *map(str, arguments)], standalone_mode=False)
        return syngraph.load(out)


def _relations(found: ExtractedDocument, shift: int = 0) -> set[tuple[object, ...]]:
    spans = [(x.start + shift, x.end + shift, x.label) for x in found.spans]
    return {(spans[x.head], x.label, spans[x.tail]) for x in found.relations}


def _write_docbin(documents: Sequence[Document], path: Path) -> None:
    """The corpora are tokenized, and spaCy gets those tokens so that every span fits."""
    from spacy import blank
    from spacy.tokens import Doc, DocBin

    vocabulary, docs = blank("en").vocab, DocBin()
    for each in documents:
        doc = Doc(vocabulary, each["text"].split(" "))
        spans = (doc.char_span(x["start"], x["end"], x["label"]) for x in each["spans"])
        doc.set_ents([span for span in spans if span is not None])
        docs.add(doc)
    docs.to_disk(path)


PARTS = ("accuracy", "transfer", "documents", "scaling", "empty", "spacy")


@click.command(context_settings={"ignore_unknown_options": True})
@benchmark_options(PARTS, "accuracy")
@click.option("--corpus", default="aste-rest14", show_default=True)
@click.option("--rows", type=int, help="Train on a sample of so many sentences.")
@click.option("--runs", type=Path, default="extraction-runs", help="Where the models are kept.")
@click.argument("options", nargs=-1)
@report_errors()
def main(parts: Sequence[str], seeds: Sequence[int], **settings: Any) -> None:
    """Print each result as it comes, and then each part's means.

    FOLDER has a folder for each corpus, with train.jsonl, val.jsonl and test.jsonl. Any OPTIONS go
    to syngraph train. Choose settings with --split val. Run scaling and spacy on a quiet machine.
    """
    keep_freed_memory()
    logging.basicConfig(level=logging.WARNING)
    for part in parts or PARTS[:1]:
        print_results(partial(getattr(Benchmark, part), Benchmark(**settings)), seeds)


if __name__ == "__main__":
    main()
