"""The command evaluate."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.process import heavy_imports
from syngraph.cli.terminal import json_line
from syngraph.errors import InputError
from syngraph.utils.files import atomic_file
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.DATA)
@options.split("test")
@click.option(
    "--against",
    type=options.PATH,
    metavar="OLD_MODEL",
    help="Say whether MODEL is better than this one, and which rows changed.",
)
@options.as_json
@click.option(
    "--report",
    type=options.FileEndingIn(".html"),
    help="Write a page with the metrics, the learning curves and every mistake.",
)
@options.no_texts
@options.threshold
@options.texts
@options.labels
@options.model_parser
@options.hardware
def evaluate(
    model: Path, data: Path, against: Path | None, report: Path | None, **params: Any
) -> None:
    """Score a model on labelled rows.

    DATA is a labelled file, a folder with a test file, or the output of preprocess.
    """
    if params["no_texts"] and not report:
        raise click.UsageError("--no-texts needs --report FILE.html.")
    with heavy_imports():
        from syngraph.cli.inputs import load_for_testing
        from syngraph.cli.tables import describe_diff, describe_evaluation
        from syngraph.evaluation.diff import diff_models
        from syngraph.evaluation.evaluate import evaluate
        from syngraph.evaluation.report import Report
        from syngraph.inference.explainer import Explainer
        from syngraph.models.stored import load_model

        loaded, asked = load_model(model), options.predictor_options(params)
    predictor = asked.predictor(loaded, params["workers"])
    old = asked.predictor(load_model(against), params["workers"]) if against else None

    with atomic_file(report) if report else nullcontext() as path:
        corpus = load_for_testing(data, loaded.info, params)
        evaluation, diff = evaluate(predictor, corpus), None
        for note in evaluation.notes:
            log.warning("%s", note)
        if old:
            try:
                is_pipe = not (data.is_file() or data.is_dir())  # It can be read only once.
                rows = corpus if is_pipe else load_for_testing(data, old.info, params)
                earlier = evaluate(old, rows)
            except InputError as error:
                raise InputError(f"For the old model: {error}") from None
            exact = loaded.info.reading.exact_labels or params["exact_labels"]
            metric = loaded.info.settings.training.metric
            diff = diff_models(earlier.answers, evaluation.answers, metric, exact_labels=exact)

        if params["as_json"]:
            difference = {"against": diff.model_dump()} if diff else {}
            click.echo(json_line(evaluation.to_dict() | difference))
        else:
            click.echo(describe_diff(diff) if diff else describe_evaluation(evaluation))
        if path:
            noun = f"{params['split']} row" if params["split"] else "row"
            basis = f"Measured on {plural(evaluation.metrics.rows, noun)} of {data.resolve().name}."
            explainer = None if params["no_texts"] else Explainer(predictor)
            page = Report(model.resolve().name, loaded, basis, evaluation, explainer, diff).page()
            path.write_bytes(page.encode())
