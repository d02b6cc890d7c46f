"""One text per line: plain, with fastText's labels, or in a pattern that the user gives."""

import csv
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

from syngraph.data.labels import count_known_labels, split_labels
from syngraph.data.table import SAMPLE_ROWS, Row, Table
from syngraph.errors import InputError
from syngraph.io.formats.rows import Rows
from syngraph.io.formats.text_file import TextFile
from syngraph.utils.formatting import quote_list
from syngraph.utils.limits import LINE_CHARACTERS

PLAIN_LINES = "plain lines"
LABEL_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<![^\s,;]){LABEL_PREFIX}(\S+?)[,;]?(?:\s+|$|(?<=[,;])(?={LABEL_PREFIX}))")
_COMMENTS = " __comment__"  # doccano adds them after the text.
# doccano writes each line as a CSV cell: the labels or nothing, a space, and the text.
QUOTED_LINE = re.compile(rf'"(?:{LABEL_PREFIX}\S+ | (?!.*{LABEL_PREFIX}))(?:[^"]|"")*+(?:"\s*)?')
_FIELD = re.compile(r"\{(\w+)\}")
_SEPARATOR = re.compile(r""" *([^\w .!?"'()])\1* *| """)
_LONGEST_LABEL = 100


class LineFormat:
    """A pattern such as ``{label} {text}``, each of whose fields is a column.

    The fields before the text end as early as they can, and those after it start as late, so that
    the text may hold anything.
    """

    def __init__(self, pattern: str) -> None:
        parts = _FIELD.split(pattern.replace(r"\t", "\t"))
        self.pattern, self.fields, self._between = pattern, tuple(parts[1::2]), parts[::2]
        repeats = len(set(self.fields)) < len(self.fields)
        if "text" not in self.fields or repeats or not all(self._between[1:-1]):
            raise InputError(
                "--line-format needs {text}, no repeated field, and a separator between fields, "
                f"as in '{{label}} {{text}}'. You gave {pattern!r}."
            )
        self._text_at = self.fields.index("text")

    def split(self, line: str) -> tuple[str, ...] | None:
        """The value of each field, or ``None`` if the line is of another form."""
        first, *between, last = self._between
        line = line.strip(" \r\n")
        if not (line.startswith(first.lstrip(" ")) and line.endswith(last.rstrip(" "))):
            return None
        rest = line.removeprefix(first.lstrip(" ")).removesuffix(last.rstrip(" "))
        before, after = [], []
        for separator in between[: self._text_at]:
            value, found, rest = rest.partition(separator)
            if not found and separator.strip():  # A space is lost with an empty text after it.
                return None
            before.append(value)
        for separator in reversed(between[self._text_at :]):
            rest, found, value = rest.rpartition(separator)
            if not found and separator.strip():
                return None
            after.append(value)
        return tuple(value.strip() for value in (*before, rest, *reversed(after)))

    def labels(self, lines: Sequence[str]) -> list[str]:
        """The labels of the lines that fit the pattern."""
        return [row[self.fields.index("label")] for row in map(self.split, lines) if row]

    def fits(self, file: TextFile, known_labels: Collection[str], separator: str) -> bool:
        """Any prose fits ``{label} {text}``, so most lines must have a known label too."""
        lines = _sample_lines(file)
        if "label" not in self.fields:
            return all(map(self.split, lines))
        labels = (name for x in self.labels(lines) for name in split_labels(x, separator)[:1])
        return 2 * count_known_labels(labels, known_labels) > len(lines)


def read_plain_lines(file: TextFile) -> Table:
    """Blank lines are rows too, so that the output lines up with the input."""
    rows = Rows.spill((line.rstrip("\r\n"),) for line in file.lines())
    return Table(file.name, PLAIN_LINES, ("text",), rows)


def read_fasttext(file: TextFile) -> Table:
    """Each word that starts with ``__label__`` is a label, wherever it is in the line."""
    lines = (line.partition(_COMMENTS)[0] for line in _fasttext_records(file))
    rows = Rows.spill((_LABEL.sub("", line).strip(), tuple(_LABEL.findall(line))) for line in lines)
    return Table(file.name, "fastText lines", ("text", "label"), rows)


def is_doccano_lines(file: TextFile) -> bool:
    """Whether each text has a space on both sides, even without labels and comments."""
    return all(
        line.startswith((LABEL_PREFIX, " ")) and (line.endswith(" ") or _COMMENTS in line)
        for line in islice(_fasttext_records(file), SAMPLE_ROWS)
    )


def _fasttext_records(file: TextFile) -> Iterator[str]:
    """Each line that is not blank. A record that doccano quoted may span several lines."""
    csv.field_size_limit(LINE_CHARACTERS)
    numbered = enumerate(file.lines(), start=1)
    for number, line in numbered:
        if QUOTED_LINE.fullmatch(line):
            lines = chain([line], (more for _, more in numbered))
            try:
                yield ",".join(next(csv.reader(lines, strict=True)))
            except csv.Error:
                raise file.unclosed_quote(number) from None
        elif line.strip():
            yield line.rstrip("\r\n")


def read_formatted_lines(file: TextFile, form: LineFormat, *, labelled: bool) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), start=1):
            if not line.strip():
                yield from [] if labelled else [("",) * len(form.fields)]
            elif row := form.split(line):
                yield row
            else:
                raise InputError(
                    f"{file.name}, line {number}: {quote_list([line.strip()])} is not of the form "
                    f"{form.pattern!r}. Fix the line, or pass another --line-format."
                )

    return Table(file.name, f"lines like {form.pattern!r}", form.fields, Rows.spill(rows()))


def _sample_lines(file: TextFile) -> list[str]:
    return list(islice(filter(str.strip, file.lines()), SAMPLE_ROWS))


def line_format_advice(file: TextFile) -> str | None:
    """Suggest a ``--line-format`` if every line starts or ends with one of a few labels."""
    lines = _sample_lines(file)
    first = lines[0].strip()
    starts = [found[0] for found in _SEPARATOR.finditer(first[:_LONGEST_LABEL])][:5]
    ends = [found[0] for found in _SEPARATOR.finditer(first[-_LONGEST_LABEL:])][:-6:-1]
    patterns = [
        *(f"{{label}}{x}{{text}}" for x in starts),
        *(f"{{text}}{x}{{label}}" for x in ends),
    ]
    found = {}
    for pattern in dict.fromkeys(pattern.replace("\t", r"\t") for pattern in patterns):
        labels = LineFormat(pattern).labels(lines)
        counts = Counter(labels)
        once = sum(count == 1 for count in counts.values())
        are_names = all(any(map(str.isalnum, label)) for label in counts)
        # A first line whose label comes only once is a header.
        recur = len(labels) == len(lines) >= 10 * once and counts[labels[0]] > 1
        if are_names and recur and len(counts) > 1:
            found[pattern] = counts
    if not found:
        return None
    best = min(found, key=lambda pattern: len(found[pattern]))
    labels = sorted(found[best])
    return f"If {quote_list(labels, 3)} are its labels, pass --line-format {shlex.quote(best)}."
