"""What the user says about a file, and what else is known before it is opened."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from syngraph.data.table import Table

TaskName = Literal["text-classification", "target-classification", "extraction"]

SPLIT_BY_NAME = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "dev", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class ReadOptions:
    """The user's options for reading a file. Those that are not set are guessed from the file.

    Attributes:
        flag_columns: Several columns instead of ``label_column``, of 0s and 1s or of names.
        learn_none: Whether a row without a label is one to which no label applies.
        task: What to read from a file that marks spans or targets.
    """

    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    group_column: str | None = None
    label_separator: str | None = None
    exact_labels: bool = False
    encoding: str | None = None
    sheet: str | None = None
    flag_columns: tuple[str, ...] = ()
    target_columns: tuple[str, ...] = ()
    line_format: str | None = None
    quote: str | None = None
    split_column: str | None = None
    learn_none: bool = False
    task: TaskName | None = None

    @property
    def label_columns(self) -> tuple[str, ...]:
        return self.flag_columns or (() if self.label_column is None else (self.label_column,))

    def with_label_columns(self, names: Sequence[str]) -> Self:
        if len(names) > 1:
            return replace(self, label_column=None, flag_columns=tuple(names))
        return replace(self, label_column=next(iter(names), None), flag_columns=())


@dataclass(frozen=True)
class Hints:
    """All that guides the reading of one file.

    Attributes:
        labelled: Whether it must have labels. If not, it may be plain lines of text.
        remembered: How the training file was read. That fills in what ``options`` leaves out, as
            far as it fits this file.
        known_labels: The training file's labels.
        not_labels: The training file's columns that held something else.
    """

    options: ReadOptions
    labelled: bool
    remembered: ReadOptions = field(default_factory=ReadOptions)
    known_labels: Collection[str] = ()
    not_labels: Collection[str] = ()

    @property
    def target_columns(self) -> tuple[str, ...]:
        needs_none = self.task == "text-classification" or self.wants_only_texts
        return self.options.target_columns or (() if needs_none else self.remembered.target_columns)

    def has_target_columns(self, table: Table) -> bool:
        return bool(self.target_columns) and table.has(*self.target_columns)

    @property
    def task(self) -> TaskName | None:
        """``None`` leaves the choice to the file."""
        options, remembered = self.options, self.remembered
        if task := options.task or remembered.task:
            return task
        if options.target_columns or remembered.target_columns:
            return "target-classification"
        return "text-classification" if remembered.label_columns else None

    @property
    def wants_only_texts(self) -> bool:
        """An extractor that is to predict is given no spans and no targets."""
        return self.task == "extraction" and not self.labelled

    @property
    def label_columns(self) -> tuple[str, ...]:
        remembered = self.remembered.label_columns if self.labelled else ()
        return self.options.label_columns or remembered

    @property
    def label_separator(self) -> str | None:
        given = self.options.label_separator
        return self.remembered.label_separator if given is None else given

    @property
    def separator(self) -> str:
        """The separator that is used, which is ``|`` unless another was given."""
        return "|" if self.label_separator is None else self.label_separator.replace(r"\n", "\n")

    @property
    def expected_columns(self) -> list[str]:
        """Names that mark a header, besides the common ones."""
        options, remembered = self.options, self.remembered
        names = [*options.text_columns, *options.label_columns, *self.target_columns]
        names += [*remembered.text_columns, *remembered.label_columns]
        return list(filter(None, [*names, options.group_column, options.split_column]))
