from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.inputs import check_input, read_input
from syngraph.disk.staging import staged_file
from syngraph.errors import InputError

_FORMATS = {".csv": "csv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "table"}


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("file", type=options.DATA, required=False)
@click.option("--text", "texts", multiple=True, help="A text to classify. Repeat it for more.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "xlsx", "jsonl"]),
    help="[default: by the extension of --out, or else table]",
)
@click.option(
    "--out", type=options.PATH, metavar="FILE", help="Write here, not to standard output."
)
@click.option("--raw", is_flag=True, help="In CSV, put no ' before what a spreadsheet would run.")
@click.option("--batch-size", type=options.COUNT, help="The most texts to score at once.")
@options.threshold
@options.texts
@options.given_parser
@options.hardware
def predict(
    model: Path, file: Path | None, texts: tuple[str, ...], out: Path | None, **given: Any
) -> None:
    """Classify new texts: one row out for each row in.

    FILE is a table, has one text a line, or is a folder of text files. '-' reads standard input.
    """
    check_input(file, texts, out)
    form = given["form"] or _format_of(out)
    if form == "xlsx" and out is None:
        raise click.UsageError("--format xlsx needs --out FILE.xlsx.")

    from syngraph.cli.predictions import write_predictions
    from syngraph.trained.model import BATCH_SIZE
    from syngraph.trained.predictor import Predictor
    from syngraph.trained.store import read_model

    trained = read_model(model)
    batch_size = given["batch_size"] or BATCH_SIZE
    predictor = Predictor(
        trained, options.runtime(given), given["parser"], batch_size, given["threshold"]
    )
    with staged_file(out) if out else nullcontext() as path:
        source = read_input(file, texts, options.reading(given), trained.info.reading)
        predictions = predictor.predict(source.examples)
        write_predictions(path, form, source, predictions, trained.info, raw=given["raw"])


def _format_of(out: Path | None) -> str:
    if out is None:
        return "table"
    if out.suffix.lower() not in _FORMATS:
        raise InputError(f"Name {out} with .csv, .xlsx or .jsonl at its end, or pass --format.")
    return _FORMATS[out.suffix.lower()]
