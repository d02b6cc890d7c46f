"""Two corpus formats with several lines for each row with targets."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from syngraph.data.table import Table
from syngraph.errors import InputError
from syngraph.io.formats.rows import Record, record_table
from syngraph.io.formats.tagged_text import PAIR, without_tags
from syngraph.io.formats.text_file import TextFile
from syngraph.utils.formatting import quote_list

_PLACEHOLDER = "$T$"
_SENTENCE = re.compile(r'(\d+)\s+"(.*</e[12]>.*)"')
_COMMENT = "Comment"


def read_three_lines(file: TextFile, start: Sequence[str]) -> Table | None:
    """A text with ``$T$`` in the place of its target, then the target, then the label."""
    if [_PLACEHOLDER in line for line in start[:3]] != [True, False, False]:
        return None

    def records() -> Iterator[Record]:
        lines = file.filled_lines()
        for (number, text), (_, words), (_, label) in zip_longest(*[lines] * 3, fillvalue=(0, "")):
            if _PLACEHOLDER not in text or not label or _PLACEHOLDER in words + label:
                raise InputError(
                    f"{file.name}, line {number}: expected a text with {_PLACEHOLDER}, then a line "
                    "with its target, then a line with its label. Add the line that is missing."
                )
            at = text.index(_PLACEHOLDER)
            target = {"text": words, "start": at, "end": at + len(words)}
            yield {"text": text.replace(_PLACEHOLDER, words), "targets": [target], "label": label}

    return record_table(file.name, f"lines with {_PLACEHOLDER}", records, disk_size=file.disk_size)


def read_blocks(file: TextFile, start: Sequence[str]) -> Table | None:
    """SemEval-2010: a numbered sentence with tags, then its label and a comment, if it has any."""
    if not _SENTENCE.fullmatch(start[0].strip()):
        return None

    def records() -> Iterator[Record]:
        record: dict[str, object] = {}
        for number, line in file.filled_lines():
            if found := _SENTENCE.fullmatch(line):
                yield from [record] if record else []
                text, targets = without_tags(found[2], PAIR)
                record = {"id": found[1], "text": text, "targets": [x._asdict() for x in targets]}
            elif not line.startswith(_COMMENT):
                if "label" in record or "<e" in line:
                    raise InputError(
                        f"{file.name}, line {number}: {quote_list([line])} is not a numbered "
                        "sentence in quotes, its label or a comment. Fix or delete the line."
                    )
                record["label"] = line
        yield record

    return record_table(file.name, "SemEval-2010 blocks", records, disk_size=file.disk_size)
