"""Models side by side: their scores, and their distance from the best."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from syngraph.viz.canvas import plain
from syngraph.viz.colours import AGAINST, FOR, GREY, INK
from syngraph.viz.curves import style
from syngraph.wording import abridged


def standings_figure(
    title: str,
    scores: Mapping[str, tuple[float, Sequence[float]]],
    gaps: Mapping[str, tuple[float, float, float, bool]],
) -> Figure:
    """One row a model.

    Args:
        scores: Each model's mean and its runs, the best first.
        gaps: For all but the best, the difference from it, its interval, and whether it is noise.
    """
    figure = Figure(figsize=(10, 1.3 + 0.38 * len(scores)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for row, (name, (mean, runs)) in enumerate(scores.items()):
        left.scatter(runs, [row] * len(runs), 22, FOR, alpha=0.55, linewidths=0)
        left.scatter([mean], [row], 170, INK, marker="|")
        if name in gaps:
            gap, low, high, noise = gaps[name]
            colour = GREY if noise else AGAINST
            right.plot([100 * low, 100 * high], [row, row], color=colour, linewidth=2)
            right.scatter([100 * gap], [row], 30, colour, zorder=3)
    right.axvline(0, color=INK, linewidth=0.8)
    left.set_yticks(range(len(scores)), [abridged(name, 44) for name in scores], **plain())
    left.set_ylim(len(scores) - 0.5, -0.5)
    left.xaxis.set_major_formatter(PercentFormatter(1))
    style(left, title, "each run, and the mean", grid="x")
    style(right, "Against the best", "points, with the 95% interval; grey is noise", grid="x")
    left.tick_params(axis="y", colors=INK)
    return figure
