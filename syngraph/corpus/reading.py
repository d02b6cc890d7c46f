"""The one reader that serves every command: a file in, examples out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from syngraph.corpus.columns import Columns, choose_columns, has_column
from syngraph.corpus.example import Example, encodable, is_blank
from syngraph.corpus.formats.detect import read_table
from syngraph.corpus.labels import split_labels
from syngraph.corpus.table import Table, cell_text
from syngraph.corpus.text_file import TextFile
from syngraph.errors import InputError
from syngraph.wording import counted, listed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. Whatever is left out is found from the file."""

    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    group_column: str | None = None
    label_separator: str | None = None
    exact_labels: bool = False
    encoding: str | None = None


@dataclass(frozen=True)
class Source:
    """A file that has been read, with an example for each row of its table."""

    table: Table
    examples: list[Example]
    text_columns: tuple[str, ...]
    label_column: str | None


def read_file(
    path: Path, options: ReadOptions, *, labelled: bool, remembered: ReadOptions | None = None
) -> Source:
    """Read a file, and say in a line what it holds.

    Args:
        labelled: Whether it must have a label column.
        remembered: How the training file was read. That fills in what ``options`` leaves
            out, as far as this file has the same columns.
    """
    remembered = remembered or ReadOptions()
    names = [*options.text_columns, options.label_column, options.group_column]
    names += [*remembered.text_columns, remembered.label_column]
    file = TextFile(path, options.encoding)
    table = read_table(file, expected_columns=list(filter(None, names)), labelled=labelled)
    if not table.rows and (labelled or not table.columns):
        raise InputError(f"{table.name} has no rows.")

    label, group = options.label_column, options.group_column
    if labelled and not label and _has_named(table, [remembered.label_column]):
        label = remembered.label_column
    if group and group == remembered.group_column and not has_column(table, group):
        group = None  # Only the training file is split, so only it needs its groups.
    text = options.text_columns
    if not text and _has_named(table, remembered.text_columns):
        text = remembered.text_columns
    columns = choose_columns(table, text=text, label=label, group=group, labelled=labelled)
    separators = (options.label_separator, remembered.label_separator, "|")
    separator = next(separator for separator in separators if separator is not None)
    source = Source(
        table,
        [_example(table, index, columns, separator) for index in range(len(table.rows))],
        tuple(table.columns[index] for index in columns.text),
        None if columns.label is None else table.columns[columns.label],
    )
    log.info("%s", _summary(source))
    if len(remembered.text_columns) > max(1, len(source.text_columns)):
        log.warning("The model learned from the columns %s.", listed(remembered.text_columns))
    return source


def source_of_texts(texts: Sequence[str]) -> Source:
    """Texts that came from no file, as if from one with a single column."""
    examples = [Example(row, encodable(text)) for row, text in enumerate(texts, start=1)]
    table = Table("the texts", "plain lines", ("text",), [(e.text,) for e in examples])
    return Source(table, examples, ("text",), None)


def _has_named(table: Table, names: Sequence[str | None]) -> bool:
    # A number is only a position, and says nothing about another file's columns.
    return all(name and not name.isdigit() and has_column(table, name) for name in names)


def _example(table: Table, index: int, columns: Columns, separator: str) -> Example:
    row = table.rows[index]
    parts = [cell_text(row[column]) for column in columns.text]
    # A blank line between the columns makes each start a new sentence.
    text = parts[0] if len(parts) == 1 else "\n\n".join(p for p in parts if not is_blank(p))
    labels = () if columns.label is None else split_labels(row[columns.label], separator)
    group = None if columns.group is None else cell_text(row[columns.group]).strip() or None
    tree = table.trees[index] if table.trees and columns.text == (0,) else None
    return Example(index + 1, text, labels, group, tree)


def _summary(source: Source) -> str:
    table = source.table
    facts = [
        table.format,
        counted(len(table.rows), "row"),
        f"text in {listed(source.text_columns)}",
    ]
    if source.label_column is not None:
        labels = {label for example in source.examples for label in example.labels}
        facts.append(f"{counted(len(labels), 'label')} in {source.label_column!r}")
    return f"{table.name}: {', '.join(facts)}."
