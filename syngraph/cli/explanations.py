"""Explanations in the terminal, as JSON Lines, as a page or as a picture."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click
from rich.console import Console
from rich.text import Text

from syngraph.cli import options
from syngraph.cli.terminal import format_table, json_line
from syngraph.data.example import Example
from syngraph.errors import InputError
from syngraph.explain.explainer import Explainer
from syngraph.explain.view import ExplanationView, Segment
from syngraph.inference.predictor import Predictor
from syngraph.storage.manifest import ExportInfo, StoredModel
from syngraph.utils.formatting import ellipsize, printable, signed
from syngraph.utils.progress import track
from syngraph.viz.colours import INK
from syngraph.viz.drawing import stacked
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
    found = Explainer(predictor).explain(examples, params["label"], params["method"])
    views = map(ExplanationView, found)
    rows: _Rows = zip(examples, views, strict=True)
    if out and path:
        suffix = out.suffix.lower()
        if suffix in (".svg", ".png") and len(examples) > _MAX_IN_PICTURE:
            raise InputError(
                f"A picture holds up to {_MAX_IN_PICTURE} texts, and there are "
                f"{len(examples):,}. Write FILE.html instead."
            )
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
            from syngraph.viz.canvas import write_picture  # Only it needs matplotlib.

            write_picture(stacked((view.picture() for _, view in rows), gap=1.5), path, suffix)
    if params["as_json"]:
        for row in rows:
            click.echo(_json(*row))
    elif out is None:
        _print(rows)


def _inspector(
    model: StoredModel, predictor: Predictor, params: options.Params
) -> Callable[[Example], "Insides"]:
    if isinstance(model.info, ExportInfo):
        raise InputError("An export keeps no --insides. Use the model that it came from.")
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
        heading = Text.assemble("\n" * bool(number), f"{example.row}  ", (view.verdict(), "bold"))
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
    text = Text()
    segments = list(view.segments())
    for at, segment in enumerate(segments):
        style = f"{INK} on {segment.colour}" if segment.notable else None
        # Brackets, since a pipe or a log has no styles.
        opens = segment.in_target and not _goes_on(reversed(segments[:at]))
        closes = segment.in_target and not _goes_on(segments[at + 1 :])
        marked = "[" * opens + printable(segment.text) + "]" * closes
        text.append(marked, "bold" if segment.in_target else style)
    return text


def _goes_on(neighbours: Iterable[Segment]) -> bool:
    """Whether the nearest word is in a target too."""
    return next((segment.in_target for segment in neighbours if segment.colour), False)


def _reasons(view: ExplanationView) -> str:
    def words(sign: int) -> str:
        found = [word for word in view.notable() if word.weight * sign > 0][:_MAX_WORDS_LISTED]
        return "   ".join(f"{ellipsize(word.text, 24)} {signed(word.weight)}" for word in found)

    label = view.name(view.explanation.explained)
    rows = [(f"  for {label}", words(1)), (f"  against {label}", words(-1))]
    rows.append(("  path", ellipsize(" ".join(view.path()), 80)))
    rows.append(("  [target]", "never deleted, so it has no weight" * bool(view.targets)))
    for at, phrase in enumerate(view.phrases):
        weighed = f"{signed(phrase.weight)}  {ellipsize(phrase.text, 80)}"
        rows.append(("" if at else "  phrases", weighed))
    return format_table(row for row in rows if row[1]) or "  No single word matters much."
