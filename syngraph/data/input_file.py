"""The result of reading a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from syngraph.data.example import Example
from syngraph.data.labels import LeftOut
from syngraph.data.options import TaskName
from syngraph.data.table import Table


@dataclass(frozen=True)
class InputFile:
    """A file that has been read, with an example for each row of its table.

    Attributes:
        splits: The examples of each split, if a column assigns them to several.
        left_out: For each row that an annotation tool's file does not label, the reason.
        task: What it was read for, unless its columns show that.
        tool: The program or the corpus whose form it has.
    """

    table: Table
    examples: Sequence[Example]
    text_columns: tuple[str, ...]
    label_columns: tuple[str, ...]
    target_columns: tuple[str, ...] = ()
    splits: Mapping[str, Sequence[Example]] = field(default_factory=dict)
    left_out: Mapping[int, LeftOut] = field(default_factory=dict)
    task: TaskName | None = None
    tool: str | None = None
