"""Explanations in the terminal, as JSON Lines, as a page or as a picture."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click
from rich.console import Console
from rich.text import Text

from syngraph.cli import options
from syngraph.cli.output.paths import print_paths
from syngraph.cli.terminal import format_table, json_line
from syngraph.data.example import Example
from syngraph.errors import InputError
from syngraph.explain.explainer import Explainer
from syngraph.explain.extraction import ExtractionExplanation
from syngraph.explain.extraction_view import ExtractionView
from syngraph.explain.view import ExplanationView, Segment
from syngraph.inference.finder import find_targets
from syngraph.inference.predictor import Predictor
from syngraph.storage.manifest import ExportInfo, StoredModel
from syngraph.utils.formatting import ellipsize, printable, signed
from syngraph.utils.progress import track
from syngraph.viz.colours import INK
from syngraph.viz.drawing import Drawing, stacked
from syngraph.viz.html import render

if TYPE_CHECKING:
    from syngraph.models.inspect import Insides
    from syngraph.models.model import Model

_MAX_IN_PICTURE, _MAX_WORDS_LISTED = 20, 5

_Rows = Iterable[tuple[Example, ExplanationView]]


def write_explanations(
    model: StoredModel,
    predictor: Predictor,
    examples: Sequence[Example],
    out: Path | None,
    path: Path | None,
    params: options.Params,
) -> None:
    """The name of ``out`` decides the format, and ``path`` is the temporary file to write."""
    inspect = _inspector(model, predictor, params) if params["insides"] else None
    explainer, asked = Explainer(predictor), (params["label"], params["method"])
    if params["find_targets"]:
        predictions = list(find_targets(predictor, examples))
        examples = [each.example for each in predictions]
        found = explainer.explain_predictions(predictions, *asked)
    else:
        found = explainer.explain(examples, *asked)
    views = map(ExplanationView, found)
    rows: _Rows = zip(examples, views, strict=True)
    if out and path:
        suffix = out.suffix.lower()
        _check_fits_picture(suffix, len(examples))
        rows = list(track(rows, "Explaining", len(examples)))
        if suffix == ".jsonl":
            path.write_bytes("".join(_json(*row) + "\n" for row in rows).encode())
        elif suffix == ".html":
            shown = (
                (example.row, view, inspect(example) if inspect and view.words else None)
                for example, view in rows
            )
            page = render("explanations.html", title="Explanations", rows=shown)
            path.write_bytes(page.encode())
        else:
            _write_pictures((view.picture() for _, view in rows), path, suffix)
    if params["as_json"]:
        for row in rows:
            click.echo(_json(*row))
    elif out is None:
        _print(rows)


def write_paths(
    predictor: Predictor,
    examples: Sequence[Example],
    out: Path | None,
    path: Path | None,
    as_json: bool,
) -> None:
    """The same for an extractor."""
    found: Iterable[ExtractionExplanation] = Explainer(predictor).explain_extractions(examples)
    if out and path:
        suffix = out.suffix.lower()
        _check_fits_picture(suffix, len(examples))
        found = list(found)
        views = map(ExtractionView, found)
        if suffix == ".jsonl":
            path.write_bytes("".join(json_line(each.to_dict()) + "\n" for each in found).encode())
        elif suffix == ".html":
            path.write_bytes(render("paths.html", title="Explanations", views=views).encode())
        else:
            _write_pictures((view.picture() for view in views), path, suffix)
    if as_json:
        for each in found:
            click.echo(json_line(each.to_dict()))
    elif out is None:
        print_paths(map(ExtractionView, found))


def _check_fits_picture(suffix: str, texts: int) -> None:
    if suffix in (".svg", ".png") and texts > _MAX_IN_PICTURE:
        raise InputError(
            f"A picture can show up to {_MAX_IN_PICTURE} texts, but there are {texts:,}. "
            "Write FILE.html instead."
        )


def _write_pictures(pictures: Iterable[Drawing], path: Path, suffix: str) -> None:
    from syngraph.viz.canvas import write_picture  # Only it needs matplotlib.

    write_picture(stacked(pictures, gap=1.5), path, suffix)


def _inspector(
    model: StoredModel, predictor: Predictor, params: options.Params
) -> Callable[[Example], "Insides"]:
    if isinstance(model.info, ExportInfo):
        raise InputError("An export does not support --insides. Use the model that it came from.")
    import matplotlib

    from syngraph.models.inspect import inspect_example

    matplotlib.use("agg")  # Or pyplot would start a desktop's window system.

    def inspect(example: Example) -> "Insides":
        [parsed] = predictor.instances([example])
        return inspect_example(cast("Model", model), parsed, options.runtime(params).device)

    return inspect


def _json(example: Example, view: ExplanationView) -> str:
    return json_line({"row": example.row, **view.explanation.to_dict()})


def _print(rows: _Rows) -> None:
    console = Console(soft_wrap=True, highlight=False)
    for number, (example, view) in enumerate(rows):
        heading = Text.assemble(
            "\n" if number else "", f"{example.row}  ", (view.verdict(), "bold")
        )
        if console.color_system and not console.no_color:
            for colour, meaning in view.key():
                heading.append("  ").append(meaning, f"{INK} on {colour}")
        console.print(heading)
        if view.words:
            console.print(_coloured(view))
            console.print(Text(_reasons(view)))
        if note := view.truncation():
            console.print(Text(note))


def _coloured(view: ExplanationView) -> Text:
    """Targets are in brackets, because a pipe or a log has no styles."""
    text, in_target = Text(), False
    for segment, following in pairwise([*view.segments(), Segment("")]):
        # A space between two words of a target belongs to it.
        is_inside = segment.in_target or (in_target and segment.text == " " and following.in_target)
        if is_inside != in_target:
            text.append("[" if is_inside else "]", "bold")
        in_target = is_inside
        style = f"{INK} on {segment.colour}" if segment.notable else None
        text.append(printable(segment.text), "bold" if in_target else style)
    return text.append("]", "bold") if in_target else text


def _reasons(view: ExplanationView) -> str:
    def words(sign: int) -> str:
        found = [word for word in view.notable() if word.weight * sign > 0][:_MAX_WORDS_LISTED]
        return "   ".join(f"{ellipsize(word.text, 24)} {signed(word.weight)}" for word in found)

    label = view.name(view.explanation.explained)
    rows = [(f"  for {label}", words(1)), (f"  against {label}", words(-1))]
    rows.append(("  path", ellipsize(" ".join(view.path()), 80)))
    rows += [
        (f"  [{ellipsize(x.text, 24)}]", "is a target, so it has no weight") for x in view.targets
    ]
    for at, phrase in enumerate(view.phrases):
        line = f"{signed(phrase.weight)}  {ellipsize(phrase.text, 80)}"
        rows.append(("" if at else "  phrases", line))
    return format_table(row for row in rows if row[1]) or "  No single word matters much."
