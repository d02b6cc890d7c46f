"""The commands explain, summarize and tree."""

from pathlib import Path
from typing import Any

import click

from syngraph.cli import options
from syngraph.cli.destination import Destination
from syngraph.cli.process import heavy_imports
from syngraph.cli.terminal import format_table, json_line
from syngraph.errors import InputError
from syngraph.utils.files import atomic_file
from syngraph.utils.formatting import ellipsize


@click.command()
@click.argument("model", type=options.MODEL)
@click.argument("file", type=options.DATA, required=False)
@click.option(
    "--text", "texts", multiple=True, help="A text to explain. Repeat the option for more texts."
)
@options.targets
@options.find_targets
@options.string("--label", "NAME", "The label to explain.  [default: the predicted one]")
@click.option(
    "--method",
    type=click.Choice(["shapley", "occlusion"]),
    default="shapley",
    show_default=True,
    help="shapley gives each word its share of the log-odds. occlusion measures how much the "
    "log-odds fall when the word is deleted.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each text.")
@click.option(
    "--out",
    type=options.FileEndingIn(".html", ".svg", ".png", ".jsonl"),
    help="Write this file instead of printing. With --json, do both.",
)
@options.overwrite_file
@options.flag("--insides", "Add heat maps of attention and routing to the HTML page.")
@options.threshold
@options.texts
@options.string(
    "--parser",
    "SPEC",
    "The same as for predict. If the model uses no trees, this parser finds the phrases. Pass "
    "words to skip phrases.",
)
@options.hardware
def explain(
    model: Path, file: Path | None, texts: tuple[str, ...], out: Path | None, **params: Any
) -> None:
    """Show which words and phrases decided each text's label.

    For an extractor, show each relation on its dependency tree.

    FILE is a table, or has one text on each line. Use '-' to read standard input.
    """
    options.check_input(file, texts)
    destination = Destination(out, file, model, params["overwrite"])
    options.check_targets(texts, params)
    if params["insides"] and (out is None or out.suffix.lower() != ".html"):
        raise click.UsageError("--insides needs --out FILE.html.")

    with heavy_imports():
        from syngraph.api.model_folder import load_model
        from syngraph.cli.inputs import has_all_columns, read_unlabelled
        from syngraph.cli.output.explanations import write_explanations, write_paths

        loaded = load_model(model)
    if extracts := loaded.info.task.extracts:
        options.refuse_for_extractor(
            "targets", "target_columns", "find_targets", "label", "method", "insides"
        )
    predictor = options.predictor_options(params).predictor(loaded, params["workers"])
    with destination.writing() as path:
        source = read_unlabelled(file, texts, loaded.info, params)
        predictor.has_columns = has_all_columns(source, loaded.info)
        if extracts:
            write_paths(predictor, source.examples, out, path, params["as_json"])
        else:
            write_explanations(loaded, predictor, source.examples, out, path, params)


@click.command()
@click.argument("model", type=options.MODEL)
@click.argument("file", type=options.DATA)
@click.option(
    "--out",
    type=options.FileEndingIn(".html", ".xlsx"),
    help="Write a page or a workbook instead of printing. With --json, do both.",
)
@options.overwrite_file
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--top",
    type=options.COUNT,
    default=15,
    show_default=True,
    help="The maximum number of features, and of phrases for each label. A workbook has all the "
    "features.",
)
@options.find_targets
@options.abstaining
@options.threshold
@options.texts
@options.model_parser
@options.hardware
def summarize(model: Path, file: Path, out: Path | None, **params: Any) -> None:
    """Show what a file's texts say of each feature, and the phrases behind each label.

    With a sentiment model, the features with the most complaints come first. FILE is read as in
    predict.
    """
    destination = Destination(out, file, model, params["overwrite"])
    options.check_targets((), params)
    with heavy_imports():
        from syngraph.api.model_folder import load_model
        from syngraph.cli.inputs import read_and_predict
        from syngraph.cli.output import summaries
        from syngraph.explain import summary
        from syngraph.storage.hub import model_name

        loaded = load_model(model)
    if loaded.info.task.extracts:
        options.refuse_for_extractor("target_columns", "find_targets")
    predictor = options.predictor_options(params).predictor(loaded, params["workers"])
    with destination.writing() as path:
        source, predictions = read_and_predict(predictor, file, (), params, trees=True)
        found = summary.summarize(predictor, predictions, params["top"])
        if out and path and out.suffix.lower() == ".xlsx":
            summaries.write_workbook(found, path)
        elif path:
            page = found.to_html(Path(source.table.name).name, model_name(model))
            path.write_bytes(page.encode())
    if params["as_json"]:
        click.echo(json_line(found.to_dict()))
    elif out is None:
        click.echo(summaries.format_summary(found))


@click.command()
@click.argument("text")
@click.option(
    "--out", type=options.FileEndingIn(".svg", ".png"), help="Draw the tree in this file."
)
@click.option(
    "--style",
    type=click.Choice(["layers", "arcs"]),
    default="layers",
    show_default=True,
    help="How to draw the tree in a file: as layers under the root, or as arcs over the sentence.",
)
@options.parsing
def tree(text: str, out: Path | None, style: str, **params: Any) -> None:
    """Show the dependency tree of a text."""
    if not text.strip():
        raise InputError("The text is blank, so it has no tree.")
    from syngraph.data.corpus import parse

    parsed = parse(text, **{name: value for name, value in params.items() if value is not None})
    if parsed.cut:
        click.echo("Note: The text was truncated. Use --max-words to raise the limit.", err=True)
    if out is not None:
        from syngraph.viz.canvas import write_picture
        from syngraph.viz.trees import LAYOUTS, nodes_of

        with atomic_file(out) as path:
            write_picture(LAYOUTS[style](nodes_of(parsed)), path, out.suffix.lower())
        return

    from syngraph.viz.branches import branches

    words = [ellipsize(word, 40) for word in parsed.words]
    drawn = map("{} {}".format, branches(parsed), words)
    heads = ("" if head is None else words[head] for head in parsed.heads)
    rows = zip(drawn, parsed.relations, heads, parsed.tags, strict=True)
    click.echo(format_table([("", "relation", "head", "tag"), *rows]))
