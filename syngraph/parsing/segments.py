"""The one place that cuts a text: to an extent, to a limit, and into an encoder's windows."""

import logging
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import TypeVar

import numpy as np
import regex

from syngraph.config import Keep, ParsingConfig
from syngraph.errors import option
from syngraph.parsing.sentences import Span, sentences
from syngraph.tree import Tree
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_HEAD_SHARE = 128 / 510  # Guo keeps the first 128 tokens and the last 382.

_PASSAGE_WORDS = 1_000  # A parser holds a whole passage in memory.

# Chinese, Japanese and Thai have no spaces, so a long run counts as a word every few
# characters. In ASCII, it must be longer than most links are.
_UNSPACED_RUN, _UNSPACED_ASCII_RUN, _UNSPACED_WORD = 30, 200, 4
_RUN = re.compile(r"\S+")
_BLANK_LINE = re.compile(r"\n\s*\n|\r[^\S\n]*\r|\u2029")
_GRAPHEME = regex.compile(r"\X")


def overlapping(spans: Sequence[Span], others: Sequence[Span]) -> np.ndarray:
    """``(spans, others)``: whether the two share a character."""
    ours, theirs = (np.array(each, np.int64).reshape(-1, 2) for each in (spans, others))
    shared: np.ndarray = (ours[:, :1] < theirs[:, 1]) & (theirs[:, 0] < ours[:, 1:])
    return shared


def overlapping_ranges(
    spans: Sequence[Span], others: Sequence[Span]
) -> tuple[np.ndarray, np.ndarray]:
    """For each of ``spans``, the start and the end of the positions of the ``others`` that share a
    character with it. The others must be in order.
    """
    starts, ends = np.maximum.accumulate(np.array(others, np.int64).reshape(-1, 2)).T
    ours = np.array(spans, np.int64).reshape(-1, 2)
    first = np.searchsorted(ends, ours[:, 0], side="right")
    return first, np.maximum(first, np.searchsorted(starts, ours[:, 1], side="left"))


def nearest(target_mask: np.ndarray, limit: int) -> list[int]:
    """In order, the ``limit`` positions that are in the targets or nearest to them.

    If the targets alone are too many, each keeps its start.
    """
    positions = np.arange(len(target_mask))
    ranks = np.full(len(positions), np.inf)
    for target in target_mask.T:
        if len(own := positions[target]):
            distances = np.abs(positions - positions.clip(own[0], own[-1]))
            ranks = np.minimum(ranks, np.where(target, positions - own[0] - len(ranks), distances))
    return sorted(np.argsort(ranks, kind="stable")[:limit].tolist())


def truncate(items: Sequence[Item], limit: int, keep: Keep) -> list[Item]:
    """At most ``limit`` of ``items``, in order."""
    if len(items) <= limit or keep == "head":
        return list(items[:limit])
    head = round(limit * _HEAD_SHARE)
    return [*items[:head], *items[head - limit :]]


def window_starts(count: int, size: int, breaks: Sequence[Sequence[int]]) -> list[int]:
    """Where each window of at most ``size`` items starts, for ``count`` items in all.

    Each ends as late as it can at one of the first list of ``breaks``, or else of the next.
    """
    starts = [0]
    while (limit := starts[-1] + size) < count:
        latest = (own[at - 1] for own in breaks if (at := bisect_right(own, limit)))
        starts.append(next((at for at in latest if at > starts[-1]), limit))
    return starts


def tree_within(tree: Tree, extent: Span) -> Tree:
    """The words that start in ``extent``. Leaving out the others is no truncation."""
    first, last = (bisect_left(tree.spans, edge, key=itemgetter(0)) for edge in extent)
    if last - first == len(tree):
        return tree
    return replace(tree.keeping(range(first, last)), cut=tree.cut)


def truncate_tree(tree: Tree, limit: ParsingConfig, targets: Sequence[Span] = ()) -> Tree:
    """At most ``max_words`` words, unless the targets alone have more."""
    if len(tree) <= limit.max_words:
        return tree
    return tree.keeping(_kept(tree.spans, limit, targets))


