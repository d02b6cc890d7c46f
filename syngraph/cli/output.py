"""Results with a line for each row: a table, JSON Lines, or the input with more columns."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

from syngraph.cli.terminal import format_table, json_line, text_width
from syngraph.data.table import Row, Table, Typed, cell_text
from syngraph.data.targets import Target, describe_targets
from syngraph.io.suggestion_sheet import SCORE_COLUMN, suggestion_column
from syngraph.io.write import check_fits_sheet, write_csv, write_xlsx
from syngraph.tasks.prediction import Prediction
from syngraph.utils.formatting import ellipsize

if TYPE_CHECKING:
    from syngraph.labelling.audit import LabelIssue


@dataclass(frozen=True)
class RowWriter:
    """Writes to ``out``, or else to standard output. ``separator`` joins a row's labels."""

    out: Path | None
    format: str
    separator: str
    raw: bool

    def predictions(
        self,
        found: Iterable[Prediction],
        table: Table,
        *,
        raw_scores: bool,
        targets: bool = False,
        found_as: str | None = None,
    ) -> None:
        """``found_as`` names the column for targets that the model found, any number a row."""
        added = ["predicted_label", "score", "runner_up", "runner_up_score", "note"]
        if found_as:
            name = _unused(found_as, table.columns)
            added = ["row", name, f"{name}_start", f"{name}_end", *added]
        if self.format == "xlsx":
            check_fits_sheet(len(table.rows), len(table.columns) + len(added))
        width = text_width()

        def line(each: Prediction) -> tuple[str, ...]:
            row, labels = str(each.example.row), self.separator.join(each.labels) or "(unsure)"
            about = [_target_cell(each.example.targets)] * targets
            if each.top is None:
                return row, *about, "-", "-", f"({each.note})"
            score = f"{each.scores[each.top]:.2f}"
            doubt = f"({each.note}) " if each.note and each.labels else ""
            return row, *about, labels, score, doubt + ellipsize(each.example.text, width)

        def cells(each: Prediction) -> list[str]:
            return [*(_found_cells(each) if found_as else ()), *self._prediction_cells(each)]

        by_row = zip(table.rows, groupby(found, lambda each: each.example.row), strict=True)
        rows = ((row, cells(each)) for row, (_, group) in by_row for each in group)
        self._write(
            lines=chain(
                [("row", *["target"] * targets, "label", "score", "text")], map(line, found)
            ),
            records=(each.to_dict(raw_scores=raw_scores) for each in found),
            sheet=self._sheet(table.columns, added, rows),
        )

    def label_issues(self, issues: Sequence["LabelIssue"], table: Table | None) -> None:
        """There is no ``table`` for prepared data, which keeps no other columns."""
        join, width = self.separator.join, text_width()
        count = max((len(issue.targets) for issue in issues), default=0)
        lines = [("row", *["target"][:count], "label", "suggested", "score", "text")]
        records, rows = [], []
        for issue in issues:
            row, text, score = issue.row, issue.text, issue.score
            label, suggested = join(issue.labels), join(issue.suggested)
            about = [_target_cell(issue.targets)][:count]
            lines.append(
                (str(row), *about, label, suggested, f"{score:.3f}", ellipsize(text, width))
            )
            records.append(
                {"row": row, "text": text, "label": label, "suggested": suggested, "score": score}
                | ({"targets": [target._asdict() for target in issue.targets]} if count else {})
            )
            cells: Row = (
                table.rows[row - 1]
                if table
                else (text, *[describe_targets(issue.targets)][:count], issue.labels)
            )
            rows.append((cells, [Typed(str(row), row), suggested, _score_cell(score)]))
        columns = table.columns if table else ("text", *["target"][:count], "label")
        self._write(lines, records, self._sheet(columns, ("row", "suggested", "score"), rows))

    def suggestions(self, found: Sequence[Prediction], table: Table, asked: Sequence[str]) -> None:
        """The columns that a person is ``asked`` to fill in are blank, beside the model's guess."""
        blank = [name for name in asked if name not in table.columns]
        added = [*blank, suggestion_column(asked[0]), SCORE_COLUMN]
        lines, records, rows = [("row", "suggested", "score", "text")], [], []
        for each in found:
            row, text, label = each.example.row, each.example.text, self.separator.join(each.labels)
            score, targets = max(each.scores.values()), each.example.targets
            lines.append((str(row), label, f"{score:.2f}", ellipsize(text, text_width())))
            records.append(
                {"row": row, "text": text, "label": label, "score": score}
                | ({"targets": [target._asdict() for target in targets]} if targets else {})
            )
            rows.append((table.rows[row - 1], [*[""] * len(blank), label, _score_cell(score)]))
        self._write(lines, records, self._sheet(table.columns, added, rows))

    def _write(
        self, lines: Iterable[Sequence[str]], records: Iterable[object], sheet: Iterable[list[str]]
    ) -> None:
        """Of the three, only the one that is written is read, so they may share an iterator."""
        out = self.out
        if self.format == "xlsx":
            assert out is not None
            write_xlsx(out, sheet)
            return
        # Without a byte order mark, Excel reads a CSV file in the system's legacy encoding.
        encoding = "utf-8-sig" if self.format == "csv" else "utf-8"
        with out.open("w", encoding=encoding, newline="") if out else nullcontext(sys.stdout) as to:
            if self.format == "jsonl":
                to.writelines(json_line(record) + "\n" for record in records)
            elif self.format == "csv":
                write_csv(to, sheet, raw=self.raw)
            else:
                header, *rest = lines
                numeric = {header.index("row"), header.index("score")}
                to.write(format_table([header, *rest], numeric=numeric) + "\n")

    def _sheet(
        self, columns: Sequence[str], added: Sequence[str], rows: Iterable[tuple[Row, list[str]]]
    ) -> Iterator[list[str]]:
        """The header, then each of the input's rows followed by its cells for ``added``."""
        yield [*columns, *(_unused(name, columns) for name in added)]
        for cells, more in rows:
            yield [*(cell_text(cell, self.separator) for cell in cells), *more]

    def _prediction_cells(self, found: Prediction) -> list[str]:
        top, scores = found.top, found.scores
        others = [label for label in scores if label not in (top, *found.labels)]
        runner_up = max(others, key=scores.__getitem__, default=None)
        note = (found.note or "") + f", leaning to {top}" * bool(top and not found.labels)
        first, second = ("" if x is None else _score_cell(scores[x]) for x in (top, runner_up))
        return [self.separator.join(found.labels), first, runner_up or "", second, note]


def _target_cell(targets: Sequence[Target]) -> str:
    return ellipsize(describe_targets(targets), 40) or "-"


def _found_cells(found: Prediction) -> list[str]:
    """The input's row, and the target with its offsets if there is one."""
    words, *offsets = found.example.targets[0] if found.example.targets else Target("")
    row, *edges = ("" if x is None else Typed(str(x), x) for x in (found.example.row, *offsets))
    return [row, words, *edges]


def _score_cell(score: float) -> str:
    return Typed(f"{score:.4f}", round(score, 4))


def _unused(name: str, taken: Sequence[str]) -> str:
    """``name``, or ``name_2`` and so on if the input has such a column already."""
    taken = [column.casefold() for column in taken]
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate.casefold() not in taken)
