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
    help="A preset, a recipe or a TOML file of settings. 'syngraph info' lists the presets and "
    "recipes.",
)
training = options.together(
    click.option("--epochs", type=options.COUNT, help="The maximum number of epochs."),
    options.string(
        "--vectors",
        "SPEC",
        "The word vectors: a word2vec, GloVe or fastText file, gensim:NAME, spacy:NAME or learned.",
    ),
    options.string("--encoder", "NAME", "The encoder: a Hugging Face name, a folder, or auto."),
    click.option(
        "--finetune/--no-finetune",
        default=None,
        help="Whether to train the encoder or the vectors.",
    ),
    options.flag(
        "--multi-label", "Allow several labels for a text, even if every training row has one."
    ),
    options.threshold,
    click.option(
        "--class-weight",
        type=click.Choice(get_args(Weighting)),
        help="How much extra weight to give to rare labels. auto uses sqrt if the classes are "
        "imbalanced.",
    ),
    click.option(
        "--metric",
        type=click.Choice(get_args(Metric)),
        help="The metric that chooses the best epoch. auto uses macro-f1 if the classes are "
        "imbalanced.",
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
    """The number of targets in a row. A preset depends on it, so it is needed before reading."""
    if len(data) == 1 and data[0].is_dir():
        from syngraph.storage.prepared import PREPARED

        if PREPARED.found_in(data[0]):
            return PREPARED.read_manifest(data[0]).targets
    return len(params["target_columns"])


def config(name: str, params: options.Params, *, targets: int) -> Config:
    assigned = {}
    for assignment in params["assignments"]:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in head.dropout=0.2, not {assignment!r}.")
        assigned[key.strip()] = value.strip()
    named = setting_changes(params | {"multi_label": params["multi_label"] or None})
    return overridden(find_config(name, targets=targets), assigned, named)
