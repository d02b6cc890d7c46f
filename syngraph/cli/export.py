"""The command export."""

from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.process import heavy_imports
from syngraph.errors import InputError
from syngraph.utils.formatting import megabytes, printable


@click.command()
@click.argument("model", type=options.PATH)
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="The folder to write.")
@click.option("--int8", is_flag=True, help="Smaller and quicker, and a few labels may change.")
@click.option(
    "--check",
    type=options.DATA,
    metavar="FILE",
    help="Compare the export with the model on these rows, read as for predict.",
)
@options.overwrite
@options.texts
@options.model_parser
def export(model: Path, out: Path, int8: bool, check: Path | None, **params: Any) -> None:
    """Write a model as a folder that predicts without torch.

    The other commands, and syngraph.load, take that folder in place of the model.
    """
    with heavy_imports():
        from syngraph.cli.inputs import read_unlabelled
        from syngraph.export.onnx import export_model
        from syngraph.models.model import Model
        from syngraph.storage.manifest import EXPORT

        if EXPORT.found_in(model):
            raise InputError(f"{model} is an export already. Name the model that it came from.")
        loaded = Model.load(model)
    rows = read_unlabelled(check, (), loaded.info, params).examples if check else ()
    agreement = export_model(
        loaded, out, int8=int8, overwrite=params["overwrite"], rows=rows, parser=params["parser"]
    )
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    click.echo(printable(f"Wrote {out} ({megabytes(size)})."))
    click.echo(agreement)
    if int8 and not check:
        click.echo("Real texts tell more: --check FILE counts the labels that change on yours.")
