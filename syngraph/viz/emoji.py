"""Emoji of several characters, such as flags, which parsers split into several words."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

EMOJI = regex.compile(r"(?=\p{Emoji_Presentation}|\p{Emoji}[\ufe0f\p{Emoji_Modifier}])\X")


class Whole(NamedTuple):
    """A word, or the ``pieces`` of an emoji, of which ``top`` is nearest to the root.

    ``head`` is a position among the wholes.
    """

    text: str
    pieces: range
    top: int
    head: int | None


def whole_emoji(words: Sequence[str], heads: Sequence[int | None]) -> list[Whole]:
    """The same tree, with one node for each emoji."""

    def depth(at: int) -> int:
        steps = 0
        while (head := heads[at]) is not None:
            at, steps = head, steps + 1
        return steps

    runs = _runs(words)
    moved: dict[int | None, int] = {at: new for new, run in enumerate(runs) for at in run}
    tops = (min(run, key=depth) if len(run) > 1 else run[0] for run in runs)
    return [
        Whole("".join(words[run.start : run.stop]), run, top, moved.get(heads[top]))
        for run, top in zip(runs, tops, strict=True)
    ]


def name_pieces(words: Sequence[str]) -> list[str]:
    """For an axis that has a place for each: the pieces of an emoji show it whole, and numbered."""
    return [x for run in _runs(words) for x in numbered("".join(words[at] for at in run), len(run))]


def numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name} {at + 1}/{count}" for at in range(count)]


def _runs(words: Sequence[str]) -> list[range]:
    """Each word alone, but the pieces of an emoji together."""
    inside = {at for x in EMOJI.finditer("".join(words)) for at in range(x.start() + 1, x.end())}
    offsets = accumulate(map(len, words), initial=0)
    starts = (at for at, offset in enumerate(offsets) if offset not in inside)
    return [range(*ends) for ends in pairwise(starts)]
