"""The one loader of a corpus: from a file, a folder of splits, prepared data or Python lists."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from syngraph.data.corpus import SPLITS, Corpus
from syngraph.data.example import Example, LabelSets, as_list, examples_of, is_blank, is_missing
from syngraph.data.folders import split_files
from syngraph.data.formats.detect import Source
from syngraph.data.formats.table import Table
from syngraph.data.input_file import InputFile
from syngraph.data.labels import (
    NO_LABEL,
    LeftOut,
    NoLabels,
    common_spellings,
    respelled,
)
from syngraph.data.options import ReadOptions
from syngraph.data.prepared import PREPARED, open_prepared
from syngraph.data.read import read_file
from syngraph.data.stored_examples import Examples
from syngraph.errors import InputError, option
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

# What competitions' test files have in the place of a label.
_WITHHELD = {"-1", "?", "-", "NA", "N/A", "nan", "None", "null", "unknown", "UNKNOWN"}
_LEARN_NONE = f" If no label applies to such rows, --learn-none learns them as {NO_LABEL!r}."


def load_corpus(data: Path, options: ReadOptions, extra: Mapping[str, Path]) -> Corpus:
    """Every split of ``data``. The files in ``extra`` add splits to it, or take their place."""
    for path in extra.values():
        if PREPARED.found_in(path) or split_files(path) != {"train": path}:
            raise InputError(
                f"{path} is a folder of splits, and --val and --test each take a file."
            )
    if PREPARED.found_in(data):
        corpus, info = open_prepared(data)
        if not extra:
            _refuse_other_options(corpus, options)
        loader = _Loader(options, corpus.reading, info.leading.labels)
        for split in sorted(extra, key=SPLITS.index):
            loader.add(split, loader.read(extra[split]))
        return replace(corpus, splits={**corpus.splits, **loader.splits}, tables=loader.tables)

    sources, loader = split_files(data) | dict(extra), _Loader(options)
    main, *_ = sorted(sources, key=SPLITS.index)
    file = loader.read(sources[main])
    if file.splits and main not in file.splits:
        raise InputError(f"{file.table.name} has no {main} rows. --split-column '' takes all.")
    loader.add(main, file)
    for split in SPLITS[SPLITS.index(main) + 1 :]:
        try:
            is_optional = split == "test" and split not in extra
            if split in sources and split in file.splits:
                log.warning(
                    "%s: left out its %s rows, for those of a file.", file.table.name, split
                )
            if split in sources:
                loader.add(split, loader.read(sources[split]), is_optional=is_optional)
            elif file.splits.keys() >= {"train", split}:
                loader.add(split, file, is_optional=is_optional)
        except NoLabels as error:
            if not is_optional:
                raise
            log.warning("Left out the test split, which has no labels. %s", error)
    return loader.corpus(str(data))


def load_split(
    data: Path,
    split: str | None,
    options: ReadOptions,
    *,
    role: str,
    remembered: ReadOptions | None = None,
    known_labels: Sequence[str] = (),
) -> Corpus:
    """One file, or one ``split`` of a folder or a file, as the only split of a corpus.

    Args:
        role: The name that it gets there, and the split to take if none is named.
        remembered, known_labels: Those of a training file that was read earlier.
    """
    if PREPARED.found_in(data):
        corpus, _ = open_prepared(data)
        _refuse_other_options(corpus, options)
        examples = corpus.splits[_choose(data, corpus.splits, split, role)]
        if remembered and not remembered.exact_labels:
            examples = respell(examples, known_labels)
        return replace(corpus, splits={role: examples})
    sources, loader = split_files(data), _Loader(options, remembered, known_labels)
    if sources != {"train": data}:
        # A training file's split column may hold the one that is wanted.
        is_within = (split or role) not in sources and "train" in sources
        chosen = "train" if is_within else _choose(data, sources, split, role)
        file = loader.read(sources[chosen])
        chosen = _choose(data, {*sources, *file.splits}, split, role) if is_within else chosen
    elif (file := loader.read(data)).splits:
        chosen = _choose(data, file.splits, split, role) if split else role
    elif split:
        raise InputError(f"--split chooses within a folder of splits, and {data} is none.")
    else:
        chosen = role
    if file.splits and not split:
        rows = f"only its {chosen} rows" if chosen in file.splits else "all its rows"
        log.warning("%s: took %s. --split names another split.", file.table.name, rows)
    loader.add(chosen, file)
    return replace(loader.corpus(), splits={role: loader.splits[chosen]}, tables={role: file.table})


def load_lists(
    texts: Iterable[object], labels: LabelSets, groups: Iterable[object] | None
) -> Corpus:
    examples = examples_of(texts)
    keys = [None] * len(examples) if groups is None else as_list(groups, "groups")
    for what, column in (("labels", labels), ("groups", keys)):
        if len(column) != len(examples):
            raise InputError(f"There are {len(examples):,} texts and {len(column):,} {what}.")
    labelled = Examples.spill(
        replace(example, labels=tuple(names), group=None if is_missing(key) else str(key))
        for example, names, key in zip(examples, labels, keys, strict=True)
    )
    return Corpus(
        {"train": _usable(labelled, "The training data", {})}, ReadOptions(exact_labels=True)
    )


def respell(examples: Sequence[Example], known: Sequence[str]) -> Sequence[Example]:
    """With each label in its spelling among ``known``, or else in its commonest one."""
    spellings = common_spellings((label for e in examples for label in e.labels), known)
    if all(label == spelling for label, spelling in spellings.items()):
        return examples
    return Examples.spill(replace(e, labels=respelled(e.labels, spellings)) for e in examples)


class _Loader:
    """Reads one split after another. The first decides the columns and the labels' spelling."""

    def __init__(
        self,
        options: ReadOptions,
        remembered: ReadOptions | None = None,
        known_labels: Sequence[str] = (),
    ) -> None:
        self.splits: dict[str, Sequence[Example]] = {}
        self.tables: dict[str, Table] = {}
        self._options, self._remembered, self._labels = options, remembered, list(known_labels)
        self._not_labels: set[str] = set()

    def read(self, source: Source) -> InputFile:
        file = read_file(
            source,
            self._options,
            labelled=True,
            remembered=self._remembered,
            known_labels=self._labels,
            not_labels=self._not_labels,
        )
        if self._remembered is None:
            found = replace(
                self._options, text_columns=file.text_columns, target_columns=file.target_columns
            )
            self._remembered = found.with_label_columns(file.label_columns)
            self._not_labels = {x for x in file.table.columns if not x.isdigit()}
            self._not_labels -= set(file.label_columns)
            # Later files may be of another format, so there it holds only if it fits.
            self._options = replace(self._options, line_format=None)
        return file

    def add(self, split: str, file: InputFile, *, is_optional: bool = False) -> None:
        """The file's rows of that split, or all if it has no such split."""
        name, examples = file.table.name, file.splits.get(split, file.examples)
        if is_optional:
            found = {label for example in examples for label in example.labels} - {NO_LABEL}
            if found <= _WITHHELD.difference(self._labels):
                raise NoLabels(f"{name}: no test row has one in {quote_list(file.label_columns)}.")
        examples = _usable(examples, name, file.left_out, advice=_LEARN_NONE)
        if not (self._options.exact_labels or (self._remembered and self._remembered.exact_labels)):
            examples = respell(examples, self._labels)
        self._labels += dict.fromkeys(label for example in examples for label in example.labels)
        self.splits[split], self.tables[split] = examples, file.table

    def corpus(self, name: str = Corpus.name) -> Corpus:
        return Corpus(self.splits, self._remembered or self._options, tables=self.tables, name=name)


