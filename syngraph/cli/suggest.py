"""The command suggest."""

from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.destination import Destination
from syngraph.cli.process import heavy_imports
from syngraph.errors import InputError
from syngraph.utils.formatting import plural


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("file", type=options.DATA)
@click.option("--top", type=options.COUNT, default=50, show_default=True, help="How many rows.")
@options.json_lines
@options.output
@options.texts
@options.label_column
@options.model_parser
@options.hardware
def suggest(model: Path, file: Path, top: int, out: Path | None, **params: Any) -> None:
    """List the rows that are most worth labelling next.

    Fill in the sheet's label column, and give it to train beside your other files. Rows that have
    a label, in FILE or in the model's training rows, are left out.
    """
    destination = Destination(out, file, model, params["overwrite"])
    chosen = options.format_or_json(params, out)
    with heavy_imports():
        from syngraph.api.model_folder import format_of
        from syngraph.cli.inputs import read_options
        from syngraph.cli.output import RowWriter
        from syngraph.io.table_reader import read_partly_labelled
        from syngraph.labelling import suggest as suggestions
        from syngraph.storage.manifest import EXPORT

        if format_of(model) is EXPORT:
            raise InputError(f"{model} is an export. Give suggest the model that it came from.")
        from syngraph.models.model import Model

        loaded = Model.load(model)
    info, reading = loaded.info, loaded.info.reading
    predictor = loaded.predictor(options.runtime(params), parser=params["parser"], cache="write")
    with destination.writing() as path:
        source = read_partly_labelled(
            file, read_options(params), remembered=reading, known_labels=info.labels
        )
        predictor.has_columns = len(source.text_columns) >= len(reading.text_columns)
        found = suggestions.suggest(predictor, source.examples, loaded.labelled, top)
        if not found:
            raise InputError(f"Every text of {file} has a label, there or in the model's rows.")
        if len(found) < top:
            click.echo(f"Only {plural(len(found), 'row')} can still be labelled.", err=True)
        asked = source.label_columns or reading.label_columns or ["label"]
        writer = RowWriter(path, chosen, reading.label_separator or "|", params["raw"])
        writer.suggestions(found, source.table, asked)
