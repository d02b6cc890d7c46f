"""Answers for two targets whose order in the text differs from that of most training rows.

A model that only ever saw one order learns to ignore it, and would say that cancer causes smoking.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from syngraph.data.example import Example

_ENOUGH_ROWS, _ENOUGH_SHARE = 50, 0.05  # With either, training has shown an order.
_NO_RELATION = {"other", "none", "norelation", "na", "unrelated", "o"}
_PARTS = re.compile(r"[^\W_]+|<-+|-+>|<=+|=+>|[←→]")


@dataclass(frozen=True)
class PairOrder:
    """Rows in the unusual order are scored with their targets swapped, and their labels mirrored.

    Attributes:
        mirrors: For each label that has one, the label that it becomes when the targets swap.
        usually_reversed: Whether the second target came first in most training texts. It is
            ``None`` where the model's own answer stands for both orders.
    """

    labels: Sequence[str]
    mirrors: dict[str, str]
    usually_reversed: bool | None

    @classmethod
    def of(cls, labels: Sequence[str], counts: tuple[int, int] | None) -> Self:
        """Without ``counts`` of the two orders, only mirrored labels suggest text order."""
        mirrors = mirrored_labels(labels)
        if counts is None:
            return cls(labels, mirrors, False if mirrors else None)
        saw_both = min(counts) >= min(_ENOUGH_ROWS, _ENOUGH_SHARE * sum(counts))
        is_learned = saw_both and len(mirrors) < len(labels)
        return cls(labels, mirrors, None if is_learned else counts[1] > counts[0])

    def is_unusual(self, example: Example) -> bool:
        is_pair = self.usually_reversed is not None and len(set(example.target_spans)) == 2
        return is_pair and _is_reversed(example) != self.usually_reversed

    def in_usual_order(self, examples: Iterable[Example]) -> list[Example]:
        return [replace(e, targets=e.targets[::-1]) if self.is_unusual(e) else e for e in examples]

    def mirrored(self, examples: Sequence[Example], logits: np.ndarray) -> np.ndarray:
        """The logits of ``examples``, given those of the same rows in the usual order."""
        places = {label: at for at, label in enumerate(self.labels)}
        columns = [places[self.mirrors.get(label, label)] for label in self.labels]
        swapped = np.array([self.is_unusual(example) for example in examples], bool)
        return np.where(swapped[:, None], logits[:, columns], logits)

    def can_answer(self, example: Example, labels: Iterable[str]) -> bool:
        return not self.is_unusual(example) or all(label in self.mirrors for label in labels)


def count_orders(rows: Sequence[Example]) -> tuple[int, int]:
    """How many have their two targets in text order, and how many reversed."""
    count = sum(map(_is_reversed, rows))
    return len(rows) - count, count


def _is_reversed(example: Example) -> bool:
    """Whether its second target comes before its first."""
    first, second = example.target_spans
    return second < first


def mirrored_labels(labels: Sequence[str]) -> dict[str, str]:
    """Pairs such as ``cause(e1,e2)`` and ``cause(e2,e1)``, ``part-whole`` and ``whole-part``, or
    ``cause ->`` and ``cause <-``. Beside any, a label such as ``other`` is its own mirror.
    """
    parts = {label: _parts(label) for label in labels}
    by_parts = {own: label for label, own in parts.items()}
    found = {x: {by_parts.get(y) for y in _reversals(parts[x])} - {None, x} for x in labels}
    mirrors = {
        label: other
        for label in labels
        for other in found[label]
        if other and len(found[label]) == len(found[other]) == 1
    }
    neutral = {label: label for label in labels if "".join(parts[label]) in _NO_RELATION}
    return neutral | mirrors if mirrors else {}


def _parts(label: str) -> tuple[str, ...]:
    """Its words, and each arrow as ``←`` or ``→``."""
    found = _PARTS.findall(label.casefold())
    return tuple("←" if x[0] == "<" else "→" if x[-1] == ">" else x for x in found)


def _reversals(parts: tuple[str, ...]) -> Iterable[tuple[str, ...]]:
    """With its arrows turned round, or with any two of its words exchanged."""
    yield tuple({"←": "→", "→": "←"}.get(part, part) for part in parts)
    for first, second in combinations(range(len(parts)), 2):
        swapped = list(parts)
        swapped[first], swapped[second] = parts[second], parts[first]
        yield tuple(swapped)
