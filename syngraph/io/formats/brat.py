"""brat's standoff format: for each ``NAME.txt``, a ``NAME.ann`` with an annotation on each line."""

import codecs
import logging
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

from syngraph.data.options import Hints
from syngraph.data.table import Table
from syngraph.errors import InputError
from syngraph.io.formats.raw_file import RawFile, read_raw
from syngraph.io.formats.rows import Record, record_table
from syngraph.io.formats.text_file import TextFile, note_guessed_encoding
from syngraph.io.formats.text_folder import all_files, natural_order
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

BRAT = "brat"

_SPAN = re.compile(r"(T\S*)\s+(\S+) (\d{1,12}(?:[ ;]\d{1,12})+)(?:\s(.*))?")
_LINKS = re.compile(r"([RE]\S*)\s+(\S+)((?:\s+[^\s:]+:\S+)*)\s*")
_SKIPPED = {"A": "attribute", "M": "attribute", "N": "normalization"}


def is_annotation_file(path: Path) -> bool:
    return path.suffix == ".ann"


def read_brat(source: Path | RawFile, hints: Hints) -> Table | None:
    """From a folder, or from one ``.ann`` file. A text that has none is not annotated."""
    if isinstance(source, Path):
        folder, files = source, all_files(source)
    else:
        folder, files = Path(source.name).parent, [path := Path(source.name)]
        if hints.labelled and path.suffix == ".txt" and path.with_suffix(".ann").is_file():
            log.warning("%s: to read brat's annotations of it, give its folder instead.", path)
    if not any(map(is_annotation_file, files)):
        return None
    texts = {file.with_suffix(".txt") for file in files if file.suffix in (".txt", ".ann")}
    reader = _Reader(hints.options.encoding)
    records = [
        {"file": path.relative_to(folder).as_posix(), **reader.record(path)}
        for path in sorted(texts, key=natural_order)
    ]
    name = str(source) if isinstance(source, Path) else source.name
    for guess in filter(None, reader.encodings):
        note_guessed_encoding(f"Some of {name}", guess)
    for (note, noun), count in reader.notes.items() if hints.labelled else ():
        log.warning("%s: %s.", name, note.format(plural(count, noun)))
    size = sum(file.stat().st_size for file in files)
    return record_table(name, BRAT, lambda: records, disk_size=size)


class _Reader:
    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding
        self.encodings: set[str | None] = set()
        self.notes: Counter[tuple[str, str]] = Counter()

    def record(self, path: Path) -> Record:
        raw, annotations = read_raw(path), path.with_suffix(".ann")
        text = "".join(self._open(raw).verbatim_blocks())
        if not annotations.is_file():
            return {"text": text.rstrip("\r\n")}
        spans, relations = self._annotations(self._open(read_raw(annotations)))
        if not spans:
            self.notes["read {} with an empty .ann file as having no spans", "text"] += 1
        # brat counts a byte order mark as a character, unless an editor has added it since.
        shifted = (x.get("text") == text[x["start"] - 1 : x["end"] - 1] for x in spans)
        if raw.start.startswith(codecs.BOM_UTF8) and 2 * sum(shifted) > len(spans):
            spans = [x | {"start": x["start"] - 1, "end": x["end"] - 1} for x in spans]
        return {"text": text.rstrip("\r\n"), "spans": spans, "relations": relations}

    def _open(self, raw: RawFile) -> TextFile:
        file = TextFile(raw, self._encoding)
        self.encodings.add(file.guessed_encoding)
        return file

    def _annotations(self, file: TextFile) -> tuple[list[dict[str, Any]], list[Record]]:
        """An event stands for its trigger, which has a relation to each of its arguments."""
        spans: list[dict[str, Any]] = []
        triggers: dict[str, str] = {}
        links: list[tuple[int, str, str, str]] = []
        for number, line in file.filled_lines():
            if span := _SPAN.fullmatch(line):
                spans.append(self._span(span))
            elif (found := _LINKS.fullmatch(line)) and line[0] == "E":
                triggers[found[1]] = found[2].rpartition(":")[2]
                roles = (argument.split(":", 1) for argument in found[3].split())
                links += [(number, found[1], to, x.rstrip("0123456789") or x) for x, to in roles]
            elif found and len(arguments := found[3].split()) == 2:
                head, tail = (argument.partition(":")[2] for argument in arguments)
                links.append((number, head, tail, found[2]))
            elif line[0] == "*" and len(words := line.split()) > 3:
                links += [(number, *pair, words[1]) for pair in pairwise(words[2:])]
            elif line[0] in _SKIPPED:
                self.notes["left out {}", _SKIPPED[line[0]]] += 1
            elif line[0] != "#":
                raise InputError(
                    f"{file.name}, line {number}: {quote_list([line])} is not in brat's format. "
                    "Fix or delete the line."
                )
        positions = {span["id"]: at for at, span in enumerate(spans)}
        relations: list[Record] = []
        for number, *ends, label in links:
            first, second = (positions.get(triggers.get(x, x)) for x in ends)
            if first is None or second is None:
                raise InputError(
                    f"{file.name}, line {number}: one of {quote_list(ends)} is not a span or an "
                    "event of this file. Fix or delete the line."
                )
            relations.append({"head": first, "tail": second, "label": label})
        return spans, relations

    def _span(self, found: re.Match[str]) -> dict[str, Any]:
        offsets = list(map(int, re.split("[ ;]", found[3])))
        span = {"id": found[1], "start": min(offsets), "end": max(offsets), "label": found[2]}
        if len(offsets) > 2:
            self.notes["extended {} in several parts over the words between", "span"] += 1
            return span
        return span | {"text": found[4]}
