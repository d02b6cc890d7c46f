"""The default model's exports, against the stock pipeline at its best and against fastText.

Each corpus has a folder of models and exports. Whatever that folder lacks is made first.
"""

import io
import json
import statistics
import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from support.environment import ROOT
from support.speed import contender
from support.speed.timing import rows_of, run_python, run_syngraph, write_rows
from syngraph.viz.colours import GREY, INK, label_colours

EARLIER_COMMIT = "69c40e9"
LAUNCHES, WARM_UP_TEXTS = 3, 64
PLOT = Path("exports.png")

STOCK, MODEL, EARLIER = "the stock pipeline", "the model", f"`--int8` at {EARLIER_COMMIT}"
INT8, FAST, FASTTEXT = "`--int8`", "`--int8 --fast`", "fastText"
# Without these, glibc's page faults would slow the baseline down.
_ROOMY_HEAP = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**30))


class Result(NamedTuple):
    seconds: float
    cpu_seconds: float
    labels: list[str]
    detail: str


class Race(NamedTuple):
    truth: list[str]
    results: dict[str, Result]

    def speed(self, name: str) -> float:
        return len(self.truth) / self.results[name].seconds

    def accuracy(self, name: str) -> float:
        return float(np.equal(self.results[name].labels, self.truth).mean())

    def changed(self, name: str, reference: str) -> float:
        labels = self.results[name].labels, self.results[reference].labels
        return float(np.not_equal(*labels).mean())


def measure(corpora: Sequence[Path], work: Path) -> Iterator[str]:
    """Only the first corpus is compared with the earlier commit, and timed twice."""
    races: dict[str, Race] = {}
    for data in corpora:
        folder = work / data.name
        _prepare(data, folder)
        races[data.name] = race = _race(data, folder, against_earlier=not races)
        yield from _table(data.name, race)
    plot(races).savefig(PLOT, dpi=150)
    yield f"drawn in {PLOT}"
    yield from _launch(work / corpora[0].name)


def _prepare(data: Path, folder: Path) -> None:
    """``--fast`` gets the texts of the training and validation rows, and never a test row."""
    folder.mkdir(parents=True, exist_ok=True)
    model, texts = folder / "model", folder / "texts.csv"
    if not model.exists():
        run_syngraph("train", data, "--out", model, "--device=cpu", "--no-report")
    if not (folder / "int8").exists():
        run_syngraph("export", model, "--out", folder / "int8", "--int8")
    if not (folder / "fast").exists():
        write_rows(
            texts, ((x.text, "") for split in ("train", "val") for x in rows_of(data, split))
        )
        run_syngraph("export", model, "--out", folder / "fast", "--int8", "--fast", texts)
    if not (folder / "fasttext.bin").exists():
        _train_fasttext(data, folder)


def _train_fasttext(data: Path, folder: Path) -> None:
    """With the best of a few settings on the validation rows."""
    import fasttext

    train, val = files = [str(folder / f"fasttext-{split}.txt") for split in ("train", "val")]
    for file, split in zip(files, ("train", "val"), strict=True):
        rows = rows_of(data, split)
        lines = (f"__label__{x.labels[0]} {contender.fasttext_line(x.text)}\n" for x in rows)
        Path(file).write_text("".join(lines), "utf-8")
    fixed = {"lr": 0.5, "dim": 50, "bucket": 200_000, "thread": 1, "verbose": 0}
    models = (
        fasttext.train_supervised(train, wordNgrams=ngrams, epoch=epochs, **fixed)
        for ngrams, epochs in product((1, 2), (10, 40))
    )
    max(models, key=lambda model: model.test(val)[1]).save_model(str(folder / "fasttext.bin"))


def _prepare_earlier(data: Path, folder: Path) -> dict[str, str]:
    """That commit's own export. It gives the environment in which Python imports that commit."""
    source, export = folder / "earlier-source", folder / "earlier-int8"
    if not source.exists():
        command = ["git", "-C", str(ROOT), "archive", EARLIER_COMMIT, "syngraph"]
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(command))) as archive:
            archive.extractall(source, filter="data")
    variables = {"PYTHONPATH": str(source), "PYTHONSAFEPATH": "1"}
    if not export.exists():
        model = folder / "earlier-model"
        run_syngraph("train", data, "--out", model, "--no-report", variables=variables)
        run_syngraph("export", model, "--out", export, "--int8", variables=variables)
    return variables


