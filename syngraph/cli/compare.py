"""The command compare."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options, training_options
from syngraph.cli.process import heavy_imports, keep_freed_memory
from syngraph.cli.terminal import json_line
from syngraph.errors import InputError
from syngraph.presets import DEFAULT_PRESET
from syngraph.utils.files import atomic_file, write_text


@click.command()
@click.argument("data", type=options.DATA, nargs=-1, required=True)
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    metavar="DIR",
    help="The folder for the results. Finished runs in it are reused.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    default=[DEFAULT_PRESET],
    show_default=True,
    metavar="PRESET",
    help="A preset, a recipe or a TOML file. Repeat the option to compare several.",
)
@click.option(
    "--seeds",
    type=options.COUNT,
    help="How many seeds to train with.  [default: 3, or 1 with folds]",
)
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    help="Cross-validate in this many folds, without using any test rows.  [default: 5 if there "
    "are no test rows]",
)
@options.flag(
    "--random-trees", "Also train each syntax model on random trees, to test whether syntax helps."
)
@options.flag("--no-baselines", "Leave out the linear baselines, or the extractor without trees.")
@options.as_json
@options.flag("--overwrite", "Replace runs that used different rows or settings.")
@options.val
@click.option(
    "--test", type=options.DATA, metavar="FILE", help="The rows to compare the models on."
)
@training_options.training
@options.label_names
@options.corpus
@options.hardware
def compare(
    data: tuple[Path, ...], out: Path, models: tuple[str, ...], as_json: bool, **params: Any
) -> None:
    """Find which model suits your data, and whether syntax helps.

    DATA and the training options are the same as for train. The options apply to every model.
    """
    settings = {}
    for model in models:
        with _about(model):
            settings[model] = training_options.settings(model, params)
    with heavy_imports():
        from syngraph.cli.inputs import load_for_training
        from syngraph.cli.output.metrics import describe_comparison
        from syngraph.evaluation.candidates import make_candidates
        from syngraph.evaluation.compare import compare
        from syngraph.evaluation.plots import leaderboard_figure
        from syngraph.evaluation.results import PLOT, SUMMARY, TABLE, comparison_folder
        from syngraph.storage.migrations import with_defaults_of
        from syngraph.viz.canvas import save_figure
    keep_freed_memory()

    runtime, baselines = options.runtime(params), not params["no_baselines"]
    corpus = load_for_training(data, params)
    configs = []
    for model, choose in settings.items():
        with _about(model):  # Each run sets its own seed.
            configs.append((Path(model).stem, choose(corpus).changed({"training.seed": 0})))
    with comparison_folder(out) as version:
        candidates = make_candidates(
            configs, baselines=baselines, random_trees=params["random_trees"]
        )
        candidates = [replace(x, config=with_defaults_of(version, x.config)) for x in candidates]
        repeats = {name: params[name] for name in ("seeds", "folds", "overwrite")}
        comparison = compare(corpus, candidates, out, runtime, **repeats)
        summary = json_line(comparison.model_dump() | {"verdicts": comparison.verdicts()})
        table = describe_comparison(comparison)
        click.echo(summary if as_json else table)
        write_text(out / SUMMARY, f"{summary}\n")
        write_text(out / TABLE, f"{table}\n")
        with atomic_file(out / PLOT) as path:
            save_figure(leaderboard_figure(comparison), path, ".png")


@contextmanager
def _about(model: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if model in str(error) else f"{model}: {error}") from None
