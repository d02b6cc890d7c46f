"""The command convert."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.destination import Destination
from syngraph.cli.terminal import json_line


@click.command()
@click.argument("data", type=options.DATA, nargs=-1, required=True)
@click.option(
    "--out",
    type=options.FileEndingIn(".jsonl", ".ndjson"),
    help="Write to this file instead of standard output.",
)
@options.overwrite_file
@options.reading
def convert(data: tuple[Path, ...], out: Path | None, overwrite: bool, **params: Any) -> None:
    """Show data as train reads it, in JSON Lines.

    DATA is one or more files, or a folder. Each line has a text, and its labels, targets, spans or
    relations. train can read the output.
    """
    destination, *_ = [Destination(out, source, overwrite=overwrite) for source in data]
    from syngraph.cli.inputs import read_options
    from syngraph.io.records import read_records

    records = read_records(data, read_options(params))
    with (
        destination.writing() as path,
        path.open("w", encoding="utf-8", newline="") if path else nullcontext(sys.stdout) as stream,
    ):
        stream.writelines(f"{json_line(record)}\n" for record in records)
