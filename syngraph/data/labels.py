"""Parsing the labels in a cell, and merging their spellings."""

import ast
import json
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from typing import Any

from syngraph.data.table import Cell, Typed, as_cell, cell_text
from syngraph.errors import InputError
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)

NO_LABEL = "(none)"
"""The label of rows to which no label applies. A model must give every text some label."""


class LeftOut(Enum):
    """Why a row of an annotation tool's file is skipped, in the words of the warning."""

    REJECTED = "marked as rejected"
    IGNORED = "marked as ignored"
    UNANSWERED = "that no annotator has answered"
    TIED = "on which the annotators are evenly divided"
    MERGED = "whose answer was merged into an earlier row with the same text"
    NOT_GENUINE = "marked as a preview, a test or spam"
    MAYBE_DRAFT = "whose responses may be drafts (export from Argilla with flatten=True)"


class NoLabels(InputError):
    """The file may be valid, and only lack labels, as a competition's test file does."""


class NotLabels(InputError):
    """A cell holds objects that are not labels. The caller adds the file and the column."""


Labels = tuple[str, ...]
Answer = Labels | LeftOut

_ITEM = r""""([^"\\]*)"|'([^'\\]*)'|(\d++|True|False)(?:\.0*+)?+"""
_WRITTEN_LIST = re.compile(
    rf"(?:\[|(?:c?\(|{{)(?=['\"]))\s*(?:(?:{_ITEM})(?:[,\s]+(?:{_ITEM}))*)?[,\s]*[\])}}]"
)
_NUMPY = re.compile(r"""np\.\w+\(('[^']*'|"[^"]*"|[\w.]+)\)|^array\(|(,\s+dtype=\S+)?\)$""")
_BRACKETED = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}|\([^()]*\)")
_LONGEST_LITERAL = 100_000  # Python's parser needs hundreds of bytes for each character.
_DEEPEST = 10
_INVISIBLE = re.compile("[\x00\u200b\u200e\u200f\ufeff]")
_BIT = re.compile(r"0([.,]0*)?(e[-+]?\d+)?|1([.,]0*)?(e[-+]?0+)?")
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "n", ""), False),
}


def as_flag(cell: str) -> bool | None:
    """Whether a cell says that its column's label applies, if it says anything of the kind."""
    if (flag := _FLAGS.get(key := cell.strip().lower())) is None and _BIT.fullmatch(key):
        return key[0] == "1"
    return flag


def flagged(flags: Mapping[str, str]) -> Labels:
    """The labels that apply. All zeros mean ``NO_LABEL``, unless a cell is empty."""
    names = [name for name, flag in flags.items() if as_flag(flag)]
    is_complete = bool(flags) and all(flags.values())
    return labels_in([NO_LABEL] if is_complete and not names else names)


def split_labels(cell: Cell, separator: str, *, brackets: bool = False) -> Labels:
    """The labels in a cell, each once. With ``brackets``, ``[a, b]`` is a list too."""
    return (
        _split(cell, separator, brackets) if isinstance(cell, str) else labels_in(structure(cell))
    )


@lru_cache(maxsize=1_024)  # Most rows repeat a few cells.
def _split(cell: str, separator: str, brackets: bool) -> Labels:
    if not separator and not _WRITTEN_LIST.fullmatch(cell.strip()):
        return labels_in(cell)
    if not isinstance(value := structure(cell), str):
        return labels_in(value)
    items = between_brackets(cell, separator) if brackets else None
    return labels_in(cell.split(separator) if items is None else items)


def between_brackets(cell: str, separator: str) -> list[str] | None:
    """Round brackets count only on request, since ``(0, 5)`` may be one label."""
    if not _BRACKETED.fullmatch(cell := cell.strip()) or (cell[0] == "(" and separator != ","):
        return None
    return [item.strip(" '\"") for item in cell[1:-1].replace(separator, ",").split(",")]


def structure(cell: Cell) -> Any:
    """The lists and objects in a cell, even if written as JSON or Python text, or else its text."""
    if not isinstance(cell, str):
        return [x.value if isinstance(x, Typed) and x.is_nested else x for x in cell]
    written = cell.strip()
    written = _NUMPY.sub(r"\1", written) if written.startswith(("[np.", "array(")) else written
    if _WRITTEN_LIST.fullmatch(written):  # NumPy puts no commas in it.
        return list(map("".join, re.findall(_ITEM, written)))
    if written.startswith(("[", "{")) and len(written) <= _LONGEST_LITERAL:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(value := parse(written), list | dict):
                    return value
    return cell


def labels_in(value: object) -> Labels:
    """The labels in a name, a list or an object, each once."""
    cleaned = (unicodedata.normalize("NFC", name).strip() for name in _names(value))
    return tuple(dict.fromkeys(filter(None, cleaned)))


def _names(value: Any, depth: int = 0) -> Iterator[str]:
    match value:
        case list() | tuple() if depth < _DEEPEST and not _has_scores_or_spans(value):
            for item in value:
                yield from _names(item, depth + 1)
        case {"name": str(name), **rest} | {"label": str(name), **rest} if "start" not in rest:
            yield _text(name)
        case dict() if depth < _DEEPEST and list(map(type, value.values())) in ([list], [dict]):
            yield from _names(list(value.values()), depth + 1)  # As in {"choices": [...]}.
        case dict() if None not in map(as_flag, map(str, value.values())):
            yield from flagged({_text(name): str(flag) for name, flag in value.items()})
        case dict() | list() | tuple():
            raise NotLabels(quote_list([value]))
        case _:
            yield _text(value)


def _has_scores_or_spans(items: Sequence[Any]) -> bool:
    """Whether a list is of scores, gives one to each label, or is a span: ``[0, 5, "name"]``."""
    kinds = set(map(type, items))
    if dict in kinds and len(items) > 1:
        fields = (field for item in items if isinstance(item, dict) for field in item.items())
        return any(key in ("score", "value") or isinstance(x, float) for key, x in fields)
    return (str in kinds and bool(kinds & {int, float})) or any(
        isinstance(x, float) and 0 < x < 1 for x in items
    )


def _text(value: object) -> str:
    return str(cell_text(as_cell(value)))


def count_known_labels(labels: Iterable[str], known: Iterable[str]) -> int:
    """How many of ``labels`` are among ``known``, in any spelling."""
    return sum(map(set(map(normalize_label, known)).__contains__, map(normalize_label, labels)))


def common_spellings(labels: Iterable[str], known: Sequence[str] = ()) -> dict[str, str]:
    """Map each label to its spelling among ``known``, or else to its commonest one."""
    counts = Counter(labels)
    chosen: dict[str, str] = {}
    for label in (*known, *(label for label, _ in counts.most_common())):
        chosen.setdefault(normalize_label(label), label)
    spellings = {
        label: label if label in known else chosen[normalize_label(label)] for label in counts
    }
    if merged := [label for label, spelling in spellings.items() if label != spelling]:
        log.warning(
            "Read the labels %s as %s. To keep them apart, pass --exact-labels.",
            quote_list(merged),
            quote_list(dict.fromkeys(spellings[label] for label in merged)),
        )
    return spellings


def respelled(labels: Iterable[str], spellings: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(spellings[label] for label in labels))


@lru_cache(maxsize=1_024)
def normalize_label(label: str) -> str:
    """Spellings with the same normalized form are one label."""
    plain = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", label)).casefold().split())
    # pandas writes integers beside a gap as 5.0, people type a full stop, and [a] is a list of one.
    return re.sub(r"^(-?\d+)\.0+$|(\w)\.$|^[\[{](.+)[\]}]$", r"\1\2\3", plain)
