from pathlib import Path
from typing import Any, get_args

import click

from syngraph.cli import options
from syngraph.cli.descriptions import describe_training
from syngraph.config import Config, Metric, Weighting
from syngraph.errors import InputError
from syngraph.presets import DEFAULT_PRESET, find_config, overridden


@click.command()
@click.argument("data", type=options.DATA)
@click.option(
    "--out", type=options.PATH, required=True, metavar="MODEL", help="The folder to write."
)
@options.overwrite
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint, if there is one.")
@click.option(
    "--model",
    default=DEFAULT_PRESET,
    show_default=True,
    metavar="PRESET",
    help="A preset, a recipe or a TOML file of settings. 'syngraph info' lists the first two.",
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
@click.option("--encoder", metavar="NAME", help="A Hugging Face name or folder, or auto.")
@click.option(
    "--finetune/--no-finetune", default=None, help="Whether to train the encoder or the vectors."
)
@click.option("--multi-label", is_flag=True, help="Allow several labels, even if no row has them.")
@options.threshold
@click.option(
    "--class-weight",
    type=click.Choice(get_args(Weighting)),
    help="How much more a rare label's rows count. auto is sqrt if the labels are skewed.",
)
@click.option(
    "--metric",
    type=click.Choice(get_args(Metric)),
    help="What picks the best epoch. auto is macro-f1 if the labels are skewed.",
)
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change any setting. 'syngraph info PRESET' lists them.",
)
@click.option("--no-report", is_flag=True, help="Write no report.html into the model's folder.")
@options.no_texts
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
        resume=given["resume"],
        report=not given["no_report"],
        quote_texts=not given["no_texts"],
    )
    click.echo(describe_training(out, trained, tested))


def _config(model: str, given: options.Options) -> Config:
    assigned = {}
    for assignment in given["assignments"]:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in head.dropout=0.2, not {assignment!r}.")
        assigned[key.strip()] = value.strip()
    named = {
        "training.epochs": given["epochs"],
        "training.seed": given["seed"],
        "features.vectors": given["vectors"],
        "training.metric": given["metric"],
        "training.class_weight": given["class_weight"],
        "features.encoder": given["encoder"],
        "features.finetune": given["finetune"],
        "labels.threshold": given["threshold"],
        "labels.multi_label": given["multi_label"] or None,
        **options.parsing_changes(given),
    }
    return overridden(find_config(model), assigned, named)
