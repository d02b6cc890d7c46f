"""Reading one file after another into splits, so that they agree in columns and in labels."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from syngraph.data.arrow_examples import Examples
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example, has_trees
from syngraph.data.input_file import InputFile
from syngraph.data.labels import NO_LABEL, NoLabels, common_spellings, respelled
from syngraph.data.options import Hints, ReadOptions
from syngraph.data.table import Table
from syngraph.errors import InputError
from syngraph.io.column_roles import is_clearly_label
from syngraph.io.corrections import FileRows, join_files
from syngraph.io.formats.detect import Source, opened, read_table
from syngraph.io.suggestion_sheet import asked_columns
from syngraph.io.table_reader import read_file, read_partly_labelled
from syngraph.io.usable_rows import new_texts, sort_rows, start_without_labels
from syngraph.utils.formatting import did_you_mean, quote_list
from syngraph.utils.progress import quiet

log = logging.getLogger(__name__)

# What competitions' test files have in the place of a label.
_WITHHELD = {"-1", "?", "-", "NA", "N/A", "nan", "None", "null", "unknown", "UNKNOWN"}
_LEARN_NONE = f" If no label applies to such rows, --learn-none learns them as {NO_LABEL!r}."


class Loader:
    """The first file decides the columns and the labels' spelling. Later ones correct labels."""

    def __init__(
        self,
        options: ReadOptions,
        remembered: ReadOptions | None = None,
        known_labels: Sequence[str] = (),
    ) -> None:
        self._files: dict[str, list[FileRows]] = {}
        self._tables: dict[str, Table] = {}
        self._options, self._remembered, self._labels = options, remembered, list(known_labels)
        self._not_labels: set[str] = set()
        self._labels_found = remembered is not None
        self._unlabelled: Sequence[Example] = ()
        self._rows_read: dict[str, int] = {}

    def read(self, source: Source, *, may_lack: bool = False) -> InputFile:
        """``may_lack`` is whether a file without labels will do."""
        file = (read_partly_labelled if may_lack else partial(read_file, labelled=True))(
            source,
            self._options,
            remembered=self._remembered,
            known_labels=self._labels,
            not_labels=self._not_labels,
        )
        if self._remembered is None:
            self._remembered = replace(
                self._options, text_columns=file.text_columns, target_columns=file.target_columns
            )
            # Later files may be of another format, so there it holds only if it fits.
            self._options = replace(self._options, line_format=None)
        elif self._labels_found:
            return file
        if file.label_columns:
            self._remembered = self._remembered.with_label_columns(file.label_columns)
            self._not_labels = {x for x in file.table.columns if not x.isdigit()}
            self._not_labels -= set(file.label_columns)
            self._labels_found = True
        return file

    def add_main(self, split: str, sources: Sequence[Source]) -> list[InputFile]:
        """The first split. If it is for training, rows and files without labels are kept too.

        The files are returned in the order of ``sources``, whichever was read first.
        """
        trains, are_named = split == "train", bool(self._labels)
        may_lack = trains and (are_named or len(sources) > 1)
        numbered = list(enumerate(map(opened, sources)))
        if len(sources) > 1:  # Or any column of a file without labels might be taken for them.
            numbered.sort(key=lambda each: self._doubt_about_labels(each[1]))
        read: dict[int, InputFile] = {}
        self._files[split] = []
        for position, source in numbered:
            try:
                file = read[position] = self.read(source, may_lack=may_lack)
            except NoLabels as error:
                raise NoLabels(f"{error}{start_without_labels() * trains}") from None
            if file.splits and split not in file.splits:
                raise InputError(
                    f"{file.table.name} has no {split} rows. --split-column '' takes all."
                )
            self.add(split, file, position=position, keeps_unlabelled=trains, may_lack=may_lack)
        files = [read[position] for position in sorted(read)]
        if not self._files[split] and not are_named:
            raise NoLabels(
                f"No row of {quote_list(file.table.name for file in files)} has a label. Fill some "
                f"in, or name their --label-column.{start_without_labels()}"
            )
        if files and not self._labels_found and (missing := self._options.label_columns):
            advice = did_you_mean(missing[0], files[0].table.columns)
            log.warning("No file has the column %s. %s", quote_list(missing), advice)
        return files

    def add(
        self,
        split: str,
        file: InputFile,
        *,
        position: int | None = None,
        is_optional: bool = False,
        keeps_unlabelled: bool = False,
        may_lack: bool = False,
    ) -> None:
        """The file's rows of that split, or all if it has no such split.

        ``position`` is its place on the command line, if the files are not added in that order.
        """
        name, examples = file.table.name, file.splits.get(split, file.examples)
        if is_optional:
            found = {label for example in examples for label in example.labels} - {NO_LABEL}
            if found <= _WITHHELD.difference(self._labels):
                raise NoLabels(f"{name}: no test row has one in {quote_list(file.label_columns)}.")
        examples, unlabelled = sort_rows(
            examples,
            name,
            file.left_out,
            keeps_unlabelled=keeps_unlabelled and not file.target_columns,
            may_lack=may_lack,
            advice=_LEARN_NONE * (not asked_columns(file.table)),
        )
        self._unlabelled = _joined(self._unlabelled, unlabelled)
        if not examples:
            return
        if not (self._options.exact_labels or (self._remembered and self._remembered.exact_labels)):
            examples = respell(examples, self._labels)
        self._labels += dict.fromkeys(label for example in examples for label in example.labels)
        if earlier := self._files.setdefault(split, []):
            if has_trees(earlier[0].examples) != has_trees(examples):
                raise InputError(
                    "One file is CoNLL-U and another is raw text. Give all as CoNLL-U."
                )
            before = self._rows_read[split]
            log.info("%s: in notes and reports, its row 1 is row %s.", name, f"{before + 1:,}")
            examples = Examples.spill(replace(e, row=before + e.row) for e in examples)
            self._tables.pop(split, None)
        else:
            self._tables[split] = file.table
        earlier.append(FileRows(name, len(earlier) if position is None else position, examples))
        self._rows_read[split] = self._rows_read.get(split, 0) + len(file.table.rows)

    def corpus(self, name: str = Corpus.name) -> Corpus:
        splits = {split: join_files(files) for split, files in self._files.items()}
        unlabelled = new_texts(self._unlabelled, splits.get("train", ()))
        reading = self._remembered or self._options
        return Corpus(splits, reading, tables=self._tables, name=name, unlabelled=unlabelled)

    def _doubt_about_labels(self, source: Source) -> int:
        """Least if its header says which column has them, and none if the user did."""
        if self._options.label_columns or self._options.line_format:
            return 0
        with quiet(), suppress(InputError):  # Reading it in earnest will say what is wrong.
            table = read_table(source, Hints(self._options, labelled=True))
            return 0 if asked_columns(table) or any(map(is_clearly_label, table.columns)) else 1
        return 2


def respell(examples: Sequence[Example], known: Sequence[str]) -> Sequence[Example]:
    """With each label in its spelling among ``known``, or else in its commonest one."""
    spellings = common_spellings((label for e in examples for label in e.labels), known)
    if all(label == spelling for label, spelling in spellings.items()):
        return examples
    return Examples.spill(replace(e, labels=respelled(e.labels, spellings)) for e in examples)


def _joined(first: Sequence[Example], second: Sequence[Example]) -> Sequence[Example]:
    return Examples.spill(chain(first, second)) if first and second else first or second
