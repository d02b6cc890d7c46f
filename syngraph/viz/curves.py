"""A model's curves: how it learned, and how its accuracy varies with how much it answers."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from syngraph.viz.colours import FOR, GREY, INK, PALE


def learning_curves(
    losses: Sequence[float], scores: Mapping[str, Sequence[float]], *, kept: int
) -> Figure:
    """A panel for the loss and one for each named score, with a ring at the epoch ``kept``."""
    curves = {"Training loss": losses, **scores}
    figure = Figure(figsize=(4.6 * len(curves), 2.6), layout="constrained")
    for number, (name, values) in enumerate(curves.items(), start=1):
        ax = figure.add_subplot(1, len(curves), number)
        epochs = range(1, len(values) + 1)
        ax.plot(epochs, values, color=FOR, marker="o" if len(values) <= 30 else "", markersize=4)
        ax.scatter([kept], [values[kept - 1]], 110, facecolor="none", edgecolor=INK, zorder=3)
        style(ax, name, "epoch")
        ax.margins(0.07, 0.15)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if name in scores:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def coverage_curve(scores: Sequence[float], right: Sequence[bool], name: str) -> Figure:
    """The accuracy, called ``name``, on the rows with the highest scores, against their share."""
    surest_first = np.asarray(right)[np.argsort(scores, kind="stable")[::-1]]
    answered = np.unique(np.ceil(np.linspace(0.05, 1, 96) * len(scores)).astype(int))
    figure = Figure(figsize=(4.6, 2.8), layout="constrained")
    ax = figure.add_subplot()
    ax.plot(answered / len(scores), surest_first.cumsum()[answered - 1] / answered, color=FOR)
    ax.set_xlim(0, 1.02)
    ax.set_ylim(min(ax.get_ylim()[0], 0.95), 1.003)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    style(ax, name.capitalize(), "share of rows answered")
    return figure


def style(ax: Axes, title: str, across: str, *, grid: Literal["x", "y"] = "y") -> None:
    ax.set_title(title, loc="left", size=11, color=INK)
    ax.set_xlabel(across, color=GREY)
    ax.tick_params(colors=GREY, length=0)
    ax.grid(axis=grid, color=PALE)
    ax.set_axisbelow(True)
    ax.spines[:].set_visible(False)
