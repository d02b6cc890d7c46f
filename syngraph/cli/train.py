from pathlib import Path
from typing import Any

import click

from syngraph.cli import options, settings
from syngraph.cli.descriptions import describe_training


@click.command()
@click.argument("data", type=options.DATA)
@click.option(
    "--out", type=options.PATH, required=True, metavar="MODEL", help="The folder to write."
)
@options.overwrite
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint, if there is one.")
@settings.model
@click.option("--val", type=options.DATA, metavar="FILE", help="Rows that choose the best epoch.")
@click.option("--test", type=options.DATA, metavar="FILE", help="Rows to score once, at the end.")
@click.option("--seed", type=int, help="The same seed gives the same model.")
@settings.training
@click.option(
    "--track",
    multiple=True,
    type=click.Choice(["tensorboard", "mlflow", "wandb"]),
    help="Log the settings and each epoch there too.",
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
    config = settings.config(model, given)
    from syngraph.jobs.train import train

    trained, tested = train(
        data,
        out,
        config,
        options.runtime(given),
        preset=Path(model).name,
        reading=options.reading(given),
        extra=options.extra_splits(given),
        overwrite=overwrite,
        resume=given["resume"],
        report=not given["no_report"],
        quote_texts=not given["no_texts"],
        track=given["track"],
    )
    click.echo(describe_training(out, trained, tested))
