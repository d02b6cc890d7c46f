"""Predictions as a table, CSV or JSON Lines."""

import csv
import io
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from syngraph.cli.terminal import aligned, json_line
from syngraph.corpus.example import Example
from syngraph.corpus.reading import Source
from syngraph.corpus.table import cell_text
from syngraph.trained.model import ModelInfo
from syngraph.trained.predictor import Prediction
from syngraph.wording import inert, shortened

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[-+]?(\d+([.,]\d*)*|[.,]\d+)([eE][-+]?\d+)?%?\s*")


def write_predictions(
    stream: TextIO,
    form: str,
    source: Source,
    predictions: Iterable[Prediction],
    model: ModelInfo,
    *,
    raw: bool,
) -> None:
    pairs = zip(source.examples, predictions, strict=True)
    separator = model.reading.label_separator or "|"
    if form == "jsonl":
        records = ({"row": e.row, "text": e.text, **found.to_dict()} for e, found in pairs)
        stream.writelines(json_line(record) + "\n" for record in records)
    elif form == "csv":
        _write_csv(stream, _csv_rows(source, pairs, separator), raw=raw)
    else:
        stream.write(_table(pairs, separator) + "\n")


def _table(pairs: Iterable[tuple[Example, Prediction]], separator: str) -> str:
    width = max(40, shutil.get_terminal_size((120, 24)).columns - 40)
    rows = [("row", "label", "score", "text")]
    for example, found in pairs:
        if found.label is None:
            rows.append((str(example.row), "-", "-", f"({found.note})"))
        else:
            score, text = f"{found.scores[found.label]:.2f}", shortened(example.text, width)
            rows.append((str(example.row), separator.join(found.labels), score, text))
    return aligned(rows, numeric={0, 2})


def _csv_rows(
    source: Source, pairs: Iterable[tuple[Example, Prediction]], separator: str
) -> Iterator[list[str]]:
    columns = source.table.columns
    added = ("predicted_label", "score", "runner_up", "runner_up_score", "note")
    yield [*columns, *(_unused(name, columns) for name in added)]
    for cells, (_, found) in zip(source.table.rows, pairs, strict=True):
        others = [label for label in found.scores if label not in found.labels]
        runner_up = max(others, key=found.scores.__getitem__, default=None)
        yield [
            *(cell_text(cell, separator) for cell in cells),
            separator.join(found.labels),
            _score(found, found.label),
            runner_up or "",
            _score(found, runner_up),
            found.note or "",
        ]


def _score(prediction: Prediction, label: str | None) -> str:
    return "" if label is None else f"{prediction.scores[label]:.4f}"


def _unused(name: str, taken: Sequence[str]) -> str:
    """``name``, or ``name_2`` and so on if the input has such a column already."""
    taken = [column.casefold() for column in taken]
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _write_csv(stream: TextIO, rows: Iterable[list[str]], *, raw: bool) -> None:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(newline="")  # Or Windows would double the line endings.
    if not raw:
        rows = ([_guarded(cell) for cell in row] for row in rows)
    if stream.isatty():
        rows = ([inert(cell) for cell in row] for row in rows)
    csv.writer(stream).writerows(rows)


def _guarded(cell: str) -> str:
    """A leading ``'`` stops a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
