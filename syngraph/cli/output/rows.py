"""Results with a line for each row: a table, JSON Lines, or the input with more columns."""

import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, groupby
from pathlib import Path
from typing import TYPE_CHECKING

from syngraph.cli.terminal import format_table, json_line, text_width
from syngraph.data.example import Example
from syngraph.data.table import Row, Table, Typed, cell_text
from syngraph.data.targets import Target
from syngraph.io.suggestion_sheet import SCORE_COLUMN, suggestion_column
from syngraph.io.write import check_fits_sheet, write_csv, write_xlsx
from syngraph.tasks.classification import TextClassification
from syngraph.tasks.prediction import Prediction
from syngraph.utils.formatting import ellipsize

if TYPE_CHECKING:
    from syngraph.labelling.audit import LabelIssue

Columns = Mapping[str, Callable[[Example], str]]
"""Extra columns of a sheet: each name, with the function that gives its cells."""

_Line = tuple[Example, Sequence[str], str | None]  # A row, its cells and its note.
_Record = dict[str, object]


@dataclass(frozen=True)
class Writer:
    """Writes to ``out``, or else to standard output. ``separator`` joins a row's labels."""

    out: Path | None
    format: str
    separator: str | None
    raw: bool

    def _write(
        self, table: Iterable[list[str]], records: Iterable[_Record], sheet: Iterable[list[str]]
    ) -> None:
        """Only the format that is written is read, so the three may share an iterator."""
        out = self.out
        if self.format == "xlsx":
            assert out is not None
            write_xlsx(out, sheet)
            return
        # Without a byte order mark, Excel reads a CSV file in the system's legacy encoding.
        encoding = "utf-8-sig" if self.format == "csv" else "utf-8"
        with out.open("w", encoding=encoding, newline="") if out else nullcontext(sys.stdout) as to:
            if self.format == "jsonl":
                to.writelines(_json_lines(records))
            elif self.format == "csv":
                write_csv(to, sheet, raw=self.raw)
            else:
                header, *rest = table
                to.write(format_table([header, *rest], numeric={0, header.index("score")}) + "\n")

    def _sheet(
        self, columns: Sequence[str], added: Sequence[str], rows: Iterable[tuple[Row, list[str]]]
    ) -> Iterator[list[str]]:
        return sheet_rows(columns, added, rows, self.separator)


