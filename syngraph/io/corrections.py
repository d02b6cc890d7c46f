"""Joining labelled files, of which a later one corrects an earlier one."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from syngraph.data.arrow_examples import Examples
from syngraph.data.checks import subject_key
from syngraph.data.example import Example
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)


class FileRows(NamedTuple):
    """The labelled rows that a file gives a split, and its position on the command line."""

    name: str
    position: int
    examples: Sequence[Example]


def join_files(files: Sequence[FileRows]) -> Sequence[Example]:
    """The rows of all, except those whose text and targets a later file labels again."""
    if len(files) < 2:
        return files[0].examples if files else ()
    latest: dict[bytes, FileRows] = {}
    labels: dict[bytes, set[frozenset[str]]] = defaultdict(set)
    groups: dict[bytes, str] = {}
    for file in sorted(files, key=lambda file: file.position, reverse=True):
        for example in file.examples:
            if latest.setdefault(key := subject_key(example), file) is file:
                labels[key].add(frozenset(example.labels))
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
                    is_changed = frozenset(example.labels) not in labels[key]
                    replaced[winner.name, file.name][is_changed] += 1

    examples = Examples.spill(kept())
    for (later, earlier), counts in replaced.items():
        note = "%s comes later, so it replaces %s of %s with the same text. This corrects %s."
        log.warning(
            note, later, plural(counts.total(), "row"), earlier, plural(counts[True], "label")
        )
    return examples
