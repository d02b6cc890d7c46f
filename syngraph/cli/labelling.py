"""The commands that help with labelling: suggest and audit."""

from pathlib import Path
from typing import Any

import click

from syngraph.cli import options, training_options
from syngraph.cli.destination import Destination
from syngraph.cli.process import heavy_imports, keep_freed_memory
from syngraph.errors import InputError
from syngraph.utils.formatting import plural


@click.command()
@click.argument("model", type=options.MODEL)
@click.argument("file", type=options.DATA)
@click.option(
    "--top", type=options.COUNT, default=50, show_default=True, help="How many rows to list."
)
@options.json_lines
@options.output()
@options.texts
@options.label_column
@options.model_parser
@options.hardware
def suggest(model: Path, file: Path, top: int, out: Path | None, **params: Any) -> None:
    """List the rows that are most worth labelling next.

    Fill in the label column of the output, and pass that file to train with your other files. Rows
    that already have a label, in FILE or in the model's training rows, are left out.
    """
    destination = Destination(out, file, model, params["overwrite"])
    chosen = options.format_or_json(params, out)
    with heavy_imports():
        from syngraph.api.model_folder import format_of
        from syngraph.cli.inputs import has_all_columns, read_options
        from syngraph.cli.output.extractions import ExtractionWriter
        from syngraph.cli.output.rows import RowWriter
        from syngraph.io.table_reader import read_partly_labelled
        from syngraph.labelling import suggest as suggestions
        from syngraph.storage.manifest import EXPORT

        if format_of(model) is EXPORT:
            raise InputError(f"{model} is an export. Run suggest on the model that it came from.")
        from syngraph.models.model import Model

        loaded = Model.load(model)
    info, reading = loaded.info, loaded.info.reading
    predictor = loaded.predictor(options.runtime(params), parser=params["parser"], cache="write")
    with destination.writing() as path:
        source = read_partly_labelled(
            file, read_options(params), remembered=reading, known_labels=info.labels
        )
        predictor.has_columns = has_all_columns(source, info)
        found = suggestions.suggest(predictor, source.examples, loaded.labelled, top)
        if not found:
            raise InputError(
                f"Every text in {file} already has a label, in that file or in the model's "
                "training rows."
            )
        if len(found) < top:
            click.echo(f"Only {plural(len(found), 'row')} can still be labelled.", err=True)
        output = path, chosen, reading.label_separator, params["raw"]
        if info.task.extracts:
            ExtractionWriter(*output, bool(info.task.signatures)).suggestions(found, source.table)
        else:
            asked = source.label_columns or reading.label_columns or ["label"]
            writer = RowWriter(*output, type(predictor.classification))
            writer.suggestions(found, source.table, asked)


@click.command()
@click.argument("data", type=options.DATA, nargs=-1, required=True)
@options.split("train")
@click.option(
    "--top",
    type=options.COUNT,
    help="How many rows to list.  [default: all rows where the model disagrees with the label]",
)
@options.json_lines
@options.output()
@click.option(
    "--folds", type=click.IntRange(min=2), default=5, show_default=True, help="The number of folds."
)
@training_options.model
@click.option("--seed", type=int, help="The same seed gives the same folds and models.")
@training_options.training
@options.corpus
@options.hardware
def audit(
    data: tuple[Path, ...], model: str, out: Path | None, top: int | None, **params: Any
) -> None:
    """List the rows whose label is probably wrong, worst first.

    The labels are compared with cross-validated predictions. DATA is a folder, or one or more
    files. As in train, a later file corrects the labels of an earlier one.
    """
    if params["split"] and len(data) > 1:
        raise click.UsageError("--split needs a single file or folder.")
    destination, *_ = [Destination(out, path, overwrite=params["overwrite"]) for path in data]
    chosen = options.format_or_json(params, out)
    settings = training_options.settings(model, params)
    with heavy_imports():
        from syngraph.cli.inputs import read_options
        from syngraph.cli.output.rows import RowWriter
        from syngraph.data.checks import check_corpus
        from syngraph.io.corpus import load_corpus, load_split
        from syngraph.labelling.audit import audit
        from syngraph.tasks.registry import task_for_rows
    keep_freed_memory()

    runtime = options.runtime(params)
    if len(data) > 1:
        corpus = load_corpus(data, read_options(params), {}).without("val").without("test")
    else:
        corpus = load_split(data[0], params["split"], read_options(params), role="train")
    check_corpus(corpus)
    if corpus.has_spans:
        raise InputError(
            "audit checks the labels of texts or targets, and these documents have spans. To find "
            "doubtful spans, read the mistakes that train or evaluate --report lists."
        )
    with destination.writing() as path:
        ranked = audit(corpus, settings(corpus), runtime, folds=params["folds"])
        disputed, total = sum(issue.disputed for issue in ranked), plural(len(ranked), "row")
        click.echo(
            f"The model disagrees with the labels of {disputed:,} of {total}. It makes mistakes "
            "too, so check the rows yourself, starting from the top.",
            err=True,
        )
        task = task_for_rows(corpus.num_targets)
        writer = RowWriter(path, chosen, corpus.reading.label_separator, params["raw"], task)
        writer.label_issues(ranked[: top or disputed], corpus.tables.get("train", ()))
