import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import click

from syngraph.cli import options
from syngraph.cli.inputs import check_input, read_input
from syngraph.disk.staging import staged_file
from syngraph.errors import InputError

_FORMAT_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "table"}


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("file", type=options.DATA, required=False)
@click.option("--text", "texts", multiple=True, help="A text to classify. Repeat it for more.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "jsonl"]),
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

    FILE is a table or has one text a line. '-' reads standard input.
    """
    check_input(file, texts, out)
    form = given["form"] or _format_of(out)

    from syngraph.cli.predictions import write_predictions
    from syngraph.trained.model import BATCH_SIZE
    from syngraph.trained.predictor import Predictor
    from syngraph.trained.store import read_model

    trained = read_model(model)
    batch_size = given["batch_size"] or BATCH_SIZE
    predictor = Predictor(
        trained, options.runtime(given), given["parser"], batch_size, given["threshold"]
    )
    source = read_input(file, texts, options.reading(given), trained.info.reading)
    with _output(out, form) as stream:
        predictions = predictor.predict(source.examples)
        write_predictions(stream, form, source, predictions, trained.info, raw=given["raw"])


def _format_of(out: Path | None) -> str:
    if out is None:
        return "table"
    if out.suffix.lower() not in _FORMAT_BY_SUFFIX:
        raise InputError(f"Name {out} with .csv or .jsonl at its end, or pass --format.")
    return _FORMAT_BY_SUFFIX[out.suffix.lower()]


@contextmanager
def _output(out: Path | None, form: str) -> Iterator[TextIO]:
    if out is None:
        yield sys.stdout
        return
    # Without a byte order mark, Excel reads a CSV file in the system's legacy encoding.
    encoding = "utf-8-sig" if form == "csv" else "utf-8"
    with staged_file(out) as path, path.open("w", encoding=encoding, newline="") as stream:
        yield stream
