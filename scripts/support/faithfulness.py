"""How faithful each method's explanations are, how plausible, and how long they take."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import click
import numpy as np

import syngraph
from syngraph.cli.terminal import format_table, report_errors
from syngraph.config import Precision
from syngraph.data.example import Example, is_blank
from syngraph.data.options import ReadOptions
from syngraph.explain.explanation import Method
from syngraph.io.table_reader import read_file

SHARE, RANDOM_DRAWS = 0.2, 5

Ranks = Sequence[np.ndarray]


@dataclass(frozen=True)
class Trial:
    model: syngraph.Classifier
    explanations: list[syngraph.Explanation]
    seconds: float

    def falls(self, ranks: Ranks, *, keep: bool = False) -> np.ndarray:
        """Of each predicted label's score, without the top fifth, or with nothing but it."""
        texts = []
        for found, rank in zip(self.explanations, ranks, strict=True):
            order, count = np.argsort(-rank, kind="stable"), max(1, round(SHARE * len(rank)))
            texts.append(without(found, set(order[count:] if keep else order[:count])))
        columns = [self.model.classes_.tolist().index(e.label) for e in self.explanations]
        after = self.model.predict_proba(texts)[range(len(texts)), columns]
        return np.asarray([max(e.scores.values()) for e in self.explanations] - after)


def without(found: syngraph.Explanation, positions: Collection[int]) -> str:
    """A new text, which is then parsed afresh."""
    letters = list(found.text)
    for word in map(found.words.__getitem__, positions):
        letters[word.start : word.end] = " " * (word.end - word.start)
    return "".join(letters)


def raw_attention(model: syngraph.Classifier, found: syngraph.Explanation) -> np.ndarray | None:
    """That of the predicted label's capsule, or else what each word gets from the others."""
    insides = model.inspect(found.text)
    if insides.positions != [word.text for word in found.words]:
        return None
    if insides.capsule_attention is not None:
        return np.asarray(insides.capsule_attention[insides.capsules.index(str(found.label))])
    return None if insides.attention is None else insides.attention.mean((0, 1))


def faithfulness(trials: dict[Method, Trial]) -> str:
    trial, random = trials["shapley"], np.random.default_rng(0)
    model, count = trial.model, len(trial.explanations)
    draws = [[random.random(len(e.words)) for e in trial.explanations] for _ in range(RANDOM_DRAWS)]
    rankings: dict[str, Sequence[Ranks]] = {"random": draws}
    for method, each_trial in trials.items():
        rankings[method] = [
            [np.array([w.weight for w in e.words]) for e in each_trial.explanations]
        ]
    attention = [a for e in trial.explanations if (a := raw_attention(model, e)) is not None]
    if len(attention) == count:
        rankings["raw attention"] = [attention]

    falls = {name: np.stack(list(map(trial.falls, each))) for name, each in rankings.items()}
    chance, moved = falls["random"].mean(), np.abs(falls["random"]).mean()
    rows = [("ranking", "fall", "standard error", "times random", "fall, keeping only them")]
    for name, each in falls.items():
        error = each.mean(0).std(ddof=1) / count**0.5
        ratio = f"{each.mean() / chance:.1f}" if chance > 0 else "-"
        kept = np.mean([trial.falls(ranks, keep=True) for ranks in rankings[name]])
        rows.append((name, f"{each.mean():.3f}", f"{error:.3f}", ratio, f"{kept:.3f}"))
    table = format_table(rows, numeric=range(1, 5))
    return f"{table}\nA random fifth moves the score, up or down, by {moved:.3f}."


def plausibility(trials: dict[Method, Trial], examples: list[Example], lexicon: Path) -> str:
    """Of the rows that are labelled rightly and hold a listed word, those whose top word is one."""
    listed = {tuple(line.split("\t")) for line in lexicon.read_text("utf-8").splitlines()}
    rows = [(lexicon.name, "rows", "top word is listed", "standard error", "commonest others")]
    for method, trial in trials.items():
        count, others = 0, Counter[str]()
        for found, example in zip(trial.explanations, examples, strict=True):
            words = [w.text.lower() for w in sorted(found.words, key=lambda w: -w.weight)]
            is_listed = [(word,) in listed or (word, found.label) in listed for word in words]
            if found.labels == example.labels and any(is_listed):
                count += 1
                others.update([] if is_listed[0] else words[:1])
        share = 1 - others.total() / count
        error = (share * (1 - share) / count) ** 0.5
        commonest = ", ".join(f"{word} {times}" for word, times in others.most_common(8))
        rows.append((method, str(count), f"{share:.1%}", f"{error:.1%}", commonest))
    return format_table(rows, numeric=range(1, 4))


def explain(model: syngraph.Classifier, texts: list[str]) -> dict[Method, Trial]:
    """The methods take turns, so that a busy machine slows them alike."""
    methods = get_args(Method)
    model.explain(texts[0])  # It loads the parser.
    found: dict[Method, list[syngraph.Explanation]] = {method: [] for method in methods}
    seconds = dict.fromkeys(methods, 0.0)
    for text in texts:
        for method in methods:
            started = time.process_time()
            found[method].append(model.explain(text, method=method))
            seconds[method] += time.process_time() - started
    return {method: Trial(model, found[method], seconds[method]) for method in methods}


@click.command(context_settings={"show_default": True})
@click.argument("file", type=Path)
@click.argument("models", type=Path, nargs=-1, required=True)
@click.option("--rows", default=200, type=click.IntRange(2), help="Drawn at random.")
@click.option(
    "--lexicon",
    "lexicons",
    type=Path,
    multiple=True,
    help="Opinion words, one a line. After a tab may stand the only label that one counts for.",
)
@click.option("--precision", type=click.Choice(get_args(Precision)), default="auto")
@report_errors()
def main(
    file: Path, models: list[Path], rows: int, lexicons: list[Path], precision: Precision
) -> None:
    """Delete the fifth of each text's words that rank highest, and score the text again.

    With a lexicon, also count how often the top word is an opinion word.
    """
    read = read_file(file, ReadOptions(), labelled=bool(lexicons)).examples
    shuffled = map(read.__getitem__, np.random.default_rng(0).permutation(len(read)).tolist())
    examples = [example for example in shuffled if not is_blank(example.text)][:rows]
    for folder in models:
        model = syngraph.load(folder).set_params(precision=precision)
        trials = explain(model, [example.text for example in examples])
        shapley, occlusion = trials["shapley"].seconds, trials["occlusion"].seconds
        click.echo(
            f"{folder}, on {len(examples)} texts\n"
            f"Shapley values take {shapley / len(examples):.2f} s of CPU a text, "
            f"{shapley / occlusion:.1f} times as long as occlusion.\n"
        )
        for lexicon in lexicons:
            click.echo(plausibility(trials, examples, lexicon) + "\n")
        click.echo(faithfulness(trials) + "\n")


if __name__ == "__main__":
    main(prog_name="benchmark-faithfulness")
