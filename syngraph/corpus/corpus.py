"""A labelled corpus: one file, or a folder with a file for each split."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from syngraph.corpus.example import Example, is_blank
from syngraph.corpus.labels import common_spellings, respelled
from syngraph.corpus.reading import ReadOptions, read_file
from syngraph.errors import InputError
from syngraph.wording import counted, listed

log = logging.getLogger(__name__)

SPLITS = ("train", "val", "test")
SPLIT_BY_NAME = {name: name for name in SPLITS} | dict.fromkeys(
    ("dev", "valid", "validation"), "val"
)


@dataclass(frozen=True)
class Corpus:
    """The usable examples of each split, and how their columns were read."""

    splits: dict[str, list[Example]]
    reading: ReadOptions


def split_files(data: Path) -> dict[str, Path]:
    """The file of each split. A lone file is the training split."""
    if not data.is_dir():
        return {"train": data}
    found: dict[str, list[Path]] = {split: [] for split in SPLITS}
    for path in sorted(data.iterdir()):
        split = SPLIT_BY_NAME.get(Path(path.name.lower().removesuffix(".gz")).stem)
        if split and path.is_file():
            found[split].append(path)
    for split, paths in found.items():
        if len(paths) > 1:
            names = listed(path.name for path in paths)
            raise InputError(f"{data} has several files for the {split} split: {names}. Keep one.")
    if not any(found.values()):
        raise InputError(
            f"{data} has no file named train, val or test, such as train.csv. Name a file instead."
        )
    return {split: paths[0] for split, paths in found.items() if paths}


def read_corpus(
    files: Mapping[str, Path],
    options: ReadOptions,
    *,
    remembered: ReadOptions | None = None,
    known_labels: Sequence[str] = (),
) -> Corpus:
    """Read the file of each split. The first one decides the columns and the labels' spelling.

    ``remembered`` and ``known_labels`` stand in for a training file that was read earlier.
    """
    exact = options.exact_labels or (remembered is not None and remembered.exact_labels)
    splits = {}
    for split in sorted(files, key=SPLITS.index):
        source = read_file(files[split], options, labelled=True, remembered=remembered)
        examples = usable(source.examples, source.table.name)
        if not exact:
            labels = (label for example in examples for label in example.labels)
            spellings = common_spellings(labels, known_labels)
            examples = [replace(e, labels=respelled(e.labels, spellings)) for e in examples]
            known_labels = list(dict.fromkeys([*known_labels, *spellings.values()]))
        splits[split] = examples
        remembered = remembered or replace(
            options, text_columns=source.text_columns, label_column=source.label_column
        )
    return Corpus(splits, remembered or options)


def usable(examples: Sequence[Example], name: str) -> list[Example]:
    """The examples that have both a text and a label. The others are counted and named."""
    no_text = [example.row for example in examples if is_blank(example.text)]
    no_label = [e.row for e in examples if not e.labels and not is_blank(e.text)]
    for missing, rows in (("text", no_text), ("label", no_label)):
        if rows:
            count = counted(len(rows), "row")
            log.warning("%s: skipped %s with no %s: row %s.", name, count, missing, listed(rows, 5))
    kept = [example for example in examples if example.labels and not is_blank(example.text)]
    if not kept:
        raise InputError(f"{name} has no row with both a text and a label.")
    return kept
