"""Learning curves."""

from collections.abc import Mapping, Sequence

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
        ax.set_title(name, loc="left", size=11, color=INK)
        ax.set_xlabel("epoch", color=GREY)
        ax.margins(0.07, 0.15)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if name in scores:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.tick_params(colors=GREY, length=0)
        ax.grid(axis="y", color=PALE)
        ax.spines[:].set_visible(False)
    return figure
