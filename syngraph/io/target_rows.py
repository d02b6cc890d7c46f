"""Turning documents with spans into rows with targets, and such rows into documents."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from syngraph.data.arrow_examples import Examples
from syngraph.data.example import Example
from syngraph.data.input_file import InputFile
from syngraph.data.labels import NO_LABEL, LeftOut, normalize_label
from syngraph.data.spans import ENTITY, LabelledSpan, Relation, SpanChecker
from syngraph.data.table import Cell, Row, Table, as_cell, cell_text
from syngraph.data.targets import TARGET_COLUMNS, Target
from syngraph.errors import InputError
from syngraph.io.formats.headers import name_key
from syngraph.io.formats.rows import Rows
from syngraph.io.markup.base import SpanMarkup, TargetMarkup, TargetRow
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.limits import ALWAYS_ALLOWED_BYTES

log = logging.getLogger(__name__)

LABEL_COLUMN = "label"
_UNRELATED = {"other", "no_relation", "no relation", "none", "na", "n/a", NO_LABEL}
_DIRECTED = re.compile(r"(.+?) ?\(e([12]), ?e[12]\)")  # As in Cause-Effect(e2,e1).


def as_targets(documents: InputFile, markup: SpanMarkup, count: int) -> TargetMarkup:
    """A row for each related pair, or for each span. If ``count`` is 0, the file decides."""
    examples, name = documents.examples, documents.table.name
    has_relations = any(example.relations for example in examples)
    count = count or (2 if has_relations else 1)
    if has_relations:
        kept, lost = (
            ("relation", "the labels of the spans") if count == 2 else ("span", "relations")
        )
        log.warning("%s: made a row for each %s, and left out %s.", name, kept, lost)

    def rows(document: Example) -> list[TargetRow]:
        if reason := documents.left_out.get(document.row):
            return [TargetRow([Target("")] * count, reason)]
        spans = document.spans or ()
        labels: dict[tuple[tuple[int, int], ...], list[str]] = defaultdict(list)
        for span in spans if count == 1 else ():
            labels[span[:2],].append(span.label)
        for head, tail, label in document.relations if count == 2 else ():
            labels[spans[head][:2], spans[tail][:2]].append(label)
        return [
            TargetRow([Target("", *offsets) for offsets in key], tuple(filter(None, names)))
            for key, names in labels.items()
        ]

    return TargetMarkup(
        table=markup.table,
        columns=markup.columns,
        rows=map(rows, examples),
        names=TARGET_COLUMNS[:count],
    )


def target_table(texts: InputFile, markup: TargetMarkup) -> tuple[Table, dict[int, LeftOut]]:
    """A plain table with a row for each target, and the reasons to skip some of its rows.

    A text without targets gets one row, whose targets are blank.
    """
    table, left_out = markup.table, {}
    added = [name + suffix for name in markup.names for suffix in ("", "_start", "_end")]
    added += [LABEL_COLUMN] if markup.has_labels else []
    kept = [at for at, name in enumerate(table.columns) if name not in markup.columns]
    names, taken = (table.columns[at] for at in kept), set(map(name_key, added))
    columns = (*(f"input_{x}" if name_key(x) in taken else x for x in names), *added)
    blank = TargetRow([Target("")] * len(markup.names))

    def rows() -> Iterator[Row]:
        number = 0
        for row, example, found in zip(table.rows, texts.examples, markup.rows, strict=True):
            _check_size(example, len(found), table.name)
            for targets, labels in found or [blank]:
                number += 1
                cells = [cell for target in targets for cell in _cells(example.text, target)]
                if isinstance(labels, LeftOut):
                    left_out[number] = labels
                if markup.has_labels:
                    cells.append("" if isinstance(labels, LeftOut) else labels)
                yield *(row[at] for at in kept), *cells

    expanded = replace(table, columns=columns, rows=Rows.spill(rows()), trees=None)
    if len(expanded.rows) != len(table.rows):
        note = "%s: its %s became %s with targets. Row numbers below count those."
        log.info(
            note, table.name, plural(len(table.rows), "text"), plural(len(expanded.rows), "row")
        )
    return expanded, left_out


def _cells(text: str, target: Target) -> list[Cell]:
    words, start, end = target
    if not words and start is not None and end is not None:
        words = text[start:end]
    return [as_cell(words), as_cell(start), as_cell(end)]


def _check_size(example: Example, count: int, name: str) -> None:
    if count * len(example.text) > ALWAYS_ALLOWED_BYTES:
        raise InputError(
            f"{name}, row {example.row}: its text is too long to be repeated for each of "
            f"{count:,} targets. Split it into shorter texts."
        )


def as_documents(file: InputFile, splits: Sequence[str]) -> InputFile:
    """The first row of each text gets the targets of all its rows in the same split.

    One target is a span with the row's label. Two are spans with a relation between them.
    """
    name, types = file.table.name, file.table.select(*(f"{x}_type" for x in file.target_columns))
    keys = [hash((x.text, splits[x.row - 1] if splits else "")) for x in file.examples]
    marked: dict[int, tuple[list[LabelledSpan], list[Relation]]] = {}
    unfinished, absent = set(), []
    for key, example, kinds in zip(keys, file.examples, types, strict=True):
        if example.row in file.left_out:
            continue
        spans, relations = marked.setdefault(key, ([], []))
        offsets = [(x, y) for _, x, y in example.targets if x is not None and y is not None]
        if len(offsets) < len(file.target_columns):
            absent += [example.row] if example.labels else []
        elif not example.labels:
            unfinished.add(key)
        elif len(offsets) == 1:
            spans += [LabelledSpan(*offsets[0], label) for label in example.labels]
        else:
            relations += _relations(example.labels, len(spans))
            labels = (cell_text(kind).strip() or ENTITY for kind in kinds)
            spans += [LabelledSpan(*x, label) for x, label in zip(offsets, labels, strict=True)]
    if not any(spans for spans, _ in marked.values()):
        raise InputError(
            f"{name} has no labelled target that is in its text, so there is nothing to extract. "
            "Use it with --task target-classification."
        )
    if absent:
        note = "%s: left out the label of %s whose target is not in the text: row %s."
        log.warning(note, name, plural(len(absent), "row"), quote_list(absent, 5))
    left_out = dict(file.left_out)

    def documents() -> Iterator[Example]:
        for key, row in zip(keys, file.examples, strict=True):
            document = Example(row.row, row.text, group=row.group)
            if row.row not in left_out and key not in marked:
                left_out[row.row] = LeftOut.MERGED
            elif row.row not in left_out and (found := marked.pop(key)) and key not in unfinished:
                spans, relations = SpanChecker().check(row.text, *found, row.row, name)
                document = replace(document, spans=spans, relations=relations)
            yield document

    examples = Examples.spill(documents())
    return replace(file, examples=examples, left_out=left_out, task="extraction")


def _relations(labels: Sequence[str], first: int) -> Iterator[Relation]:
    """Between the spans at ``first`` and after it."""
    for label in labels:
        if directed := _DIRECTED.fullmatch(label):
            pair = (first, first + 1) if directed[2] == "1" else (first + 1, first)
            yield Relation(*pair, directed[1])
        elif normalize_label(label) not in _UNRELATED:
            yield Relation(first, first + 1, label)
