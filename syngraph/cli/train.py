from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.descriptions import describe_training
from syngraph.config import Config
from syngraph.errors import InputError
from syngraph.presets import DEFAULT_PRESET, find_config


@click.command()
@click.argument("data", type=options.DATA)
@click.option(
    "--out", type=options.PATH, required=True, metavar="MODEL", help="The folder to write."
)
@options.overwrite
@click.option(
    "--model",
    default=DEFAULT_PRESET,
    show_default=True,
    metavar="PRESET",
    help="A preset, or a TOML file of settings.",
)
@click.option("--val", type=options.DATA, metavar="FILE", help="Rows that choose the best epoch.")
@click.option("--test", type=options.DATA, metavar="FILE", help="Rows to score once, at the end.")
@click.option("--epochs", type=options.COUNT, help="The most epochs to train for.")
@click.option("--seed", type=int, help="The same seed gives the same model.")
@click.option(
    "--vectors",
    metavar="SPEC",
    help="A word2vec, GloVe or fastText file, gensim:NAME, spacy:NAME or learned.",
)
@click.option("--finetune", is_flag=True, help="Train the word vectors too.")
@click.option("--multi-label", is_flag=True, help="Allow several labels, even if no row has them.")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change any setting. 'syngraph info PRESET' lists them.",
)
@options.texts
@options.labels
@options.groups
@options.parsing
@options.hardware
def train(data: Path, out: Path, model: str, overwrite: bool, **given: Any) -> None:
    """Train a classifier, and save it.

    DATA is a labelled file, a folder with train, val and test files, or the output of
    preprocess. Without validation rows, some are set aside.
    """
    config = _config(model, given)
    from syngraph.jobs.train import train

    trained, tested = train(
        data,
        out,
        config,
        options.runtime(given),
        preset=Path(model).name,
        reading=options.reading(given),
        extra={split: given[split] for split in ("val", "test") if given[split]},
        overwrite=overwrite,
    )
    click.echo(describe_training(out, trained, tested))


def _config(model: str, given: options.Options) -> Config:
    assigned = {}
    for assignment in given["assignments"]:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in head.rounds=2, not {assignment!r}.")
        assigned[key.strip()] = value.strip()
    named = {
        "training.epochs": given["epochs"],
        "training.seed": given["seed"],
        "features.vectors": given["vectors"],
        "features.finetune": given["finetune"] or None,
        "labels.multi_label": given["multi_label"] or None,
    }
    return find_config(model).changed(assigned).changed(named | options.parsing_changes(given))
