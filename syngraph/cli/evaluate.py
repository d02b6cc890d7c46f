"""The command evaluate."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.destination import Destination
from syngraph.cli.process import heavy_imports
from syngraph.cli.terminal import json_line
from syngraph.errors import InputError
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

_WORSE = 3  # 1 and 2 mean that the command itself failed.


@click.command()
@click.argument("model", type=options.MODEL)
@click.argument("data", type=options.DATA)
@options.split("test")
@click.option(
    "--against",
    type=options.MODEL,
    metavar="OLD_MODEL",
    help="Compare MODEL with this older model, and list the rows whose prediction changed.",
)
@options.flag(
    "--fail-if-worse",
    f"With --against, exit with status {_WORSE} if MODEL is significantly worse.",
)
@options.flag(
    "--include-seen",
    "Also score rows that the model was trained or validated on. --split train and "
    "--split val do this too.",
)
@options.as_json
@click.option(
    "--report",
    type=options.FileEndingIn(".html"),
    help="Write a page with the metrics, the learning curves and every mistake.",
)
@options.flag("--no-texts", "Leave the texts out of the report, so that you can share it.")
@options.abstaining
@options.threshold
@options.texts
@options.labels
@options.model_parser
@options.hardware
def evaluate(
    model: Path, data: Path, against: Path | None, report: Path | None, **params: Any
) -> None:
    """Score a model on labelled rows.

    DATA is a labelled file, a folder with a test file, or the output of preprocess. Rows that the
    model was trained or validated on are left out.
    """
    if params["no_texts"] and not report:
        raise click.UsageError("--no-texts needs --report FILE.html.")
    if params["fail_if_worse"] and not against:
        raise click.UsageError("--fail-if-worse needs --against OLD_MODEL.")
    destination = Destination(report, data, model)
    with heavy_imports():
        from syngraph.api.model_folder import load_model
        from syngraph.cli.inputs import load_for_testing
        from syngraph.cli.output.metrics import describe_diff, describe_evaluation
        from syngraph.evaluation.diff import diff_evaluations
        from syngraph.evaluation.evaluate import evaluate, seen_rows, without_rows
        from syngraph.evaluation.report import Report
        from syngraph.storage.hub import model_name

        loaded, asked = load_model(model), options.predictor_options(params)
    predictor = asked.predictor(loaded, params["workers"])
    old_model = load_model(against) if against else None
    old = asked.predictor(old_model, params["workers"]) if old_model else None

    with destination.writing() as path:
        corpus = old_corpus = load_for_testing(data, loaded.info, params)
        seen = seen_rows(loaded.labelled, corpus)
        if old_model:
            with _about_old_model():
                if data.is_file() or data.is_dir():  # A pipe can be read only once.
                    old_corpus = load_for_testing(data, old_model.info, params)
            seen |= seen_rows(old_model.labelled, old_corpus)
        rows = {example.row for example in corpus.splits["test"]}
        seen &= rows
        includes_seen = params["include_seen"] or params["split"] in ("train", "val")
        left_out = set() if includes_seen else seen
        notes = _note_left_out(
            len(left_out), len(rows), "one of the models" if old else "the model"
        )

        evaluation = replace(
            evaluate(predictor, without_rows(corpus, left_out)), seen=seen - left_out
        )
        diff = None
        if old:
            with _about_old_model():
                earlier = evaluate(old, without_rows(old_corpus, left_out))
            exact = loaded.info.reading.exact_labels or params["exact_labels"]
            metric = loaded.info.settings.training.metric
            diff = diff_evaluations(earlier, evaluation, metric, exact_labels=exact)
        if evaluation.seen:
            notes.append(evaluation.about_seen())
        evaluation = replace(evaluation, notes=[*notes, *evaluation.notes])
        for note in evaluation.notes:
            log.warning("%s", note)

        if params["as_json"]:
            difference = {"against": diff.model_dump()} if diff else {}
            click.echo(
                json_line(evaluation.to_dict() | {"left_out_rows": len(left_out)} | difference)
            )
        else:
            click.echo(describe_diff(diff) if diff else describe_evaluation(evaluation))
        if path:
            noun = f"{params['split']} row" if params["split"] else "row"
            basis = f"Measured on {plural(evaluation.metrics.rows, noun)} of {data.resolve().name}."
            quoting = None if params["no_texts"] else predictor
            page = Report(model_name(model), loaded, basis, evaluation, quoting, diff).page()
            path.write_bytes(page.encode())
    if params["fail_if_worse"] and diff and diff.is_worse:
        log.warning("%s", diff.verdict)
        click.get_current_context().exit(_WORSE)


def _note_left_out(count: int, rows: int, model: str) -> list[str]:
    """Describe the rows that are left out. Raise an error if no row remains."""
    if count == rows:
        raise InputError(
            f"Every row was used to train or validate {model}, so a score would say little about "
            "new texts. Evaluate on other rows, or pass --include-seen to score these anyway."
        )
    note = (
        f"The scores leave out {count:,} of {plural(rows, 'row')}, whose texts were used to train "
        f"or validate {model}. Pass --include-seen to score every row."
    )
    return [note] if count else []


@contextmanager
def _about_old_model() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"For the old model: {error}") from None
