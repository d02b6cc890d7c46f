"""Building splits from files: which rows are used, and how a later file corrects earlier ones."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from syngraph.data.arrow_examples import Examples
from syngraph.data.checks import answer_key, subject_key, text_key
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example, count_targets, has_trees, is_blank
from syngraph.data.input_file import InputFile
from syngraph.data.labels import NO_LABEL, LeftOut, NoLabels
from syngraph.data.options import Hints, ReadOptions
from syngraph.data.table import Table
from syngraph.errors import InputError, option
from syngraph.io.columns import is_clearly_label
from syngraph.io.formats.detect import Source, opened, read_table
from syngraph.io.markup import find_markup
from syngraph.io.spellings import respell
from syngraph.io.suggestion_sheet import asked_columns
from syngraph.io.table_reader import read_file, read_partly_labelled
from syngraph.utils.formatting import did_you_mean, plural, quote_list
from syngraph.utils.progress import quiet

log = logging.getLogger(__name__)

# What competitions' test files have instead of a label.
_WITHHELD = {"-1", "?", "-", "NA", "N/A", "nan", "None", "null", "unknown", "UNKNOWN"}
_LEARN_NONE = f" If no label applies to such rows, --learn-none learns them as {NO_LABEL!r}."

_NO_TEXT, _NO_LABEL, _NO_TARGET = "with no text", "with no label", "with a blank target"
_UNLABELLED = (_NO_LABEL, LeftOut.UNANSWERED.value)


class SplitBuilder:
    """The first file decides the columns and the labels' spelling. Later ones correct labels."""

    def __init__(
        self,
        options: ReadOptions,
        remembered: ReadOptions | None = None,
        known_labels: Sequence[str] = (),
    ) -> None:
        self._files: dict[str, list[_FileRows]] = {}
        self._tables: dict[str, list[Table]] = {}
        self._options, self._remembered, self._labels = options, remembered, list(known_labels)
        self._not_labels: set[str] = set()
        self._labels_found = remembered is not None
        self._unlabelled: Sequence[Example] = ()

    def read(self, source: Source, *, may_lack: bool = False) -> InputFile:
        """``may_lack`` is whether a file without labels is accepted."""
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
            # Later files may be of another format, so the pattern applies only if it fits.
            self._options = replace(self._options, line_format=None)
        elif self._labels_found:
            return file
        if file.task:
            targets = file.target_columns
            self._remembered = replace(self._remembered, task=file.task, target_columns=targets)
            self._labels_found = file.task == "extraction"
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
        if len(sources) > 1:  # Otherwise an unlabelled file might decide the label column.
            numbered.sort(key=lambda each: self._reading_order(each[1]))
        read: dict[int, InputFile] = {}
        self._files[split] = []
        for position, source in numbered:
            try:
                file = read[position] = self.read(source, may_lack=may_lack)
            except NoLabels as error:
                raise NoLabels(f"{error}{_label_names_advice() if trains else ''}") from None
            if file.splits and split not in file.splits:
                raise InputError(
                    f"{file.table.name} has no {split} rows. To use all, pass --split-column ''."
                )
            self.add(split, file, position=position, keeps_unlabelled=trains, may_lack=may_lack)
        files = [read[position] for position in sorted(read)]
        if not self._files[split] and not are_named:
            raise NoLabels(
                f"No row of {quote_list(file.table.name for file in files)} has a label. Label "
                f"some rows, or name their --label-column.{_label_names_advice()}"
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
        if is_optional and all(example.spans is None for example in examples):
            found = {label for example in examples for label in example.labels} - {NO_LABEL}
            if found <= _WITHHELD.difference(self._labels):
                raise NoLabels(
                    f"{name}: no test row has a label in {quote_list(file.label_columns)}."
                )
        examples, unlabelled = sort_rows(
            examples,
            name,
            file.left_out,
            keeps_unlabelled=keeps_unlabelled,
            may_lack=may_lack,
            advice=_LEARN_NONE if file.label_columns and not asked_columns(file.table) else "",
        )
        self._unlabelled = _joined(self._unlabelled, unlabelled)
        if not examples:
            return
        if not (self._options.exact_labels or (self._remembered and self._remembered.exact_labels)):
            examples = respell(examples, self._labels)
        self._labels += dict.fromkeys(label for example in examples for label in example.all_labels)
        if earlier := self._files.setdefault(split, []):
            if has_trees(earlier[0].examples) != has_trees(examples):
                raise InputError(
                    "One file is CoNLL-U and another is raw text. Give all as CoNLL-U."
                )
            before = sum(len(table.rows) for table in self._tables[split])
            log.info("%s: in notes and reports, its row 1 is row %s.", name, f"{before + 1:,}")
            examples = Examples.spill(replace(e, row=before + e.row) for e in examples)
        earlier.append(_FileRows(name, len(earlier) if position is None else position, examples))
        self._tables.setdefault(split, []).append(file.table)

    def corpus(self, name: str = Corpus.name) -> Corpus:
        splits = {split: _join_files(files) for split, files in self._files.items()}
        unlabelled = new_texts(self._unlabelled, splits.get("train", ()))
        reading = self._remembered or self._options
        return Corpus(splits, reading, tables=self._tables, name=name, unlabelled=unlabelled)

    def _reading_order(self, source: Source) -> int:
        """Files whose labels are certain come first, and unreadable files come last."""
        if self._options.label_columns or self._options.line_format:
            return 0
        with quiet(), suppress(InputError):  # The full read will report any error.
            table = read_table(source, hints := Hints(self._options, labelled=True))
            is_certain = asked_columns(table) or any(map(is_clearly_label, table.columns))
            return 0 if is_certain or find_markup(table, hints) else 1
        return 2


def _joined(first: Sequence[Example], second: Sequence[Example]) -> Sequence[Example]:
    return Examples.spill(chain(first, second)) if first and second else first or second


def sort_rows(
    examples: Sequence[Example],
    name: str,
    left_out: Mapping[int, LeftOut],
    *,
    keeps_unlabelled: bool,
    may_lack: bool,
    advice: str = "",
) -> tuple[Sequence[Example], Sequence[Example]]:
    """The labelled rows and the unlabelled rows. A warning lists the rows that are skipped.

    Args:
        may_lack: Whether it is acceptable that no row has a label.
        advice: What the warning about rows without a label adds.
    """
    keeps_unlabelled = keeps_unlabelled and not count_targets(examples)  # Targets need a label.
    others: dict[str, list[int]] = defaultdict(list)
    for example in examples:
        if is_blank(example.text):
            others[_NO_TEXT].append(example.row)
        elif example.row in left_out:
            others[left_out[example.row].value].append(example.row)
        elif example.has_blank_target:
            others[_NO_TARGET].append(example.row)
        elif not example.is_labelled:
            others[_NO_LABEL].append(example.row)
    has_labels = sum(map(len, others.values())) < len(examples)
    if not has_labels and not (may_lack and keeps_unlabelled):
        counts = ", ".join(f"{plural(len(rows), 'row')} {why}" for why, rows in others.items())
        raise InputError(
            f"{name} has no row with both a text and a label. It has {counts or 'none'}."
            + (_label_names_advice() if keeps_unlabelled and _NO_LABEL in others else "")
        )
    kept: set[int] = set()
    for why, rows in others.items():
        count, remedy = plural(len(rows), "row"), advice if why == _NO_LABEL else ""
        which = f"{count} {why}: row {quote_list(rows, 5)}.{remedy}"
        if not keeps_unlabelled or why not in _UNLABELLED:
            log.warning("%s: skipped %s", name, which)
            continue
        kept.update(rows)
        if has_labels:
            log.warning("%s: kept as unlabelled %s", name, which)
        else:
            log.warning("%s: found no labels, and kept %s as unlabelled.", name, count)
    if not others:
        return examples, ()
    unusable = {row for rows in others.values() for row in rows}
    return (
        Examples.spill(e for e in examples if e.row not in unusable),
        Examples.spill(e.with_tree(None) for e in examples if e.row in kept),
    )


def new_texts(unlabelled: Sequence[Example], labelled: Sequence[Example]) -> Sequence[Example]:
    """Each unlabelled text once, unless it also has a label, as after a round of labelling."""

    def first_copies() -> Iterator[Example]:
        seen = {hash(text_key(example.text)) for example in labelled}  # Texts may not fit memory.
        for example in unlabelled:
            if (key := hash(text_key(example.text))) not in seen:
                seen.add(key)
                yield example

    return Examples.spill(first_copies()) if unlabelled else ()


def _label_names_advice() -> str:
    return f" To start without labelled rows, name the labels with {option('label_names')}."


class _FileRows(NamedTuple):
    """A file's labelled rows for one split, and the file's position on the command line."""

    name: str
    position: int
    examples: Sequence[Example]


def _join_files(files: Sequence[_FileRows]) -> Sequence[Example]:
    """The rows of all files, except those whose text and targets a later file labels again."""
    if len(files) < 2:
        return files[0].examples if files else ()
    latest: dict[bytes, _FileRows] = {}
    labels: dict[bytes, set[frozenset[object]]] = defaultdict(set)
    groups: dict[bytes, str] = {}
    for file in sorted(files, key=lambda file: file.position, reverse=True):
        for example in file.examples:
            if latest.setdefault(key := subject_key(example), file) is file:
                labels[key].add(answer_key(example))
            if example.group is not None:
                groups.setdefault(key, example.group)
    replaced: dict[tuple[str, str], Counter[bool]] = defaultdict(Counter)

    def kept() -> Iterator[Example]:
        for file in files:
            for example in file.examples:
                if (winner := latest[key := subject_key(example)]) is file:
                    # A sheet of corrections often lacks the column of groups.
                    yield replace(example, group=example.group or groups.get(key))
                else:
                    is_changed = answer_key(example) not in labels[key]
                    replaced[winner.name, file.name][is_changed] += 1

    examples = Examples.spill(kept())
    for (later, earlier), counts in replaced.items():
        note = "%s comes later, so it replaces %s of %s with the same text. This corrects %s."
        log.warning(
            note, later, plural(counts.total(), "row"), earlier, plural(counts[True], "label")
        )
    return examples
