from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.inputs import check_input, read_input
from syngraph.cli.startup import import_graph_libraries


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("file", type=options.DATA, required=False)
@click.option("--text", "texts", multiple=True, help="A text to explain. Repeat it for more.")
@click.option("--label", metavar="NAME", help="The label to explain.  [default: the predicted one]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a text.")
@click.option(
    "--out",
    type=options.FileEndingIn(".html", ".svg", ".png", ".jsonl"),
    help="Write this file, and print nothing unless --json is given too.",
)
@click.option("--insides", is_flag=True, help="In HTML, add heat maps of attention and routing.")
@options.threshold
@options.texts
@click.option(
    "--parser",
    metavar="SPEC",
    help="As for predict. For a model without trees: what finds the phrases, or words for none.",
)
@options.hardware
def explain(
    model: Path, file: Path | None, texts: tuple[str, ...], out: Path | None, **given: Any
) -> None:
    """Show which words and phrases decided each text's label.

    A weight is how much the label's log-odds fall when the words are deleted. FILE is a table
    or has one text a line. '-' reads standard input.
    """
    check_input(file, texts, out)
    if given["insides"] and (out is None or out.suffix.lower() != ".html"):
        raise click.UsageError("--insides needs --out FILE.html.")

    import_graph_libraries()
    from syngraph.cli.explanations import write_explanations
    from syngraph.explain.explainer import Explainer
    from syngraph.trained.predictor import Predictor
    from syngraph.trained.store import read_model

    trained = read_model(model)
    runtime = options.runtime(given)
    predictor = Predictor(trained, runtime, given["parser"], threshold=given["threshold"])
    source = read_input(file, texts, options.reading(given), trained.info.reading)
    write_explanations(
        Explainer(predictor),
        source.examples,
        out,
        label=given["label"],
        as_json=given["as_json"],
        insides=given["insides"],
    )
