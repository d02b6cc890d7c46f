"""Predictions as a table, JSON Lines, or the input's own rows with more columns."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from syngraph.cli.spreadsheets import check_fits_sheet, write_csv, write_xlsx
from syngraph.cli.terminal import aligned, json_line
from syngraph.corpus.example import Example
from syngraph.corpus.reading import Source
from syngraph.corpus.table import Typed, cell_text
from syngraph.trained.model import ModelInfo
from syngraph.trained.predictor import Prediction
from syngraph.wording import shortened

_ADDED = ("predicted_label", "score", "runner_up", "runner_up_score", "note")


def write_predictions(
    out: Path | None,
    form: str,
    source: Source,
    predictions: Iterable[Prediction],
    model: ModelInfo,
    *,
    raw: bool,
) -> None:
    """To standard output, if there is no ``out``."""
    pairs = zip(source.examples, predictions, strict=True)
    separator = model.reading.label_separator or "|"
    if form == "xlsx":
        assert out is not None
        check_fits_sheet(len(source.examples), len(source.table.columns) + len(_ADDED))
        write_xlsx(out, _extended_rows(source, pairs, separator))
        return
    # Without a byte order mark, Excel reads a CSV file in the system's legacy encoding.
    encoding = "utf-8-sig" if form == "csv" else "utf-8"
    with out.open("w", encoding=encoding, newline="") if out else nullcontext(sys.stdout) as stream:
        if form == "jsonl":
            records = ({"row": e.row, "text": e.text, **found.to_dict()} for e, found in pairs)
            stream.writelines(json_line(record) + "\n" for record in records)
        elif form == "csv":
            write_csv(stream, _extended_rows(source, pairs, separator), raw=raw)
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


def _extended_rows(
    source: Source, pairs: Iterable[tuple[Example, Prediction]], separator: str
) -> Iterator[list[str]]:
    columns = source.table.columns
    yield [*columns, *(_unused(name, columns) for name in _ADDED)]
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
    if label is None:
        return ""
    return Typed(f"{prediction.scores[label]:.4f}", round(prediction.scores[label], 4))


def _unused(name: str, taken: Sequence[str]) -> str:
    """``name``, or ``name_2`` and so on if the input has such a column already."""
    taken = [column.casefold() for column in taken]
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate not in taken)
