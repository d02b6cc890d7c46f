"""The commands explain and tree."""

from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.process import heavy_imports
from syngraph.cli.terminal import format_table
from syngraph.errors import InputError
from syngraph.utils.files import atomic_file
from syngraph.utils.formatting import ellipsize


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("file", type=options.DATA, required=False)
@click.option("--text", "texts", multiple=True, help="A text to explain. Repeat it for more.")
@options.targets
@click.option("--label", metavar="NAME", help="The label to explain.  [default: the predicted one]")
@click.option(
    "--method",
    type=click.Choice(["shapley", "occlusion"]),
    default="occlusion",
    show_default=True,
    help="Weigh words by their share of the log-odds, or by how far those fall without them.",
)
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
    model: Path, file: Path | None, texts: tuple[str, ...], out: Path | None, **params: Any
) -> None:
    """Show which words and phrases decided each text's label.

    FILE is a table or has one text a line. '-' reads standard input.
    """
    options.check_input(file, texts, out)
    options.check_targets(texts, params)
    if params["insides"] and (out is None or out.suffix.lower() != ".html"):
        raise click.UsageError("--insides needs --out FILE.html.")

    with heavy_imports():
        from syngraph.cli.explanations import write_explanations
        from syngraph.cli.inputs import read_unlabelled
        from syngraph.models.model import Model

        loaded = Model.load(model)
    predictor = options.predictor_options(params).predictor(loaded, params["workers"])
    examples = read_unlabelled(file, texts, loaded.info, params).examples
    write_explanations(loaded, predictor, examples, out, params)


@click.command()
@click.argument("text")
@click.option("--out", type=options.FileEndingIn(".svg", ".png"), help="Draw it in this file.")
@click.option(
    "--style",
    type=click.Choice(["layers", "arcs"]),
    default="layers",
    show_default=True,
    help="In a file: layers under the root, or arcs over the sentence.",
)
@options.parsing
def tree(text: str, out: Path | None, style: str, **params: Any) -> None:
    """Show the dependency tree of a text."""
    if not text.strip():
        raise InputError("The text is blank, and so has no tree.")
    from syngraph.data.corpus import parse

    parsed = parse(text, **{name: value for name, value in params.items() if value is not None})
    if parsed.cut:
        click.echo("Note: The text was truncated. --max-words raises the limit.", err=True)
    if out is not None:
        from syngraph.viz.canvas import write_picture
        from syngraph.viz.trees import LAYOUTS, nodes_of

        with atomic_file(out) as path:
            write_picture(LAYOUTS[style](nodes_of(parsed)), path, out.suffix.lower())
        return

    from syngraph.viz.layouts import branches

    words = [ellipsize(word, 40) for word in parsed.words]
    drawn = map("{} {}".format, branches(parsed), words)
    heads = ("" if head is None else words[head] for head in parsed.heads)
    rows = zip(drawn, parsed.relations, heads, parsed.tags, strict=True)
    click.echo(format_table([("", "relation", "head", "tag"), *rows]))