def _race(data: Path, folder: Path, *, against_earlier: bool) -> Race:
    rows, others = rows_of(data, "test"), rows_of(data, "val")[:WARM_UP_TEXTS]
    file = folder / "timed.json"
    file.write_text(json.dumps([[x.text for x in part] for part in (rows, others)]), "utf-8")
    contenders: dict[str, tuple[str, str, dict[str, str]]] = {
        STOCK: ("stock", "model/encoder", _ROOMY_HEAP),
        MODEL: ("ours", "model", {}),
        INT8: ("ours", "int8", {}),
        FAST: ("ours", "fast", {}),
        FASTTEXT: ("fasttext", "fasttext.bin", {}),
    }
    again = []
    if against_earlier:
        contenders[EARLIER] = "ours", "earlier-int8", _prepare_earlier(data, folder)
        again = [STOCK, INT8, FAST, EARLIER]
    results: dict[str, Result] = {}
    for name in [*contenders, *again]:
        kind, path, variables = contenders[name]
        ran = run_python("-P", contender.__file__, kind, folder / path, file, variables=variables)
        found = Result(**json.loads(ran.stdout))
        results[name] = min(found, results.get(name, found))
    return Race([row.labels[0] for row in rows], results)


def _table(corpus: str, race: Race) -> Iterator[str]:
    yield (
        f"\n| `{corpus}`, {len(race.truth):,} texts | texts a second | times as fast | in CPU time "
        f"| accuracy | labels unlike the model's | unlike {INT8}'s |\n{'|---' * 7}|"
    )
    for name, result in race.results.items():
        title = f"{name}, in {result.detail}" if result.detail else name
        cells = [title, f"{race.speed(name):,.0f}", *_ratios(race, name, STOCK)]
        cells.append("" if name == STOCK else f"{race.accuracy(name):.1%}")
        cells.append(f"{race.changed(name, MODEL):.2%}" if name in (INT8, FAST) else "")
        cells.append(f"{race.changed(name, INT8):.2%}" if name == FAST else "")
        yield f"| {' | '.join(cells)} |"
    if EARLIER in race.results:
        wall, cpu = _ratios(race, INT8, EARLIER)
        yield f"\n{INT8} is {wall} times as fast as at {EARLIER_COMMIT} ({cpu} in CPU time)."


def _ratios(race: Race, name: str, baseline: str) -> tuple[str, str]:
    ours, theirs = race.results[name], race.results[baseline]
    return f"{theirs.seconds / ours.seconds:.2f}", f"{theirs.cpu_seconds / ours.cpu_seconds:.2f}"


def plot(races: dict[str, Race]) -> Figure:
    figure = Figure(figsize=(1 + 2.7 * len(races), 3.1), layout="constrained")
    markers = {MODEL: "o", INT8: "s", FAST: "D", FASTTEXT: "^"}
    colours = label_colours(markers)
    [axes] = figure.subplots(1, len(races), squeeze=False)
    for ax, (corpus, race) in zip(axes, races.items(), strict=True):
        ax.axvline(race.speed(STOCK), color=GREY, linestyle="--", label=f"{STOCK}'s speed")
        for name, marker in markers.items():
            style = {"color": colours[name], "markeredgecolor": INK, "label": name.strip("`")}
            ax.plot(race.speed(name), race.accuracy(name), marker, **style)
        ax.set(title=corpus, xlabel="texts a second", xscale="log")
        ax.margins(0.12)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}"))
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("test accuracy")
    legend = axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=1 + 2 * min(2, len(races)))
    return figure


def _launch(folder: Path) -> Iterator[str]:
    def seconds(name: str) -> float:
        arguments = "predict", folder / name, "--text", "not bad at all"
        return statistics.median(run_syngraph(*arguments).seconds for _ in range(LAUNCHES))

    ours, theirs = seconds("int8"), seconds("model")
    yield f"predict --text with the int8 export, from launch to exit: {ours:.2f} s"
    yield f"  its model: {theirs:.2f} s, {theirs / ours:.2f}x"
