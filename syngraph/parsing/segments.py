"""What a long text keeps: before parsing as normalised passages, and afterwards as a tree."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import regex

from syngraph.config import Keep, ParsingConfig
from syngraph.errors import option
from syngraph.tree import Tree
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_HEAD_SHARE = 128 / 510  # Guo keeps the first 128 tokens and the last 382.

Span = tuple[int, int]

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

    def tree(self, passage_trees: Sequence[Tree]) -> Tree:
        """The forest of the whole text, from the tree of each passage."""
        pairs = zip(self.passages, passage_trees, strict=True)
        placed = [replace(tree, spans=passage.placed(tree)) for passage, tree in pairs]
        whole = placed[0] if len(placed) == 1 else Tree.from_sentences("", map(Tree.rows, placed))
        return replace(whole, text=self.text, cut=self.cut)


def excerpt(text: str, limit: ParsingConfig, targets: Sequence[Span] = ()) -> Excerpt:
    """Keep about ``max_words`` words. A parser finds more, so ``truncate_tree`` follows."""
    words = list(_rough_words(text))
    kept = [words[at] for at in _kept(words, limit, targets)]

    paragraphs: list[list[Span]] = []
    previous_end = 0
    for start, end in kept:
        gap = text[previous_end:start]
        if not paragraphs or gap.strip() or _BLANK_LINE.search(gap):
            paragraphs.append([(start, end)])
        elif gap:
            paragraphs[-1].append((start, end))
        else:
            paragraphs[-1][-1] = (paragraphs[-1][-1][0], end)
        previous_end = end
    return Excerpt(text, [_passage(text, spans) for spans in paragraphs], cut=kept != words)


def _rough_words(text: str) -> Iterator[Span]:
    for run in _RUN.finditer(text):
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


def note_truncated(
    count: int, limit: ParsingConfig, *, by_encoder: bool = False, targets: bool = False
) -> None:
    if count:
        log.warning(
            "Truncated %s to fit %s%s, keeping the %s.",
            plural(count, "long text"),
            option("max_words", limit.max_words),
            " and the encoder's tokens" if by_encoder else "",
            "words around the targets" if targets else limit.keep.replace("-", " "),
        )
