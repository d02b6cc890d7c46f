"""Aspect sentiment triplets, as in ``Great screen .####[([1], [0], 'POS')]``.

Each triplet has the numbers of an aspect's words, those of an opinion's words, and a polarity.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from syngraph.data.labels import structure
from syngraph.data.table import Table
from syngraph.errors import InputError
from syngraph.io.formats.rows import Record, record_table
from syngraph.io.formats.text_file import TextFile
from syngraph.utils.formatting import quote_list

_SEPARATOR = "####"
_START = re.compile(rf"\S ?{_SEPARATOR} ?\[\s*[(\[\]]")


def read_triplets(file: TextFile, start: Sequence[str]) -> Table | None:
    if 2 * sum(_START.search(line) is not None for line in start) <= len(start):
        return None

    def records() -> Iterator[Record]:
        return (_record(line, f"{file.name}, line {at}") for at, line in file.filled_lines())

    return record_table(file.name, "triplet lines", records, disk_size=file.disk_size)


def _record(line: str, place: str) -> Record:
    text, _, written = line.rpartition(_SEPARATOR)
    words, triplets = [word.span() for word in re.finditer(r"\S+", text)], structure(written)
    spans: dict[tuple[int, int, str], int] = {}

    def error(found: object) -> InputError:
        return InputError(
            f"{place}: after {_SEPARATOR}, expected triplets such as [([1], [0], 'POS')], whose "
            f"numbers count the text's words from 0. Fix {quote_list([found])}."
        )

    def position(numbers: list[Any], label: str) -> int:
        if not numbers or not all(type(x) is int and 0 <= x < len(words) for x in numbers):
            raise error(numbers)
        return spans.setdefault((words[min(numbers)][0], words[max(numbers)][1], label), len(spans))

    if not text or not isinstance(triplets, list):
        raise error(written)
    relations = []
    for triplet in triplets:
        match triplet:
            case [list(aspect), list(opinion), str(polarity)]:
                head, tail = position(aspect, "aspect"), position(opinion, "opinion")
                relations.append({"head": head, "tail": tail, "label": polarity})
            case _:
                raise error(triplet)
    return {"text": text.rstrip(), "spans": list(map(list, spans)), "relations": relations}
