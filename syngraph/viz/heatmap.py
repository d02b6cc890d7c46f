"""A matrix over words or labels, as a heat map."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap, Normalize

from syngraph.errors import InputError
from syngraph.utils.formatting import ellipsize_middle
from syngraph.viz.canvas import FONT_POINTS, literal_text, new_axes, points_in
from syngraph.viz.colours import GREY, INK, NO_LABEL, PALE
from syngraph.viz.drawing import text_width

_CELL_INCHES, _MAX_CELLS = 0.22, 64
_LABEL_POINTS, _MIN_LABEL_POINTS, _LONGEST_LABEL = 9.0, 5.0, 18

# These avoid the colours of the labels.
_FROM_ZERO = LinearSegmentedColormap.from_list("from zero", ["white", NO_LABEL, INK])
_AROUND = LinearSegmentedColormap.from_list("around", ["#8c5a1e", "white", INK])


class Axis(NamedTuple):
    """``colours`` are for those of its ``labels`` that are a model's."""

    title: str
    labels: Sequence[str]
    colours: Sequence[str] = ()


def heat_map(
    values: np.ndarray,
    rows: Axis,
    columns: Axis,
    ax: Axes | None,
    *,
    title: str,
    scale: str | None = None,
    neutral: float | None = None,
) -> Axes:
    """``scale`` names a colour bar. White is ``neutral``, or else zero."""
    if not values.size:
        raise InputError("The text has no words, so there is nothing to draw.")
    rows, columns = (
        axis._replace(labels=[ellipsize_middle(label, _LONGEST_LABEL) for label in axis.labels])
        for axis in (rows, columns)
    )
    if ax is None:
        ax = new_axes(max(4.5, _inches(columns, rows) + 1.4), _inches(rows, columns) + 0.9)
    if neutral is None:
        image = ax.imshow(values, _FROM_ZERO, Normalize(0, values.max() or 1), aspect="auto")
    else:
        reach = max(float(np.abs(values - neutral).max()), neutral / 20)  # Keep noise pale.
        image = ax.imshow(values, _AROUND, CenteredNorm(neutral, reach), aspect="auto")
    image.set_interpolation("nearest")
    ax.set_title(title, size=FONT_POINTS, color=INK, **literal_text())
    _label(ax, rows, columns)
    if scale is not None:
        bar = ax.figure.colorbar(image, ax=ax, aspect=max(6, min(len(rows.labels), 30)), pad=0.02)
        bar.set_label(scale, size=_LABEL_POINTS, color=GREY)
        bar.ax.tick_params(labelsize=_LABEL_POINTS - 1, colors=GREY)
        bar.ax.spines[:].set_visible(False)
    return ax


def _inches(along: Axis, across: Axis) -> float:
    """The cells of ``along``, and beside them the labels of ``across``."""
    longest = max(map(text_width, across.labels)) * _LABEL_POINTS / 72
    return _CELL_INCHES * min(max(len(along.labels), 4), _MAX_CELLS) + longest


def _label(ax: Axes, rows: Axis, columns: Axis) -> None:
    """Use the largest font that fits the cells. If none fits, skip some of the labels."""
    for axis, (title, labels, colours), points in zip(
        (ax.xaxis, ax.yaxis), (columns, rows), points_in(ax), strict=True
    ):
        size = float(np.clip(0.8 * points / len(labels), _MIN_LABEL_POINTS, _LABEL_POINTS))
        every = math.ceil(size * len(labels) / points)
        axis.set_ticks(range(0, len(labels), every), labels[::every], size=size, **literal_text())
        axis.set_label_text(title, size=_LABEL_POINTS, color=GREY)
        for text, colour in zip(axis.get_ticklabels(), colours[::every], strict=False):
            text.set_bbox({"boxstyle": "round,pad=0.2", "facecolor": colour, "linewidth": 0})
        if every == 1:
            axis.set_ticks(np.arange(1, len(labels)) - 0.5, minor=True)
    ax.grid(False)
    ax.grid(which="minor", color=PALE, linewidth=0.5)
    ax.tick_params(which="both", length=0)
    for text in ax.get_xticklabels():  # Anchored at its end, as an SVG's viewer may set it shorter.
        text.set(rotation=90, rotation_mode="anchor", ha="right", va="center")
    ax.spines[:].set_color(PALE)
