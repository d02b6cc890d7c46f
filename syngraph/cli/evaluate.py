from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.descriptions import describe_evaluation
from syngraph.cli.terminal import json_line
from syngraph.disk.staging import staged_file
from syngraph.wording import counted


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.DATA)
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test"]),
    help="Which rows of a folder.  [default: test]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, in fractions.")
@click.option(
    "--report",
    type=options.FileEndingIn(".html"),
    help="Write a page with the figures, the learning curves and the worst mistakes.",
)
@options.no_texts
@options.threshold
@options.texts
@options.labels
@options.given_parser
@options.hardware
def evaluate(model: Path, data: Path, split: str | None, as_json: bool, **given: Any) -> None:
    """Score a model on labelled rows.

    DATA is a labelled file, a folder with a test file, or the output of preprocess.
    """
    if given["no_texts"] and not given["report"]:
        raise click.UsageError("--no-texts needs --report FILE.html.")
    from syngraph.explain.explainer import Explainer
    from syngraph.jobs.evaluate import evaluate
    from syngraph.trained.predictor import Predictor
    from syngraph.trained.store import read_model

    predictor = Predictor(
        read_model(model), options.runtime(given), given["parser"], threshold=given["threshold"]
    )
    with staged_file(given["report"]) if given["report"] else nullcontext() as page:
        assessment = evaluate(predictor, data, reading=options.reading(given), split=split)
        figures = assessment.evaluation.model_dump()
        click.echo(json_line(figures) if as_json else describe_evaluation(assessment))
        if page is not None:
            from syngraph.report import Report

            rows = counted(assessment.evaluation.rows, f"{split} row" if split else "row")
            explainer = None if given["no_texts"] else Explainer(predictor)
            basis = f"Measured on {rows} of {data.resolve().name}."
            report = Report(model.resolve().name, predictor.model, basis, assessment, explainer)
            page.write_bytes(report.page().encode())
