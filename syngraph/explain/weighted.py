"""The parts of a text to which an explanation gives weights."""

from typing import NamedTuple


class WeightedWord(NamedTuple):
    """``head`` is a position among the words, or ``None`` for a root."""

    text: str
    start: int
    end: int
    head: int | None
    relation: str
    weight: float


class Phrase(NamedTuple):
    """A word together with all that depends on it."""

    text: str
    start: int
    end: int
    weight: float


class Arc(NamedTuple):
    """An edge of the tree. ``head`` and ``dependent`` are positions among the words."""

    head: int
    dependent: int
    weight: float
