"""The options that choose a model and change its settings, for every command that trains."""

from collections.abc import Callable
from typing import TYPE_CHECKING, get_args

import click

from syngraph.cli import options
from syngraph.config import Config, Metric, Weighting
from syngraph.errors import InputError
from syngraph.presets import DEFAULT_PRESET, find_config, overridden, setting_changes

if TYPE_CHECKING:
    from syngraph.data.corpus import Corpus

ChooseConfig = Callable[["Corpus"], Config]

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


def settings(name: str, params: options.Params) -> ChooseConfig:
    """A preset depends on the rows. What suits no rows at all is refused now, before reading."""
    assigned = {}
    for assignment in params["assignments"]:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in head.dropout=0.2, not {assignment!r}.")
        assigned[key.strip()] = value.strip()
    named = setting_changes(params | {"multi_label": params["multi_label"] or None})

    def config(targets: int, spans: bool = False) -> Config:
        return overridden(find_config(name, targets=targets, spans=spans), assigned, named)

    errors = []
    for rows in ((len(params["target_columns"]), False), (1, False), (0, True)):
        try:
            config(*rows)
        except InputError as error:
            errors.append(error)
        else:
            return lambda corpus: config(corpus.num_targets, corpus.has_spans)
    raise errors[0]
