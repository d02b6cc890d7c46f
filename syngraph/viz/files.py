"""Figures as files, and as images inside a page."""

import base64
import io
import logging
import warnings
from pathlib import Path
from typing import IO

import matplotlib
from matplotlib.figure import Figure

from syngraph.viz.canvas import fill
from syngraph.viz.drawing import Drawing

log = logging.getLogger(__name__)

_DOTS_AN_INCH, _MOST_DOTS = 150, 16_000


def write_picture(drawing: Drawing, path: Path, form: str) -> None:
    """``form`` is ``svg`` or ``png``."""
    figure = Figure()
    fill(figure, drawing)
    save_figure(figure, path, form)


def data_address(figure: Figure) -> str:
    """For the ``src`` of an image that needs no other file."""
    buffer = io.BytesIO()
    save_figure(figure, buffer, "svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def save_figure(figure: Figure, target: Path | IO[bytes], form: str) -> None:
    dots = min(_DOTS_AN_INCH, _MOST_DOTS / max(figure.get_size_inches()))
    # An SVG keeps its words as text, which the viewer draws in any script that it has fonts for.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "syngraph"}),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        metadata = {"Date": None} if form == "svg" else None
        figure.savefig(target, format=form, dpi=dots, facecolor="white", metadata=metadata)
    if form == "png" and any("missing from" in str(warning.message) for warning in caught):
        log.warning("Some characters are in no font here, and show as boxes. An SVG keeps them.")
