"""An example for each row of a table, from the columns of its text, labels and targets."""

from collections.abc import Iterator, Sequence
from itertools import repeat

from syngraph.data.arrow_examples import Examples
from syngraph.data.example import Example, check_text, is_blank
from syngraph.data.input_file import InputFile
from syngraph.data.labels import NO_LABEL, Answer, Labels, LeftOut, NotLabels
from syngraph.data.options import Hints
from syngraph.data.table import Row, Table, cell_text, holds_objects
from syngraph.data.targets import Target, tree_with_appended
from syngraph.errors import InputError
from syngraph.io.annotations.base import Annotations
from syngraph.io.columns import Columns, choose_columns
from syngraph.io.label_columns import column_labels
from syngraph.io.target_columns import TargetReader
from syngraph.utils.formatting import quote_list


def read_columns(
    table: Table, hints: Hints, annotations: Annotations, *, has_label: bool = True
) -> tuple[InputFile, Columns]:
    """The file, which is not yet divided into splits, and the columns that were chosen."""
    columns = choose_columns(table, hints, annotations, has_label=has_label)
    answers: Iterator[Answer]
    if isinstance(columns.label, str):
        places = [*columns.text, *(at for target in columns.targets for at in target.places)]
        subject = [table.columns[at] for at in places]
        names, answers = [columns.label], annotations.questions[columns.label](subject)
    else:
        names = [table.columns[index] for index in columns.label]
        answers = column_labels(table, columns.label, hints.separator) if names else repeat(())
    left_out = dict(annotations.left_out)
    learns_none = hints.options.learn_none or hints.remembered.learn_none
    labels = _labels(answers, (NO_LABEL,) if names and learns_none else (), left_out)
    try:
        examples = Examples.spill(_examples(table, columns, labels))
    except NotLabels as error:
        raise InputError(
            f"{table.name}: {quote_list(names)} holds spans, scores or objects that name no label, "
            f"such as {error}. Name another --label-column. In a CSV file, --label-separator '' "
            "takes each cell as one label."
        ) from None
    texts = tuple(table.columns[index] for index in columns.text)
    targets = tuple(table.columns[target.words] for target in columns.targets)
    file = InputFile(
        table, examples, texts, tuple(names), targets, left_out=left_out, tool=annotations.tool
    )
    return file, columns


def _labels(
    answers: Iterator[Answer], nothing: Labels, left_out: dict[int, LeftOut]
) -> Iterator[Labels]:
    """An empty answer becomes ``nothing``. The reasons for skipped rows go into ``left_out``."""
    for number, answer in enumerate(answers, start=1):
        if isinstance(answer, LeftOut):
            left_out[number] = answer
        yield () if isinstance(answer, LeftOut) or number in left_out else answer or nothing


def _examples(table: Table, columns: Columns, answers: Iterator[Labels]) -> Iterator[Example]:
    reader = TargetReader()
    for number, (row, labels) in enumerate(zip(table.rows, answers, strict=False), start=1):
        place = f"{table.name}, row {number}"
        text = _text(table, row, columns.text, place)
        group = None if columns.group is None else cell_text(row[columns.group]).strip() or None
        tree = table.trees[number - 1] if table.trees and columns.text == (0,) else None
        wanted = () if is_blank(text) else columns.targets
        try:
            targets = tuple(reader.read(text, row, each, number, place) for each in wanted)
        except InputError:
            if labels or not columns.label:
                raise
            targets = (Target(""),) * len(wanted)  # Training skips the row anyway.
        if tree:
            tree = tree_with_appended(tree, targets)
        yield Example(number, text, labels, group, tree, targets)
    reader.note_guesses(table.name)


def _text(table: Table, row: Row, columns: Sequence[int], place: str) -> str:
    if nested := [at for at in columns if not isinstance(row[at], str) and holds_objects(row[at])]:
        raise InputError(
            f"{place}: {table.columns[nested[0]]!r} holds objects instead of a text. "
            "Name another --text-column, or give each text a row of its own."
        )
    parts = [cell_text(row[column]) for column in columns]
    # A blank line between the columns makes each start a new sentence.
    text = parts[0] if len(parts) == 1 else "\n\n".join(p for p in parts if not is_blank(p))
    check_text(text, place)
    return text
