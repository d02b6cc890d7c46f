from pathlib import Path

import click

from syngraph.cli.descriptions import describe_installation, describe_model, describe_prepared
from syngraph.errors import InputError
from syngraph.presets import PRESETS, find_config, to_toml


@click.command()
@click.argument("subject", required=False, metavar="[MODEL|DIR|PRESET]")
def info(subject: str | None) -> None:
    """Say what a model, prepared data or a preset holds.

    A preset is printed as TOML, which train --model reads. With no argument, this lists
    the presets and what is installed.
    """
    if subject is None:
        click.echo(describe_installation())
    elif Path(subject).is_dir():
        click.echo(_describe_folder(Path(subject)))
    elif subject in PRESETS or Path(subject).is_file():
        click.echo(to_toml(find_config(subject)), nl=False)
    else:
        raise InputError(f"{subject!r} is neither a folder nor a preset ({', '.join(PRESETS)}).")


def _describe_folder(folder: Path) -> str:
    from syngraph.graphs.prepared import PREPARED
    from syngraph.trained.store import MODEL, read_model

    if PREPARED.found_in(folder):
        return describe_prepared(folder, PREPARED.read_manifest(folder))
    if MODEL.found_in(folder):
        return describe_model(folder, read_model(folder))
    raise InputError(
        f"{folder} is neither a model nor prepared data: "
        f"it has no {MODEL.manifest} and no {PREPARED.manifest}."
    )
