"""A short passage of a row, with some words marked."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from syngraph.data.example import Example
from syngraph.parsing.sentences import Span

_AROUND = 120  # Characters on each side of the marked words.


class Quote(NamedTuple):
    """``parts`` alternate between plain text and marked text, and begin with plain text."""

    row: int
    parts: list[str]

    @property
    def text(self) -> str:
        return "".join(self.parts)


def quote(example: Example, marked: Iterable[Span]) -> Quote:
    text, edges = example.text, list[int]()
    for start, end in sorted(span for span in marked if span[1] <= len(text)):
        if edges and not text[edges[-1] : start].strip():
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    first, last = (edges[0], edges[-1]) if edges else (0, _AROUND)
    # The cuts fall between words, in a script that has spaces.
    start = text.find(" ", first - _AROUND, first) + 1 or first - _AROUND if first > _AROUND else 0
    end = last + _AROUND
    if end < len(text) and (space := text.rfind(" ", last, end)) >= 0:
        end = space
    parts = [text[a:b] for a, b in zip([start, *edges], [*edges, end], strict=True)]
    parts[0] = ("…" if start else "") + parts[0]
    parts[-1] += "…" if end < len(text) else ""
    return Quote(example.row, [re.sub(r"\s+", " ", part) for part in parts])