def _kept(words: Sequence[Span], limit: ParsingConfig, targets: Sequence[Span]) -> list[int]:
    if not targets or len(words) <= limit.max_words:
        return truncate(range(len(words)), limit.max_words, limit.keep)
    mask = overlapping(words, targets)
    return nearest(mask, max(limit.max_words, mask.any(1).sum()))


@dataclass(frozen=True)
class Passage:
    """A paragraph in NFC with single spaces.

    Attributes:
        origins: The span that each character came from, or where all start if they are as given.
    """

    text: str
    origins: list[Span] | int

    def placed(self, tree: Tree) -> tuple[Span, ...]:
        """The spans of its tree's words in the text as it was given."""
        origins = self.origins
        if isinstance(origins, int):
            return tuple((start + origins, end + origins) for start, end in tree.spans)
        return tuple((origins[start][0], origins[end - 1][1]) for start, end in tree.spans)


@dataclass(frozen=True)
class Excerpt:
    """The passages of a text that are worth parsing."""

    text: str
    passages: list[Passage]
    cut: bool

    def __len__(self) -> int:
        return sum(len(passage.text) for passage in self.passages)

    def tree(self, passage_trees: Sequence[Tree]) -> Tree:
        """The forest of the whole text, from the tree of each passage."""
        pairs = zip(self.passages, passage_trees, strict=True)
        placed = [replace(tree, spans=passage.placed(tree)) for passage, tree in pairs]
        whole = placed[0] if len(placed) == 1 else Tree.from_sentences("", map(Tree.rows, placed))
        return replace(whole, text=self.text, cut=self.cut)


def excerpt(
    text: str, limit: ParsingConfig, targets: Sequence[Span] = (), extent: Span | None = None
) -> Excerpt:
    """Keep about ``max_words`` words. A parser finds more, so ``truncate_tree`` follows."""
    words = list(_rough_words(text, extent or (0, len(text))))
    kept = [words[at] for at in _kept(words, limit, targets)]

    paragraphs: list[list[Span]] = []
    previous_end = kept[0][0] if kept else 0
    openings = {start for start, _ in sentences(text)} if len(kept) > _PASSAGE_WORDS else set()
    for start, end in kept:
        gap = text[previous_end:start]
        most = _PASSAGE_WORDS if start in openings else 2 * _PASSAGE_WORDS
        if not paragraphs or len(paragraphs[-1]) >= most or gap.strip() or _BLANK_LINE.search(gap):
            paragraphs.append([(start, end)])
        elif gap:
            paragraphs[-1].append((start, end))
        else:
            paragraphs[-1][-1] = (paragraphs[-1][-1][0], end)
        previous_end = end
    return Excerpt(text, [_passage(text, spans) for spans in paragraphs], cut=kept != words)


def _rough_words(text: str, extent: Span) -> Iterator[Span]:
    for run in _RUN.finditer(text, *extent):
        start, end = run.span()
        if end - start <= (_UNSPACED_ASCII_RUN if run[0].isascii() else _UNSPACED_RUN):
            yield start, end
        else:
            starts = range(start, end, _UNSPACED_WORD)
            yield from ((left, min(end, left + _UNSPACED_WORD)) for left in starts)


def _passage(text: str, spans: list[Span]) -> Passage:
    given = text[spans[0][0] : spans[-1][1]]
    if given == " ".join(given.split()) and unicodedata.is_normalized("NFC", given):
        return Passage(given, spans[0][0])
    pieces: list[str] = []
    origins: list[Span] = []
    for start, end in spans:
        if unicodedata.is_normalized("NFC", text[start:end]):
            pieces.append(text[start:end])
            origins += zip(range(start, end), range(start + 1, end + 1), strict=True)
        else:
            for grapheme in _GRAPHEME.finditer(text, start, end):
                pieces.append(unicodedata.normalize("NFC", grapheme[0]))
                origins += [grapheme.span()] * len(pieces[-1])
        pieces.append(" ")
        origins.append((end, end))
    return Passage("".join(pieces[:-1]), origins[:-1])


def note_truncated(count: int, limit: ParsingConfig, *, by_encoder: bool = False) -> None:
    if count:
        log.warning(
            "Truncated %s to fit %s%s.",
            plural(count, "long text"),
            option("max_words", limit.max_words),
            " and the encoder's token limit" if by_encoder else "",
        )
