"""Labels: out of their cells, and into one spelling each."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from syngraph.corpus.table import Cell
from syngraph.wording import listed

log = logging.getLogger(__name__)

_ITEM = r""""([^"\\]*)"|'([^'\\]*)'|(\d+)"""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})(?:[,\s]+(?:{_ITEM}))*)?\s*\]")
_INVISIBLE = re.compile("[\x00\u200b\u200e\u200f\ufeff]")
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "n", ""), False),
}


def as_flag(cell: str) -> bool | None:
    """Whether a cell says that its column's label applies, if it says anything of the kind."""
    return _FLAGS.get(cell.strip().lower())


def split_labels(cell: Cell, separator: str) -> tuple[str, ...]:
    """The labels in a cell, each once. pandas writes a list of them as ``['a', 'b']``."""
    labels: Iterable[str]
    if not isinstance(cell, str):
        labels = cell
    elif _WRITTEN_LIST.fullmatch(cell.strip()):
        labels = map("".join, re.findall(_ITEM, cell))
    else:
        labels = cell.split(separator) if separator else [cell]
    cleaned = (unicodedata.normalize("NFC", label).strip() for label in labels)
    return tuple(dict.fromkeys(filter(None, cleaned)))


def common_spellings(labels: Iterable[str], known: Sequence[str] = ()) -> dict[str, str]:
    """Map each label to its spelling among ``known``, or else to its commonest one."""
    counts = Counter(labels)
    chosen: dict[str, str] = {}
    for label in (*known, *(label for label, _ in counts.most_common())):
        chosen.setdefault(_spelling_key(label), label)
    spellings = {
        label: label if label in known else chosen[_spelling_key(label)] for label in counts
    }
    if merged := [label for label, spelling in spellings.items() if label != spelling]:
        log.warning(
            "Read the labels %s as %s. --exact-labels keeps them apart.",
            listed(merged),
            listed(dict.fromkeys(spellings[label] for label in merged)),
        )
    return spellings


def respelled(labels: Iterable[str], spellings: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(spellings[label] for label in labels))


def _spelling_key(label: str) -> str:
    plain = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", label)).casefold().split())
    # pandas writes a column of integers with a gap as 5.0, and people type a full stop.
    return re.sub(r"^(-?\d+)\.0+$|(\w)\.$", r"\1\2", plain)
