from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.descriptions import describe_prepared
from syngraph.cli.startup import import_graph_libraries
from syngraph.config import Config


@click.command()
@click.argument("data", type=options.DATA)
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="The folder to write.")
@options.overwrite
@options.corpus
@options.workers
@options.scheduler
def preprocess(data: Path, out: Path, overwrite: bool, **given: Any) -> None:
    """Parse once, and store the trees for any model.

    DATA is a labelled file, or a folder with train, val and test files.
    """
    import_graph_libraries()
    from syngraph.jobs.preprocess import preprocess

    info = preprocess(
        data,
        out,
        reading=options.reading(given),
        settings=Config().changed(options.parsing_changes(given)).parsing,
        workers=options.chosen_workers(given),
        overwrite=overwrite,
    )
    click.echo(describe_prepared(out, info))
