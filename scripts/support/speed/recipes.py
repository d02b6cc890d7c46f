"""What a larger encoder costs and gives: accuracy against minutes of training, from cold."""

import json
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from support.speed.timing import run_syngraph
from support.speed.training import train_default
from syngraph.presets import DEFAULT_PRESET
from syngraph.viz.colours import INK

RECIPES = {"the default": DEFAULT_PRESET, "more-accurate": "more-accurate"}
PLOT = Path("recipes.png")


def measure(data: Path, folder: Path) -> Iterator[str]:
    points = {}
    for name, recipe in RECIPES.items():
        model = folder / recipe
        minutes = train_default(data, model, f"--model={recipe}", "--no-report") / 60
        accuracy = json.loads(run_syngraph("evaluate", model, data, "--json").stdout)["accuracy"]
        points[name] = minutes, accuracy
        yield f"{name}: {minutes:.1f} min, test accuracy {accuracy:.1%}"
    plot(points).savefig(PLOT, dpi=150)
    yield f"  drawn in {PLOT}"


def plot(points: dict[str, tuple[float, float]]) -> Figure:
    figure = Figure(figsize=(4.6, 2.8), layout="constrained")
    ax = figure.add_subplot(xlabel="minutes, from raw files to a model", ylabel="test accuracy")
    ax.plot(*zip(*points.values(), strict=True), marker="o", color=INK)
    for name, point in points.items():
        ax.annotate(name, point, (-6, 4), textcoords="offset points", ha="right")
    ax.margins(0.3)
    ax.set_xlim(left=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    ax.spines[["top", "right"]].set_visible(False)
    return figure
