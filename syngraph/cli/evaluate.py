from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.descriptions import describe_evaluation
from syngraph.cli.terminal import json_line


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.DATA)
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test"]),
    help="Which rows of a folder.  [default: test]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, in fractions.")
@options.threshold
@options.texts
@options.labels
@options.given_parser
@options.hardware
def evaluate(model: Path, data: Path, split: str | None, as_json: bool, **given: Any) -> None:
    """Score a model on labelled rows.

    DATA is a labelled file, a folder with a test file, or the output of preprocess.
    """
    from syngraph.jobs.evaluate import evaluate
    from syngraph.trained.predictor import Predictor
    from syngraph.trained.store import read_model

    predictor = Predictor(
        read_model(model), options.runtime(given), given["parser"], threshold=given["threshold"]
    )
    evaluation = evaluate(predictor, data, reading=options.reading(given), split=split)
    click.echo(json_line(evaluation.model_dump()) if as_json else describe_evaluation(evaluation))
