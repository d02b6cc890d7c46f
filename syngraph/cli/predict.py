from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options, rows
from syngraph.cli.inputs import check_input, read_input
from syngraph.disk.staging import staged_file


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("file", type=options.DATA, required=False)
@click.option("--text", "texts", multiple=True, help="A text to classify. Repeat it for more.")
@rows.output
@click.option("--batch-size", type=options.COUNT, help="The most texts to score at once.")
@options.min_score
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
    form = rows.chosen_format(given["form"], out)

    from syngraph.cli.predictions import write_predictions
    from syngraph.trained.model import BATCH_SIZE
    from syngraph.trained.predictor import Predictor
    from syngraph.trained.store import read_model

    trained = read_model(model)
    predictor = Predictor(
        trained,
        options.runtime(given),
        given["parser"],
        batch_size=given["batch_size"] or BATCH_SIZE,
        threshold=given["threshold"],
        min_score=given["min_score"],
    )
    with staged_file(out) if out else nullcontext() as path:
        source = read_input(file, texts, options.reading(given), trained.info.reading)
        predictions = predictor.predict(source.examples)
        write_predictions(path, form, source, predictions, trained.info, raw=given["raw"])
