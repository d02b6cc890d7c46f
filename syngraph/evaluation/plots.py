"""Plots of results: learning curves, coverage, thresholds and a leaderboard."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from syngraph.evaluation.evaluate import Evaluation
from syngraph.evaluation.leaderboard import Comparison
from syngraph.evaluation.tradeoff import ROUND_THRESHOLDS, Tradeoff
from syngraph.storage.manifest import StoredModel
from syngraph.utils.formatting import ellipsize_middle
from syngraph.viz.canvas import literal_text
from syngraph.viz.colours import GREY, INK, NEGATIVE, NO_LABEL, PALE, POSITIVE


def learning_curves(model: StoredModel) -> dict[str, Figure]:
    """The loss and any validation score, by title. A ring marks the epoch that was kept."""
    curves, kept = {"Training loss": [epoch.loss for epoch in model.history]}, model.info.best_epoch
    if scores := [epoch.val_score for epoch in model.history if epoch.val_score is not None]:
        curves[f"Validation {model.info.settings.training.metric}"] = scores
    figures = {name: Figure(figsize=(4.6, 2.6), layout="constrained") for name in curves}
    for name, values in curves.items():
        ax = figures[name].add_subplot()
        epochs = range(1, len(values) + 1)
        ax.plot(epochs, values, color=GREY, marker="o" if len(values) <= 30 else "", markersize=4)
        if kept:
            ax.scatter([kept], [values[kept - 1]], 110, facecolor="none", edgecolor=INK, zorder=3)
        _style_axes(ax, name, "epoch")
        ax.margins(0.07, 0.15)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if values is scores:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
    return figures


def coverage_curve(evaluation: Evaluation) -> Figure:
    """The accuracy on the rows with the highest scores, against their share of all rows."""
    scores, right = zip(*((x.score, x.right) for x in evaluation.answers), strict=True)
    by_confidence = np.asarray(right)[np.argsort(scores, kind="stable")[::-1]]
    answered = np.unique(np.ceil(np.linspace(0.05, 1, 96) * len(scores)).astype(int))
    figure = Figure(figsize=(4.6, 2.8), layout="constrained")
    ax = figure.add_subplot()
    ax.plot(answered / len(scores), by_confidence.cumsum()[answered - 1] / answered, color=GREY)
    ax.set_xlim(0, 1.02)
    ax.set_ylim(min(ax.get_ylim()[0], 0.95), 1.003)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    _style_axes(ax, evaluation.metrics.accuracy_name.capitalize(), "share of rows answered")
    return figure


def tradeoff_curves(tradeoff: Tradeoff) -> Figure:
    """Exact match against the threshold, for rows with one true label and with several."""
    thresholds, one, several = zip(*tradeoff.points, strict=True)
    figure = Figure(figsize=(4.6, 3.0), layout="constrained")
    ax = figure.add_subplot(xscale="log")
    for name, values, colour in (("one label", one, POSITIVE), ("several", several, NEGATIVE)):
        if None not in values:
            ax.plot(thresholds, values, color=colour, label=f"rows with {name}")
    if tradeoff.current:
        ax.axvline(tradeoff.current, color=INK, linewidth=0.8, label="now")
    ax.set_xticks(ROUND_THRESHOLDS, map(str, ROUND_THRESHOLDS), size=9)
    ax.minorticks_off()
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9, labelcolor=GREY)
    _style_axes(ax, "Exact match", "threshold")
    return figure


def leaderboard_figure(comparison: Comparison) -> Figure:
    """A row for each model: its runs and their mean, and its difference from the best."""
    models = comparison.models
    figure = Figure(figsize=(10, 1.3 + 0.38 * len(models)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for row, model in enumerate(models):
        scores = [run.score for run in model.runs]
        left.scatter(scores, [row] * len(scores), 22, NO_LABEL, alpha=0.7, linewidths=0)
        left.scatter([model.mean], [row], 170, INK, marker="|")
        if gap := comparison.against_best(model):
            colour = GREY if gap.noise else NEGATIVE
            right.plot([100 * gap.low, 100 * gap.high], [row, row], color=colour, linewidth=2)
            right.scatter([100 * gap.difference], [row], 30, colour, zorder=3)
    right.axvline(0, color=INK, linewidth=0.8)
    names = [ellipsize_middle(model.name, 44) for model in models]
    left.set_yticks(range(len(models)), names, **literal_text())
    left.set_ylim(len(models) - 0.5, -0.5)
    left.xaxis.set_major_formatter(PercentFormatter(1))
    _style_axes(left, comparison.basis, "a dot for each run, and a bar at their mean", grid="x")
    about = "difference in points, with its 95% interval (orange is significant)"
    _style_axes(right, "Compared with the best", about, grid="x")
    left.tick_params(axis="y", colors=INK)

    return figure


def _style_axes(ax: Axes, title: str, xlabel: str, *, grid: Literal["x", "y"] = "y") -> None:
    ax.set_title(title, loc="left", size=11, color=INK)
    ax.set_xlabel(xlabel, color=GREY)
    ax.tick_params(colors=GREY, length=0)
    ax.grid(axis=grid, color=PALE)
    ax.set_axisbelow(True)
    ax.spines[:].set_visible(False)
