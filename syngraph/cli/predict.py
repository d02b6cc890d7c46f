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

_GRAPH_FORMATS = ("graphml", "html")


@click.command()
@click.argument("model", type=options.MODEL)
@click.argument("file", type=options.DATA, required=False)
@click.option(
    "--text", "texts", multiple=True, help="A text to label. Repeat the option for more texts."
)
@options.targets
@options.find_targets
@options.output(*_GRAPH_FORMATS, "label-studio")
@click.option(
    "--batch-size", type=options.COUNT, help="The maximum number of texts to score at once."
)
@options.flag("--raw-scores", "Add the uncalibrated scores to jsonl output.")
@options.abstaining
@options.threshold
@options.texts
@options.model_parser
@options.hardware
@options.scheduler
def predict(
    model: Path, file: Path | None, texts: tuple[str, ...], out: Path | None, **params: Any
) -> None:
    """Classify new texts, or extract their spans and relations.

    A classifier writes one row for each input row. An extractor writes one row for each relation,
    or for each span if it has no relations. It can also write FILE.graphml or FILE.html.
    --format label-studio writes tasks to correct in Label Studio.

    FILE is a table, a file with one text on each line, or a folder of text files.
    Use '-' to read standard input.
    """
    options.check_input(file, texts)
    destination = Destination(out, file, model, params["overwrite"])
    options.check_targets(texts, params)
    output_format = options.chosen_format(params["output_format"], out, _GRAPH_FORMATS)
    if params["raw_scores"] and output_format != "jsonl":
        raise click.UsageError("--raw-scores needs --format jsonl.")
    on_cluster = isinstance(options.chosen_workers(params), str)
    with heavy_imports():
        from syngraph.api.model_folder import format_of, load_model
        from syngraph.cli.cluster import predict_on_cluster
        from syngraph.cli.inputs import has_all_columns, read_and_predict, read_unlabelled
        from syngraph.cli.output.extractions import ExtractionWriter
        from syngraph.cli.output.label_studio import write_tasks
        from syngraph.cli.output.rows import Columns, RowWriter, found_target_columns
        from syngraph.inference.predictor import count_notes

        info = format_of(model).read_manifest(model)
        if info.task.extracts:
            options.refuse_for_extractor("targets", "target_columns", "find_targets", "raw_scores")
        elif output_format in _GRAPH_FORMATS:
            raise InputError(
                f"Only an extractor writes {output_format}, and this model is a classifier. Write "
                "a .csv, .xlsx or .jsonl file. For a page, use syngraph summarize or explain."
            )
        asked = options.predictor_options(params)
        predictor = None if on_cluster else asked.predictor(load_model(model), params["workers"])

    with destination.writing() as path:
        if predictor:
            source, predictions = read_and_predict(predictor, file, texts, params)
        else:
            source = read_unlabelled(file, texts, info, params)
            asked = replace(asked, has_columns=has_all_columns(source, info))
            found = predict_on_cluster(params["scheduler"], model, asked, source.examples)
            predictions = count_notes(found, info)
        if output_format == "label-studio":
            write_tasks(predictions, info, path)
            return
        written = path, output_format, info.reading.label_separator, params["raw"]
        if info.task.extracts:
            writer = ExtractionWriter(*written, has_relations=bool(info.task.relation_labels))
            writer.documents(predictions, source.table)
            return
        extra: Columns = {}
        if params["find_targets"]:
            extra = found_target_columns((*info.reading.target_columns, "target")[0], source.table)
        rows = RowWriter(*written, type(info.classification()))
        shown = {"raw_scores": params["raw_scores"], "familiarity": info.has_familiarity}
        rows.predictions(predictions, source.table, extra, **shown)


@click.command(context_settings={"show_default": True})
@click.argument("model", type=options.MODEL)
@click.option(
    "--host",
    default="127.0.0.1",
    help="The address to listen on. Use 0.0.0.0 to accept requests from other machines.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    help="The port. Use 0 to pick a free one.",
)
@click.option(
    "--max-bytes",
    type=click.IntRange(1, TEXT_CHARACTERS),
    default=1_000_000,
    help="The maximum size of a request's body.",
)
@click.option(
    "--max-texts",
    type=options.COUNT,
    default=256,
    help="The maximum number of texts in a request to /predict.",
)
@click.option(
    "--max-explained",
    type=options.COUNT,
    default=16,
    help="The maximum number of texts in a request to /explain.",
)
@options.abstaining
@options.threshold
@options.model_parser
@options.device
def serve(model: Path, host: str, port: int, **params: Any) -> None:
    """Serve a model over HTTP, with a web page for trying it.

    \b
      POST /predict, POST /explain   {"texts": ["not bad at all"]}
      GET /health, GET /metrics, GET /docs
    """
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client"))):
        raise InputError(
            "serve needs FastAPI, uvicorn and prometheus_client. Install syngraph's extra 'serve'."
        )
    with heavy_imports():
        from syngraph.api.model_folder import format_of, load_model
        from syngraph.serve.app import RequestLimits, create_app
        from syngraph.serve.batcher import Batcher
        from syngraph.serve.server import listen, run
        from syngraph.storage.hub import model_name

    limits = RequestLimits(params["max_bytes"], params["max_texts"], params["max_explained"])
    with listen(host, port) as listener, no_progress_bars():
        batcher = Batcher(options.predictor_options(params).predictor(load_model(model), workers=1))
        batcher.warm_up()
        model_id = format_of(model).checksum(model)
        run(create_app(batcher, model_name(model), model_id, limits), listener)
