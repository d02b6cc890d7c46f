"""The commands that train many times over: compare and audit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options, settings
from syngraph.cli.destination import Destination
from syngraph.cli.process import heavy_imports, keep_freed_memory
from syngraph.cli.terminal import json_line
from syngraph.config import Config
from syngraph.errors import InputError
from syngraph.presets import DEFAULT_PRESET
from syngraph.utils.files import atomic_file, write_text
from syngraph.utils.formatting import plural


@click.command()
@click.argument("data", type=options.DATA, nargs=-1, required=True)
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    metavar="DIR",
    help="The folder for the results. Runs that it holds are not done again.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    default=[DEFAULT_PRESET],
    show_default=True,
    metavar="PRESET",
    help="A preset, a recipe or a TOML file. Repeat it for more.",
)
@click.option("--seeds", type=options.COUNT, help="[default: 3, or 1 with folds]")
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    help="Cross-validate, and leave any test rows alone.  [default: 5 if there are none]",
)
@click.option(
    "--random-trees",
    is_flag=True,
    help="Train each syntax model on random trees too, as a control.",
)
@click.option("--no-baselines", is_flag=True, help="Leave out the two linear baselines.")
@options.as_json
@click.option("--overwrite", is_flag=True, help="Replace runs that had other rows or settings.")
@options.val
@click.option("--test", type=options.DATA, metavar="FILE", help="Rows to compare on.")
@settings.training
@options.label_names
@options.corpus
@options.hardware
def compare(
    data: tuple[Path, ...], out: Path, models: tuple[str, ...], as_json: bool, **params: Any
) -> None:
    """Find which model suits your data, and whether syntax helps.

    DATA is as for train, and so are the options, which hold for every model.
    """
    configs = _configs(models, params, settings.count_targets(data, params))
    with heavy_imports():
        from syngraph.cli.inputs import load_for_training
        from syngraph.cli.tables import describe_comparison
        from syngraph.evaluation.candidates import make_candidates
        from syngraph.evaluation.compare import compare
        from syngraph.evaluation.plots import leaderboard_figure
        from syngraph.evaluation.results import PLOT, SUMMARY, TABLE, comparison_folder
        from syngraph.storage.migrations import with_defaults_of
        from syngraph.viz.canvas import save_figure
    keep_freed_memory()

    runtime, baselines = options.runtime(params), not params["no_baselines"]
    corpus = load_for_training(data, params)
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


def _configs(
    models: tuple[str, ...], params: options.Params, targets: int
) -> list[tuple[str, Config]]:
    """With the name of each preset or file. A seed is the run's, and never a model's."""
    configs = []
    for model in dict.fromkeys(models):
        try:
            config = settings.config(model, params, targets=targets)
        except InputError as error:
            raise InputError(str(error) if model in str(error) else f"{model}: {error}") from None
        configs.append((Path(model).stem, config.changed({"training.seed": 0})))
    return configs


@click.command()
@click.argument("data", type=options.DATA)
@options.split("train")
@click.option(
    "--top",
    type=options.COUNT,
    help="List this many rows.  [default: those for which the model suggests other labels]",
)
@options.json_lines
@options.output
@click.option("--folds", type=click.IntRange(min=2), default=5, show_default=True)
@settings.model
@click.option("--seed", type=int, help="The same seed gives the same folds and models.")
@settings.training
@options.corpus
@options.hardware
def audit(data: Path, model: str, out: Path | None, top: int | None, **params: Any) -> None:
    """List the rows whose label is probably wrong, worst first.

    Each row is scored by a model that never saw it. DATA is a file or a folder.
    """
    destination = Destination(out, data, overwrite=params["overwrite"])
    chosen = options.format_or_json(params, out)
    config = settings.config(model, params, targets=settings.count_targets([data], params))
    with heavy_imports():
        from syngraph.cli.inputs import read_options
        from syngraph.cli.output import RowWriter
        from syngraph.data.checks import check_corpus
        from syngraph.io.corpus import load_split
        from syngraph.labelling.audit import audit
    keep_freed_memory()

    runtime = options.runtime(params)
    corpus = load_split(data, params["split"], read_options(params), role="train")
    check_corpus(corpus)
    with destination.writing() as path:
        ranked = audit(corpus, config, runtime, folds=params["folds"])
        disputed, total = sum(issue.disputed for issue in ranked), plural(len(ranked), "row")
        click.echo(
            f"The model disputes {disputed:,} of {total}. It errs too: read from the top.", err=True
        )
        writer = RowWriter(path, chosen, corpus.reading.label_separator or "|", params["raw"])
        writer.label_issues(ranked[: top or disputed], corpus.tables.get("train"))
