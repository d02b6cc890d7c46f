"""The commands train and preprocess."""

from pathlib import Path
from typing import Any

import click

from syngraph.cli import options, training_options
from syngraph.cli.manage import describe_prepared
from syngraph.cli.process import heavy_imports, keep_freed_memory
from syngraph.config import Config
from syngraph.errors import InputError
from syngraph.presets import WHOLE_DOCUMENTS, setting_changes
from syngraph.utils.files import check_writable, discard_unfinished


@click.command()
@click.argument("data", type=options.DATA, nargs=-1)
@click.option(
    "--out", type=options.PATH, required=True, metavar="MODEL", help="The folder to write."
)
@options.overwrite
@options.flag("--resume", "Continue from the last checkpoint, if there is one.")
@training_options.model
@options.val
@click.option(
    "--test",
    type=options.DATA,
    metavar="FILE",
    help="The test rows, which are scored once after training.",
)
@click.option("--seed", type=int, help="The same seed gives the same model.")
@training_options.training
@click.option(
    "--track",
    multiple=True,
    type=click.Choice(["tensorboard", "mlflow", "wandb"]),
    help="Also log the settings and each epoch to this tracker.",
)
@options.flag("--no-report", "Do not write report.html or the page of mistakes.")
@options.flag(
    "--no-texts", "Do not write MODEL.mistakes.html, which quotes the misclassified texts."
)
@options.label_names
@options.corpus
@options.hardware
def train(data: tuple[Path, ...], out: Path, **params: Any) -> None:
    """Train a classifier or an extractor, and save it.

    DATA is one or more files, a folder with train, val and test files, or the output of
    preprocess. Rows and files without labels are used as unlabelled texts. Documents with
    spans train an extractor.
    """
    options.check_data(data, params)
    settings = training_options.settings(params["model"], params)
    with heavy_imports():
        from syngraph.cli.training_job import run_training
    keep_freed_memory()
    run_training(data, out, settings, params)


@click.command()
@click.argument("data", type=options.DATA, nargs=-1)
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="The folder to write.")
@options.overwrite
@options.label_names
@options.corpus
@options.workers
@options.scheduler
def preprocess(data: tuple[Path, ...], out: Path, overwrite: bool, **params: Any) -> None:
    """Parse texts once, and store their trees for training any model.

    DATA is one or more files, or a folder with train, val and test files.
    """
    options.check_data(data, params)
    from syngraph.cli.inputs import load_data
    from syngraph.storage.prepared import PREPARED, write_prepared

    parsing = Config(parsing=WHOLE_DOCUMENTS).changed(setting_changes(params)).parsing
    workers = options.chosen_workers(params)
    if done := next(filter(PREPARED.found_in, data), None):
        raise InputError(f"{done} is prepared data already. Give the files that it was made from.")
    if not PREPARED.found_in(out):  # One that is up to date needs no writing.
        check_writable(out.resolve())
    corpus = load_data(data, params)
    info = write_prepared(corpus, out, parsing, workers=workers, overwrite=overwrite)
    discard_unfinished(out, PREPARED)
    click.echo(describe_prepared(out, info))
