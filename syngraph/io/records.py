"""Any data as records in our own form, which is what ``convert`` writes."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from syngraph.data.example import Example, is_blank
from syngraph.data.labels import NoLabels
from syngraph.data.options import ReadOptions
from syngraph.io.corpus import load_corpus
from syngraph.io.formats.detect import opened
from syngraph.io.table_reader import read_file

log = logging.getLogger(__name__)


def read_records(data: Sequence[Path], options: ReadOptions) -> Iterator[dict[str, object]]:
    """The rows that training would use, and then its unlabelled texts."""
    try:
        corpus = load_corpus(data, options, {})
    except NoLabels:
        if len(data) > 1 or options.label_columns or options.task or not data[0].exists():
            raise
        file = read_file(opened(data[0]), options, labelled=False, lines_up=False)
        log.warning("%s has no labels, so only its texts are written.", file.table.name)
        return (as_record(example) for example in file.examples if not is_blank(example.text))
    has_splits = list(corpus.splits) != ["train"]
    parts = [*corpus.splits.items(), ("train", corpus.unlabelled)]
    return (
        as_record(example) | ({"split": split} if has_splits else {})
        for split, examples in parts
        for example in examples
    )


def as_record(example: Example) -> dict[str, object]:
    record: dict[str, object] = {"text": example.text}
    if example.targets:
        record["targets"] = [target._asdict() for target in example.targets]
    if example.labels:
        record["labels"] = list(example.labels)
    if example.spans is not None:
        record["spans"] = [span._asdict() for span in example.spans]
    if example.relations:
        record["relations"] = [relation._asdict() for relation in example.relations]
    if example.group is not None:
        record["group"] = example.group
    return record
