"""Guo's figure: each capsule's probability across a sample of texts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, groupby
from typing import Protocol

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from syngraph.errors import InputError
from syngraph.utils.formatting import ellipsize_middle
from syngraph.viz.canvas import FONT_POINTS, literal_text, new_axes
from syngraph.viz.colours import GREY, PALE, label_colours

_PANEL_GAP, _LEGEND_ROWS = 0.06, 12


class Scorer(Protocol):
    classes_: np.ndarray

    def raw_scores(self, X: Iterable[str]) -> np.ndarray: ...


def plot_capsules(
    models: Scorer | Sequence[Scorer] | Mapping[str, Scorer],
    texts: Iterable[str],
    labels: Iterable[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a dot for each capsule and text, at the probability that the capsule gives.

    Args:
        models: One classifier, or a list of them to show side by side. Use a dict to name them.
        labels: The true label of each text. The texts are grouped by it.
    """
    named = _named(models)
    texts = list(texts) if iter(texts) is texts else texts
    scores = {name: model.raw_scores(texts) for name, model in named.items()}
    count = len(next(iter(scores.values())))
    truth = [""] * count if labels is None else list(map(_truth, labels))
    if len(truth) != count or not count:
        raise InputError(
            f"There are {count:,} texts and {len(truth):,} labels. Give one label for each text."
        )
    order = sorted(range(count), key=truth.__getitem__)

    capsules = dict.fromkeys(str(label) for model in named.values() for label in model.classes_)
    groups, legends = len(set(truth)), math.ceil(len(capsules) / _LEGEND_ROWS)
    panel_inches, upright = max(4.5, 0.3 * groups), groups > 4
    ax = ax or new_axes(panel_inches * len(named) + 2.2 * legends, 4.8 if upright else 3.6)
    # Models with the same labels agree on their colours. Others must share one key.
    colour_of, marker_of = label_colours(capsules), dict(zip(capsules, cycle("o^sDv")))
    dots: dict[str, Artist] = {}
    ticks: dict[float, str] = {}
    for panel, (name, model) in enumerate(named.items()):
        left = panel * (1 + _PANEL_GAP)
        x = left + (np.arange(count) + 0.5) / count
        for capsule, column in zip(map(str, model.classes_), scores[name][order].T, strict=True):
            marker, colour = marker_of[capsule], colour_of[capsule]
            dots[capsule] = ax.scatter(x, column, 14, color=colour, marker=marker, alpha=0.8, lw=0)
        title = ellipsize_middle(name, 40)
        ax.text(left + 0.5, 1.07, title, size=FONT_POINTS, ha="center", **literal_text())
        ticks |= _bands(ax, sorted(truth), left)

    ax.set(xlim=(0, left + 1), ylim=(-0.04, 1.04))
    ax.set_xticks(list(ticks), list(ticks.values()), **literal_text())
    ax.tick_params(axis="x", length=0, labelrotation=90 if upright else 0)
    ax.set_xlabel("texts" if labels is None else "texts, by true label", color=GREY)
    ax.set_ylabel("capsule's probability", color=GREY)
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    _legend(ax, dots)
    return ax


def _named(models: Scorer | Sequence[Scorer] | Mapping[str, Scorer]) -> Mapping[str, Scorer]:
    if isinstance(models, Sequence):
        models = {f"model {number}": model for number, model in enumerate(models, start=1)}
    named = models if isinstance(models, Mapping) else {"": models}
    if not named or not all(hasattr(model, "raw_scores") for model in named.values()):
        raise InputError("The first argument must be a Classifier, or a list or dict of them.")
    return named


def _truth(labels: object) -> str:
    if isinstance(labels, list | tuple | set | np.ndarray):
        return " + ".join(sorted(map(str, labels)))
    return str(labels)


def _bands(ax: Axes, truth: list[str], left: float) -> dict[float, str]:
    """Shade the texts of each true label, and give the middle of each band."""
    middles = {}
    for number, (label, rows) in enumerate(groupby(truth)):
        width = len(list(rows)) / len(truth)
        ax.axvspan(left, left + width, color=PALE, alpha=0.4 if number % 2 else 1, lw=0, zorder=0)
        middles[left + width / 2] = ellipsize_middle(label, 16)
        left += width
    return middles


def _legend(ax: Axes, dots: Mapping[str, Artist]) -> None:
    legend = ax.legend(
        dots.values(),
        [""] * len(dots),  # Named below, or matplotlib would read a name as markup.
        title="capsule",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=math.ceil(len(dots) / _LEGEND_ROWS),
        frameon=False,
    )
    for text, name in zip(legend.get_texts(), dots, strict=True):
        text.set(text=ellipsize_middle(name, 20), **literal_text())
