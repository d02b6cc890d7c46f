"""Drawing with matplotlib and saving figures. Users' text is never read as markup."""

import base64
import io
import logging
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import IO, Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path as Curve

from syngraph.viz.colours import GREY, INK, PATH, RULE
from syngraph.viz.drawing import HALO, LINE_WIDTH, OUTLINE, THIN_LINE, Drawing, Line, padded

log = logging.getLogger(__name__)

FONT_POINTS = 11.0

_INCHES_PER_EM = FONT_POINTS / 72
# Of the axes' width. Longer lines, in smaller type, need less height.
_LINE_SHARES = (0.95, 0.8, 1.1, 1.3, 1.6, 2, 3, 5)
# For the scripts that matplotlib's default font lacks, on Linux, macOS and Windows.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "WenQuanYi Zen Hei", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Segoe UI Emoji"),
    *("Noto Emoji", "Symbola"),
)
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
_CODES = {"M": Curve.MOVETO, "L": Curve.LINETO, "Q": Curve.CURVE3}
_DPI, _MAX_PIXELS = 150, 16_000


def literal_text() -> dict[str, Any]:
    """The properties under which a ``$`` starts no formula."""
    return {"parse_math": False, "usetex": False, "fontfamily": _fonts()}


def new_axes(width: float, height: float) -> Axes:
    """In a figure of pyplot's, which a notebook or ``plt.show()`` then shows. Sizes in inches."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def points_in(ax: Axes) -> tuple[float, float]:
    """The width and height of ``ax``."""
    return 72 * ax.bbox.width / ax.figure.dpi, 72 * ax.bbox.height / ax.figure.dpi


def plot_drawing(lay_out: Callable[[float], Drawing], ax: Axes | None) -> Axes:
    """Draw ``lay_out(line width)``: in a new figure of its size, or as large as ``ax`` allows."""
    if ax is None:
        from matplotlib import pyplot

        return _fill_figure(pyplot.figure(), lay_out(LINE_WIDTH))
    width = points_in(ax)[0] / FONT_POINTS
    drawings = (padded(lay_out(width * share)) for share in _LINE_SHARES)
    return _draw(max(drawings, key=lambda drawing: _zoom(drawing, ax)), ax)


def write_picture(drawing: Drawing, path: Path, suffix: str) -> None:
    figure = Figure()
    _fill_figure(figure, drawing)
    save_figure(figure, path, suffix)


def data_url(figure: Figure) -> str:
    """For the ``src`` of an image that needs no other file."""
    buffer = io.BytesIO()
    save_figure(figure, buffer, ".svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def save_figure(figure: Figure, target: Path | IO[bytes], suffix: str) -> None:
    """``suffix`` is ``.svg`` or ``.png``."""
    dpi = min(_DPI, _MAX_PIXELS / max(figure.get_size_inches()))
    # An SVG keeps its words as text, which the viewer draws in any script that it has fonts for.
    fonttype = "none" if suffix == ".svg" else "path"
    with (
        matplotlib.rc_context({"svg.fonttype": fonttype, "svg.hashsalt": "syngraph"}),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        metadata = {"Date": None} if suffix == ".svg" else None
        figure.savefig(target, format=suffix[1:], dpi=dpi, facecolor="white", metadata=metadata)
    if suffix == ".png" and any("missing from" in str(warning.message) for warning in caught):
        log.warning(
            "There is no font for some characters, such as emoji, so the PNG shows them as boxes. "
            "Write an SVG file to keep them."
        )


def _fill_figure(figure: Figure, drawing: Drawing) -> Axes:
    """Give ``figure`` the size of ``drawing``, and draw it there."""
    drawing = padded(drawing)
    figure.set_size_inches(drawing.width * _INCHES_PER_EM, drawing.height * _INCHES_PER_EM)
    return _draw(drawing, figure.add_axes((0, 0, 1, 1)))


def _zoom(drawing: Drawing, ax: Axes) -> float:
    """How far ``drawing`` must shrink to fit."""
    width, height = (side / FONT_POINTS for side in points_in(ax))
    return min(1.0, width / drawing.width, height / drawing.height)


def _draw(drawing: Drawing, ax: Axes) -> Axes:
    scale = _zoom(drawing, ax)
    width, height = (side / FONT_POINTS / scale for side in points_in(ax))
    ax.set_xlim((drawing.width - width) / 2, (drawing.width + width) / 2)
    ax.set_ylim((drawing.height + height) / 2, (drawing.height - height) / 2)
    ax.set_axis_off()

    boxes = [
        FancyBboxPatch(box.at, box.width, box.height, f"round,pad=0,rounding_size={box.corner}")
        for box in drawing.boxes
    ]
    colours = [box.colour for box in drawing.boxes]
    em = FONT_POINTS * scale
    edges = [INK if box.outlined else RULE for box in drawing.boxes]
    widths = [em * (OUTLINE if box.outlined else THIN_LINE) for box in drawing.boxes]
    ax.add_collection(
        PatchCollection(boxes, facecolors=colours, edgecolors=edges, linewidths=widths, zorder=2)
    )

    def stroke(lines: list[Line], colour: str, width: float) -> None:
        path = Curve.make_compound_path(*map(_path, lines))
        ax.add_artist(PathPatch(path, fill=False, edgecolor=colour, linewidth=width * em))

    stroke([line for line in drawing.lines if line.bold], PATH, HALO)
    stroke(drawing.lines, GREY, THIN_LINE)
    for line in sorted((x for x in drawing.lines if x.strength), key=lambda x: x.strength):
        stroke([line], line.colour, line.width)
    arrows = [line for line in drawing.lines if line.arrow]
    heads, colours = [x.arrowhead() for x in arrows], [x.colour for x in arrows]
    ax.add_collection(PolyCollection(heads, facecolors=colours, linewidths=0))
    for text in drawing.texts:
        look = {"size": text.size * em, "color": text.colour, **literal_text()}
        ax.text(*text.baseline(), text.text, ha=_ALIGNMENTS[text.anchor], in_layout=False, **look)
    return ax


def _path(line: Line) -> Curve:
    steps = [(point, _CODES[name]) for name, points in line.commands() for point in points]
    return Curve([point for point, _ in steps], [code for _, code in steps])


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]