def _choose(data: Path, splits: Collection[str], split: str | None, default: str) -> str:
    if split is None and len(splits) == 1 and default not in splits:
        [split] = splits
        log.warning("%s has no %s split, so this is about its %s rows.", data, default, split)
    if (split := split or default) not in splits:
        names = quote_list(name for name in SPLITS if name in splits)
        raise InputError(f"{data} has no {split} split. Choose from {names} with --split.")
    return split


def _usable(
    examples: Sequence[Example], name: str, left_out: Mapping[int, LeftOut], advice: str = ""
) -> Sequence[Example]:
    """The examples that have both a text and a label. The others are counted and named."""
    skipped: dict[str, list[int]] = defaultdict(list)
    for example in examples:
        if is_blank(example.text):
            skipped["with no text"].append(example.row)
        elif not example.labels:
            why = left_out[example.row].value if example.row in left_out else "with no label"
            skipped[why].append(example.row)
    if sum(map(len, skipped.values())) == len(examples):
        counts = ", ".join(f"{plural(len(rows), 'row')} {why}" for why, rows in skipped.items())
        raise InputError(
            f"{name} has no row with both a text and a label. It has {counts or 'none'}."
        )
    for why, rows in skipped.items():
        count, remedy = plural(len(rows), "row"), advice * (why == "with no label")
        log.warning("%s: skipped %s %s: row %s.%s", name, count, why, quote_list(rows, 5), remedy)
    if not skipped:
        return examples
    return Examples.spill(e for e in examples if e.labels and not is_blank(e.text))


def _refuse_other_options(prepared: Corpus, asked: ReadOptions) -> None:
    """Prepared data has been read already, so such an option would silently do nothing."""
    for name, value in asdict(asked).items():
        is_given = value or (name, value) == ("split_column", "")
        if is_given and value != getattr(prepared.reading, name):
            flag = option(
                "label_column" if name == "flag_columns" else name.replace("columns", "column")
            )
            raise InputError(
                f"{prepared.name} is prepared data. Give {flag} to syngraph preprocess."
            )
