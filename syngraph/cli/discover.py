"""The command discover."""

from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.destination import Destination
from syngraph.cli.process import heavy_imports
from syngraph.cli.terminal import json_line


@click.command()
@click.argument("file", type=options.DATA)
@click.option(
    "--topics",
    "count",
    type=options.COUNT,
    help="How many topics to find.  [default: chosen from the texts]",
)
@click.option(
    "--model",
    type=options.MODEL,
    metavar="MODEL",
    help="List only the topics that this model does not know, the most unfamiliar first.",
)
@click.option(
    "--out",
    type=options.FileEndingIn(".html", ".xlsx", ".txt"),
    help="Write a page, a workbook with each row's topic, or a file for train --label-names, "
    "instead of printing. With --json, do both.",
)
@options.overwrite_file
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.texts
@options.string(
    "--encoder",
    "NAME",
    "The Hugging Face name or the folder of a sentence encoder.  [default: one for the language]",
)
@options.string("--parser", "SPEC", "The parser that finds the phrases, as in train.")
@options.string("--lang", "CODE", "The language code.  [default: the model's, or else en]")
@options.hardware
def discover(
    file: Path, count: int | None, model: Path | None, out: Path | None, **params: Any
) -> None:
    """Group a file's texts into topics, and name each topic. No labels are needed.

    FILE is a table, or has one text on each line. Use '-' to read standard input.
    """
    destination = Destination(out, file, model, params["overwrite"])
    with heavy_imports():
        from syngraph.api.model_folder import load_model
        from syngraph.cli.inputs import read_options, read_unlabelled
        from syngraph.cli.output.topics import TopicWriter
        from syngraph.io.table_reader import read_file
        from syngraph.labelling.topics import find_topics
        from syngraph.storage.hub import model_name

        loaded = load_model(model) if model else None
    with destination.writing() as path:
        if loaded:
            chosen = options.predictor_options(params | {"parser": None})
            predictor = chosen.predictor(loaded, params["workers"])
            source = read_unlabelled(file, (), loaded.info, params)
        else:
            predictor, source = None, read_file(file, read_options(params), labelled=False)
        given = {name: params[name] for name in ("encoder", "parser", "lang") if params[name]}
        runtime = options.runtime(params)
        found = find_topics(source.examples, runtime, count=count, predictor=predictor, **given)
        writer = TopicWriter(found, source.table, model_name(model) if model else None)
        if out and path:
            writer.write(path, out.suffix.lower())
    if params["as_json"]:
        click.echo(json_line(found.to_dict()))
    elif out is None:
        click.echo(writer.as_text())
    else:
        click.echo(f"{writer.findings()[0]} Wrote {out}.", err=True)
