from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options, settings
from syngraph.cli.descriptions import describe_training
from syngraph.cli.startup import import_graph_libraries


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
@options.corpus
@options.hardware
def train(data: Path, out: Path, model: str, overwrite: bool, **given: Any) -> None:
    """Train a classifier, and save it.

    DATA is a labelled file, a folder with train, val and test files, or the output of
    preprocess. Without validation rows, some are set aside.
    """
    config = settings.config(model, given)
    import_graph_libraries()
    from syngraph.jobs.train import help_to_train, train
    from syngraph.ranks import joined

    alone = options.runtime(given)
    reading, extra = options.reading(given), options.extra_splits(given)
    with joined(alone.device) as (ranks, device):
        runtime = replace(alone, ranks=ranks, device=device)
        if not ranks.is_first:
            help_to_train(data, config, runtime, reading=reading, extra=extra)
            return
        trained, tested = train(
            data,
            out,
            config,
            runtime,
            preset=Path(model).name,
            reading=reading,
            extra=extra,
            overwrite=overwrite,
            resume=given["resume"],
            report=not given["no_report"],
            quote_texts=not given["no_texts"],
            track=given["track"],
        )
    click.echo(describe_training(out, trained, tested))