@dataclass(frozen=True)
class RowWriter(Writer):
    """For a classifier's results."""

    task: type[TextClassification]

    def predictions(
        self,
        found: Iterable[Prediction],
        table: Table,
        extra: Columns,
        *,
        raw_scores: bool,
        familiarity: bool,
    ) -> None:
        """An input row may have several predictions, which come one after another."""
        added = [*extra, "predicted_label", "score", "runner_up", "runner_up_score", "note"]
        if familiarity:
            added.append("familiarity")
        if self.format == "xlsx":
            check_fits_sheet(len(table.rows), len(table.columns) + len(added))

        def line(each: Prediction) -> _Line:
            if each.top is None:
                return each.example, ("-", "-"), each.note
            cells = self._join(each.labels) or "(unsure)", f"{each.scores[each.top]:.2f}"
            return each.example, cells, each.note

        def cells(each: Prediction) -> list[str]:
            own = [*(cell(each.example) for cell in extra.values()), *self._answer_cells(each)]
            if familiarity:
                own.append("" if each.familiarity is None else score_cell(each.familiarity))
            return own

        by_row = zip(table.rows, groupby(found, lambda each: each.example.row), strict=True)
        rows = ((row, cells(each)) for row, (_, group) in by_row for each in group)
        self._write(
            self._table(("label", "score"), map(line, found)),
            (each.to_dict(raw_scores=raw_scores) for each in found),
            self._sheet(table.columns, added, rows),
        )

    def label_issues(self, issues: Sequence["LabelIssue"], tables: Sequence[Table]) -> None:
        """The sheet keeps the columns of the files, if all have the same. Prepared data has none.

        With several files, each issue names its file and its row there.
        """
        starts = list(accumulate((len(table.rows) for table in tables), initial=0))
        keeps_columns = len({table.columns for table in tables}) == 1
        placed_by = ["file"] if len(tables) > 1 else []
        lines, records, rows = [], [], []
        for example, labels, score, note in issues:
            at = bisect_left(starts, example.row) - 1
            example = replace(example, row=example.row - starts[at])
            place = {"file": tables[at].name} if placed_by else {}
            label, suggested = self._join(example.labels), self._join(labels)
            lines.append((example, (*place.values(), label, suggested, f"{score:.3f}"), note))
            records.append(
                self._record(example, note, **place, label=label, suggested=suggested, score=score)
            )
            own = (example.text, *self.task.subject_cells(example), label)
            added = [*place.values(), number_cell(example.row), suggested, score_cell(score)]
            rows.append((tables[at].rows[example.row - 1] if keeps_columns else own, added, note))
        plain = "text", *self.task.subject_columns, "label"
        columns = tables[0].columns if keeps_columns else plain
        sheet = self._sheet_with_notes(columns, [*placed_by, "row", "suggested", "score"], rows)
        self._write(self._table((*placed_by, "label", "suggested", "score"), lines), records, sheet)

    def suggestions(self, found: Sequence[Prediction], table: Table, asked: Sequence[str]) -> None:
        """The columns that a person is ``asked`` to fill in are blank, next to the prediction."""
        blank = [name for name in asked if name not in table.columns]
        lines, records, rows = [], [], []
        for each in found:
            example, label, score = each.example, self._join(each.labels), max(each.scores.values())
            lines.append((example, (label, f"{score:.2f}"), each.note))
            records.append(self._record(example, each.note, label=label, score=score))
            cells = [*[""] * len(blank), label, score_cell(score)]
            rows.append((table.rows[example.row - 1], cells, each.note))
        added = [*blank, suggestion_column(asked[0]), SCORE_COLUMN]
        sheet = self._sheet_with_notes(table.columns, added, rows)
        self._write(self._table(("suggested", "score"), lines), records, sheet)

    def _table(self, columns: Sequence[str], lines: Iterable[_Line]) -> Iterator[list[str]]:
        """It shows the start of what the model read, such as the sentence of a target."""
        yield ["row", *self.task.subject_columns, *columns, "text"]
        width = text_width()
        shortened = lru_cache(maxsize=1)(ellipsize)
        for example, cells, note in lines:
            subject = (ellipsize(cell, 40) or "-" for cell in self.task.subject_cells(example))
            text = shortened(example.text[slice(*example.extent or (None,))], width)
            yield [str(example.row), *subject, *cells, f"({note}) {text}" if note else text]

    def _record(self, example: Example, note: str | None, **values: object) -> _Record:
        record = {"row": example.row, "text": example.text, **values, **self.task.subject(example)}
        return record | {"note": note} if note else record

    def _sheet_with_notes(
        self,
        columns: Sequence[str],
        added: list[str],
        rows: Sequence[tuple[Row, list[str], str | None]],
    ) -> Iterator[list[str]]:
        """People edit these sheets, so there is a ``note`` column only if some row has a note."""
        if not any(note for _, _, note in rows):
            return self._sheet(columns, added, ((cells, more) for cells, more, _ in rows))
        noted = ((cells, [*more, note or ""]) for cells, more, note in rows)
        return self._sheet(columns, [*added, "note"], noted)

    def _answer_cells(self, found: Prediction) -> list[str]:
        top, scores, note = found.top, found.scores, found.note or ""
        others = [label for label in scores if label not in (top, *found.labels)]
        runner_up = max(others, key=scores.__getitem__, default=None)
        if top and not found.labels:
            note += f"; the top label is {top}"
        first, second = ("" if x is None else score_cell(scores[x]) for x in (top, runner_up))
        return [self._join(found.labels), first, runner_up or "", second, note]

    def _join(self, labels: Sequence[str]) -> str:
        return (self.separator or "|").join(labels)


def sheet_rows(
    columns: Sequence[str],
    added: Sequence[str],
    rows: Iterable[tuple[Row, list[str]]],
    separator: str | None = None,
) -> Iterator[list[str]]:
    """The header, then each of the input's rows followed by its cells for ``added``."""
    yield [*columns, *(_unused(name, columns) for name in added)]
    for cells, more in rows:
        yield [*(cell_text(cell, separator or "|") for cell in cells), *more]


def found_target_columns(wanted: str, table: Table) -> Columns:
    """The number of the input's row, and the target that was found in it with its offsets."""

    def target(example: Example) -> Target:
        return next(iter(example.targets), Target(""))

    name = _unused(wanted, [*table.columns, "row"])
    return {
        "row": lambda example: number_cell(example.row),
        name: lambda example: target(example).text,
        f"{name}_start": lambda example: number_cell(target(example).start),
        f"{name}_end": lambda example: number_cell(target(example).end),
    }


def _json_lines(records: Iterable[_Record]) -> Iterator[str]:
    """A long text may have hundreds of rows, one for each target, so it is escaped only once."""
    escaped = lru_cache(maxsize=1)(json_line)
    for record in records:
        before, _, after = json_line(record | {"text": None}).partition('"text": null')
        yield f'{before}"text": {escaped(record["text"])}{after}\n'


def number_cell(value: int | None) -> str:
    return "" if value is None else Typed(str(value), value)


def score_cell(score: float) -> str:
    return Typed(f"{score:.4f}", round(score, 4))


def _unused(name: str, taken: Sequence[str]) -> str:
    """``name``, or ``name_2`` and so on if the input has such a column already."""
    taken = [column.casefold() for column in taken]
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate.casefold() not in taken)
