"""The part of the quick start that runs inside ``.venv``."""

import random
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from syngraph.cli import terminal
from syngraph.cli.terminal import report_errors
from syngraph.data.checks import check_corpus
from syngraph.data.corpus import Corpus
from syngraph.data.options import ReadOptions
from syngraph.data.splits import hold_out
from syngraph.evaluation.evaluate import evaluate
from syngraph.io.corpus import load_corpus
from syngraph.models.runtime import Runtime
from syngraph.presets import DEFAULT_PRESET, PRESETS
from syngraph.storage.manifest import MODEL
from syngraph.training.fit import fit
from syngraph.training.resolve import resolve
from syngraph.utils.files import atomic_folder
from syngraph.utils.formatting import ellipsize

HELD_OUT_SHARE = 0.2
SHOWN = 6


@click.command()
@click.argument("out", type=Path)
@click.argument("file", type=Path, required=False)
@report_errors()
def tour(out: Path, file: Path | None) -> None:
    terminal.set_up()
    file, reading = (file, ReadOptions()) if file else _sample()
    whole = load_corpus(file, reading, {})
    check_corpus(whole)
    rows = whole.splits["train"]
    train, test = hold_out(rows, rows=round(HELD_OUT_SHARE * len(rows)), seed=0)
    if not test:
        raise click.UsageError("There are too few rows to hold any out. Add more of each label.")

    with atomic_folder(out, MODEL, overwrite=True) as folder:
        corpus = Corpus({"train": train, "test": test}, whole.reading)
        plan = resolve(PRESETS[DEFAULT_PRESET], corpus, Runtime.choose())
        model = fit(plan, preset=DEFAULT_PRESET)
        model.save(folder)

    predictor = model.predictor(plan.runtime)
    accuracy = evaluate(predictor, plan.corpus).headline["accuracy"]
    click.echo(f"\nHeld-out accuracy: {accuracy:.1%} on {len(test):,} rows\n")
    shown = random.Random(0).sample(test, min(SHOWN, len(test)))
    lines = [
        ("|".join(example.labels), "|".join(found.labels), ellipsize(example.text, 70))
        for example, found in zip(shown, predictor.predict(shown), strict=True)
    ]
    click.echo(terminal.format_table([("true", "predicted", "text"), *lines]))
    program = Path(sys.executable).with_name("syngraph")
    program = program.relative_to(Path.cwd()) if program.is_relative_to(Path.cwd()) else program
    click.echo("\nTry your own text:")
    for command in ("predict", "explain"):
        click.echo(f'  {program} {command} {out} --text "a warm, funny film"')


def _sample() -> tuple[Path, ReadOptions]:
    if find_spec("gensim") is None:
        click.echo("Training on 80 made-up film reviews, written and labelled by a language model.")
        return Path(__file__).with_name("sample.csv"), ReadOptions()
    from gensim.test.utils import datapath

    click.echo("Training on 200 sentences of film reviews, labelled by Pang and Lee (2005).")
    return Path(datapath("pang_lee_polarity.cor")), ReadOptions(encoding="cp1252")


if __name__ == "__main__":
    tour()
