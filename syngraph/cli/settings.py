"""The options that choose a model and change its settings, for every command that trains."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click

from syngraph.cli import options
from syngraph.config import Config, Metric, Weighting
from syngraph.errors import InputError
from syngraph.presets import DEFAULT_PRESET, find_config, overridden, setting_changes

model = click.option(
    "--model",
    default=DEFAULT_PRESET,
    show_default=True,
    metavar="PRESET",
    help="A preset, a recipe or a TOML file of settings. 'syngraph info' lists the first two.",
)
training = options.together(
    click.option("--epochs", type=options.COUNT, help="The most epochs to train for."),
    click.option(
        "--vectors",
        metavar="SPEC",
        help="A word2vec, GloVe or fastText file, gensim:NAME, spacy:NAME or learned.",
    ),
    click.option("--encoder", metavar="NAME", help="A Hugging Face name or folder, or auto."),
    click.option(
        "--finetune/--no-finetune",
        default=None,
        help="Whether to train the encoder or the vectors.",
    ),
    click.option(
        "--multi-label", is_flag=True, help="Allow several labels, even if no row has them."
    ),
    options.threshold,
    click.option(
        "--class-weight",
        type=click.Choice(get_args(Weighting)),
        help="How much more a rare label's rows count. auto is sqrt under class imbalance.",
    ),
    click.option(
        "--metric",
        type=click.Choice(get_args(Metric)),
        help="What picks the best epoch. auto is macro-f1 under class imbalance.",
    ),
    click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
        help="Change any setting. 'syngraph info PRESET' lists them.",
    ),
)


def count_targets(data: Sequence[Path], params: options.Params) -> int:
    """Known before the rows are read, since it decides what a preset stands for."""
    if params["target_columns"] or len(data) != 1 or not (folder := data[0]).is_dir():
        return len(params["target_columns"])
    from syngraph.storage.prepared import PREPARED

    is_prepared = PREPARED.found_in(folder)
    return PREPARED.read_manifest(folder).targets if is_prepared else 0


def config(name: str, params: options.Params, *, targets: int) -> Config:
    assigned = {}
    for assignment in params["assignments"]:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in head.dropout=0.2, not {assignment!r}.")
        assigned[key.strip()] = value.strip()
    named = setting_changes(params | {"multi_label": params["multi_label"] or None})
    return overridden(find_config(name, targets=targets), assigned, named)
