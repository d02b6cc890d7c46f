"""What a reader finds marked in the texts of a table."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from syngraph.data.labels import Labels, LeftOut
from syngraph.data.options import TaskName
from syngraph.data.spans import Relation
from syngraph.data.table import Table
from syngraph.data.targets import TARGET_COLUMNS, Target


class Mention(NamedTuple):
    """A span as a file gives it. ``words`` are those that the file says its offsets hold."""

    start: int
    end: int
    label: str = ""
    words: str | None = None


class Annotation(NamedTuple):
    """What one annotator marked in one text."""

    mentions: Sequence[Mention] = ()
    relations: Sequence[Relation] = ()


Votes = Sequence[Annotation] | LeftOut
"""The work of each annotator of a text. It is empty if nobody has annotated the text."""


class TargetRow(NamedTuple):
    targets: Sequence[Target]
    labels: Labels | LeftOut = ()


@dataclass(frozen=True, kw_only=True)
class Markup:
    """Its rows are read lazily, so that faults in markup that is not wanted stop nothing.

    Attributes:
        table: The table, with each text as the offsets count it.
        columns: The columns and questions that hold the markup.
        text_column: The column that the offsets point into, if the format decides that.
        task: What the file is read for, unless the user or a model says otherwise.
        has_labels: Whether it includes labels. If not, a column of the table has them.
    """

    table: Table
    columns: Collection[str]
    task: TaskName
    tool: str | None = None
    text_column: str | None = None
    has_labels: bool = True


@dataclass(frozen=True, kw_only=True)
class SpanMarkup(Markup):
    """All spans of each text.

    Attributes:
        may_count_utf16: Whether the tool is known to count UTF-16 units without saying so.
    """

    rows: Iterable[Votes]
    task: TaskName = "extraction"
    may_count_utf16: bool = False


@dataclass(frozen=True, kw_only=True)
class TargetMarkup(Markup):
    """Only the targets that labels are about. A row of the table may have any number of them.

    Attributes:
        names: A name for the column of each target.
    """

    rows: Iterable[Sequence[TargetRow]]
    task: TaskName = "target-classification"
    names: tuple[str, ...] = TARGET_COLUMNS[:1]
