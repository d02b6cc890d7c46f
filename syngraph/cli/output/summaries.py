"""A summary in the terminal or as a workbook."""

from collections.abc import Iterator
from pathlib import Path

from syngraph.cli.terminal import format_table
from syngraph.data.table import Typed
from syngraph.explain.summary import Summary
from syngraph.explain.summary_view import SummaryView
from syngraph.io.write import add_sheet, add_sheet_with_bars, workbook
from syngraph.utils.formatting import ellipsize, ellipsize_middle, plural, signed
from syngraph.viz.colours import label_colours


def format_summary(summary: Summary) -> str:
    view, blocks = SummaryView(summary), []
    if summary.features:
        counts = view.counts()
        rows = [
            (
                ellipsize(feature.text, 30),
                *(f"{feature.rows_with(labels):,}" for labels in counts.values()),
                ellipsize(view.said(feature), 60),
            )
            for feature in summary.features
        ]
        header = ("feature", *counts, "what is said")
        blocks.append(format_table([header, *rows], numeric=range(1, 1 + len(counts))))
    for name, label in summary.labels.items():
        lines = [
            (f"  {ellipsize(x.text, 40)}", f"{x.rows:,}", signed(x.weight)) for x in label.phrases
        ]
        table = format_table([("  phrase", "rows", "weight"), *lines], numeric=(1, 2))
        heading = f"{ellipsize_middle(name, 60)}: {plural(label.rows, 'row')}"
        blocks.append(f"{heading}\n{table}" if lines else heading)
    return "\n\n".join([*blocks, "\n".join(view.notes())])


def write_workbook(summary: Summary, path: Path) -> None:
    colours, view = label_colours(summary.labels), SummaryView(summary)
    with workbook(path) as book:
        fills: list[dict[str, object]] = [{"fill": {"color": colours[x]}} for x in summary.labels]
        counts = [[name, _number(label.rows)] for name, label in summary.labels.items()]
        add_sheet_with_bars(book, [["label", "rows"], *counts], "Labels", [{"points": fills}])
        add_sheet(book, _phrase_rows(summary), "Phrases")
        if summary.all_features:
            add_sheet_with_bars(book, list(_feature_rows(view)), "Features", fills)
            add_sheet(book, _opinion_rows(summary), "Opinions")
        add_sheet(book, [["about"], *([line] for line in view.notes())], "About")


def _feature_rows(view: SummaryView) -> Iterator[list[str]]:
    yield ["feature", *view.summary.labels, "rows", "what is said", "includes"]
    for feature in view.summary.all_features:
        counts = map(_number, (*feature.labels.values(), feature.rows))
        yield [feature.text, *counts, view.said(feature), ", ".join(view.grouped(feature))]


def _opinion_rows(summary: Summary) -> Iterator[list[str]]:
    yield ["feature", "opinion", "label", "rows", "example", "row of the example"]
    for feature in summary.all_features:
        for text, label, rows, (quote, *_) in feature.opinions:
            yield [feature.text, text, label, _number(len(rows)), quote.text, _number(quote.row)]


def _phrase_rows(summary: Summary) -> Iterator[list[str]]:
    yield ["label", "phrase", "rows", "weight", "example", "example 2", "example 3"]
    for name, label in summary.labels.items():
        for text, rows, weight, examples in label.phrases:
            quoted = (mention.example.text for mention in examples)
            yield [name, text, _number(rows), _number(round(weight, 2)), *quoted]


def _number(value: float) -> str:
    return Typed(str(value), value)
