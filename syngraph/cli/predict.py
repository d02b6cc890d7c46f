"""The commands predict and serve."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.destination import Destination
from syngraph.cli.process import heavy_imports
from syngraph.errors import InputError
from syngraph.utils.limits import TEXT_CHARACTERS
from syngraph.utils.progress import no_progress_bars


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("file", type=options.DATA, required=False)
@click.option("--text", "texts", multiple=True, help="A text to classify. Repeat it for more.")
@options.targets
@click.option(
    "--find-targets",
    is_flag=True,
    help="Let a one-target model find them, and give a row for each.",
)
@options.output
@click.option("--batch-size", type=options.COUNT, help="The most texts to score at once.")
@click.option("--raw-scores", is_flag=True, help="In jsonl, add the scores before calibration.")
@options.abstaining
@options.threshold
@options.texts
@options.model_parser
@options.hardware
@options.scheduler
def predict(
    model: Path, file: Path | None, texts: tuple[str, ...], out: Path | None, **params: Any
) -> None:
    """Classify new texts: one row out for each row in.

    FILE is a table, has one text a line, or is a folder of text files. '-' reads standard input.
    """
    options.check_input(file, texts)
    destination = Destination(out, file, model, params["overwrite"])
    options.check_targets(texts, params)
    output_format = options.chosen_format(params["output_format"], out)
    if params["raw_scores"] and output_format != "jsonl":
        raise click.UsageError("--raw-scores needs --format jsonl.")
    on_cluster = isinstance(options.chosen_workers(params), str)
    if on_cluster and params["find_targets"]:
        raise click.UsageError("--find-targets does not run on a --scheduler. Use --workers.")
    with heavy_imports():
        from syngraph.api.model_folder import format_of, load_model
        from syngraph.cli.cluster import predict_on_cluster
        from syngraph.cli.inputs import read_unlabelled
        from syngraph.cli.output import RowWriter
        from syngraph.inference.finder import find_targets
        from syngraph.inference.predictor import count_notes

        asked = options.predictor_options(params)
        predictor = None if on_cluster else asked.predictor(load_model(model), params["workers"])

    info = predictor.info if predictor else format_of(model).read_manifest(model)
    with destination.writing() as path:
        source = read_unlabelled(file, texts, info, params)
        has_columns = len(source.text_columns) >= len(info.reading.text_columns)
        if predictor:
            predictor.has_columns = has_columns
        if predictor and params["find_targets"]:
            predictions = find_targets(predictor, source.examples)
        elif predictor:
            predictions = predictor.predict(source.examples)
        else:
            asked = replace(asked, has_columns=has_columns)
            found = predict_on_cluster(params["scheduler"], model, asked, source.examples)
            predictions = count_notes(found, info)
        writer = RowWriter(path, output_format, info.reading.label_separator or "|", params["raw"])
        found_as = (*info.reading.target_columns, "target")[0] if params["find_targets"] else None
        writer.predictions(
            predictions,
            source.table,
            raw_scores=params["raw_scores"],
            targets=bool(info.task.targets),
            found_as=found_as,
        )


@click.command(context_settings={"show_default": True})
@click.argument("model", type=options.PATH)
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes a free one.")
@click.option(
    "--max-bytes",
    type=click.IntRange(1, TEXT_CHARACTERS),
    default=1_000_000,
    help="The largest body.",
)
@click.option("--max-texts", type=options.COUNT, default=256, help="In one request to predict.")
@click.option("--max-explained", type=options.COUNT, default=16, help="In one request to explain.")
@options.abstaining
@options.threshold
@options.model_parser
@options.device
def serve(model: Path, host: str, port: int, **params: Any) -> None:
    """Answer over HTTP, and show a page to try texts on.

    \b
      POST /predict, POST /explain   {"texts": ["not bad at all"]}
      GET /health, GET /docs
    """
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError("serve needs FastAPI and uvicorn. Install syngraph's extra 'serve'.")
    with heavy_imports():
        from syngraph.api.model_folder import load_model
        from syngraph.serve.app import RequestLimits, create_app, listen, run
        from syngraph.serve.batcher import Batcher

    limits = RequestLimits(params["max_bytes"], params["max_texts"], params["max_explained"])
    with listen(host, port) as listener, no_progress_bars():
        batcher = Batcher(options.predictor_options(params).predictor(load_model(model), workers=1))
        batcher.warm_up()
        run(create_app(batcher, model.resolve().name, limits), listener)
