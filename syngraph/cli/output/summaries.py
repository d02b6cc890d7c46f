"""A summary in the terminal, as a page or as a workbook."""

from collections.abc import Iterator
from pathlib import Path

from syngraph.cli.terminal import format_table
from syngraph.data.table import Typed
from syngraph.explain.summary import MAX_SAMPLED_ROWS, Summary
from syngraph.io.write import add_sheet, workbook
from syngraph.utils.formatting import ellipsize, ellipsize_middle, plural, signed
from syngraph.viz.colours import label_colours
from syngraph.viz.html import render

_TARGETS_SHOWN = 30


def about(summary: Summary) -> list[str]:
    """What was counted, and what was only sampled."""
    counts = [f"The model read {plural(summary.rows, 'row')}."]
    if summary.unlabelled:
        counts.append(f"{summary.unlabelled:,} got no label.")
    if summary.truncated:
        counts.append(f"It truncated {plural(summary.truncated, 'long text')}.")
    if sum(label.rows for label in summary.labels.values()) > summary.rows:
        counts.append("A row counts once for each label or target that it has.")
    return [
        " ".join(counts),
        "For each phrase, rows is the number of the label's rows that contain it. Its weight is "
        "what it adds to the label's log-odds, averaged over a sample of up to "
        f"{MAX_SAMPLED_ROWS} of those rows ({summary.explained:,} rows for all phrases). Phrases "
        "are ranked by rows times weight.",
    ]


def format_summary(summary: Summary) -> str:
    blocks = []
    for name, (rows, phrases) in summary.labels.items():
        lines = [(f"  {ellipsize(x.text, 40)}", f"{x.rows:,}", signed(x.weight)) for x in phrases]
        table = format_table([("  phrase", "rows", "weight"), *lines], numeric=(1, 2))
        heading = f"{ellipsize_middle(name, 60)}: {plural(rows, 'row')}"
        blocks.append(f"{heading}\n{table}" if lines else heading)
    if summary.targets:
        header = ("target", *(ellipsize_middle(name, 20) for name in summary.labels))
        counts = [
            (ellipsize(text, 40), *(f"{count:,}" for count in labels.values()))
            for text, labels in summary.targets[:_TARGETS_SHOWN]
        ]
        blocks.append(format_table([header, *counts], numeric=range(1, len(header))))
    return "\n\n".join([*blocks, "\n".join(about(summary))])


def write_page(summary: Summary, path: Path, title: str) -> None:
    values = {"summary": summary, "about": about(summary), "most_targets": _TARGETS_SHOWN}
    path.write_bytes(render("summary.html", title=title, **values).encode())


def write_workbook(summary: Summary, path: Path) -> None:
    colours = label_colours(summary.labels)
    with workbook(path) as book:

        def add_bars(name: str, rows: list[list[str]], fills: list[dict[str, object]]) -> None:
            """A sheet, and beside it a chart with a bar for each row and a fill for each column."""
            chart = book.add_chart({"type": "bar", "subtype": "stacked"})
            last = min(len(rows) - 1, _TARGETS_SHOWN)
            for at, fill in enumerate(fills, start=1):
                cells = {"categories": [name, 1, 0, last, 0], "values": [name, 1, at, last, at]}
                chart.add_series({"name": [name, 0, at], "gap": 40} | cells | fill)
            chart.set_title({"name": f"Rows of the most common {name.lower()}"})
            chart.set_legend({"none": len(fills) == 1})
            chart.set_y_axis({"reverse": True, "interval_unit": 1})
            chart.set_size({"width": 640, "height": 140 + 22 * last})
            add_sheet(book, rows, name).insert_chart(1, len(rows[0]) + 1, chart)

        fills: list[dict[str, object]] = [{"fill": {"color": colours[x]}} for x in summary.labels]
        counts = [[name, _number(label.rows)] for name, label in summary.labels.items()]
        add_bars("Labels", [["label", "rows"], *counts], [{"points": fills}])
        add_sheet(book, _phrase_rows(summary), "Phrases")
        if summary.targets:
            counts = [[text, *map(_number, labels.values())] for text, labels in summary.targets]
            add_bars("Targets", [["target", *summary.labels], *counts], fills)
        add_sheet(book, [["about"], *([line] for line in about(summary))], "About")


def _phrase_rows(summary: Summary) -> Iterator[list[str]]:
    yield ["label", "phrase", "rows", "weight", "example", "example 2", "example 3"]
    for name, label in summary.labels.items():
        for text, rows, weight, examples in label.phrases:
            quoted = (mention.example.text for mention in examples)
            yield [name, text, _number(rows), _number(round(weight, 2)), *quoted]


def _number(value: float) -> str:
    return Typed(str(value), value)
