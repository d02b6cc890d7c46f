"""A tree's words as ids: rows of a table of word vectors, or an encoder's subword tokens."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, compress, islice, pairwise, repeat
from typing import ClassVar, NamedTuple

import numpy as np
import regex
import tokenizers

from syngraph.config import Keep
from syngraph.errors import InputError
from syngraph.parsing.segments import (
    nearest,
    overlapping,
    overlapping_ranges,
    truncate,
    window_starts,
)
from syngraph.parsing.sentences import Span, sentences
from syngraph.tree import Tree

_TEXTS_AT_ONCE = 512
_NO_CHARACTER = "\U0010fffd"
_MEANINGFUL = regex.compile(r"[\p{L}\p{So}]")  # Letters, and symbols such as emoji.
_PLAIN_WORD = regex.compile(r"\w+|\S")


class Tokens(NamedTuple):
    """One text as the features read it.

    Attributes:
        ids: ``(tokens,)``, with an encoder's special tokens.
        spans: ``(words, 2)``: the start and end in ``ids`` of the tokens that overlap each
            word. A subword may serve two words, and an invisible word may have none.
        truncated: Whether tokens were left out to meet the limit.
        windows: How many of the ``ids`` each window has. An encoder reads one at a time.
    """

    ids: np.ndarray
    spans: np.ndarray
    windows: list[int]
    truncated: bool = False


@dataclass(frozen=True)
class WordTokenizer:
    """``rows`` counts from 1, since row 0 is the unknown word's. Words may share a row."""

    rows: dict[str, int]
    unknown: ClassVar[int] = 0

    def plain_ids(self, texts: Iterable[str]) -> list[list[int]]:
        """For texts that no parser has split."""
        return [list(map(self._row, _PLAIN_WORD.findall(_normalized(text)))) for text in texts]

    def encode(
        self, trees: Iterable[Tree], targets: Iterable[Sequence[Span]] = ()
    ) -> Iterator[Tokens]:
        for tree in trees:
            ids = list(map(self._row, tree.words))
            spans = np.arange(len(ids))[:, None] + np.arange(2)
            yield Tokens(np.array(ids, np.int64), spans, [len(ids)])

    def may_truncate(self, tree: Tree) -> bool:
        return False

    def unreadable(self, trees: Sequence[Tree]) -> list[bool]:
        """Which have words, and a vector for none of them."""
        words = (list(filter(_MEANINGFUL.search, tree.words)) for tree in trees)
        return [bool(own) and not any(map(self._row, own)) for own in words]

    def _row(self, word: str) -> int:
        return next(filter(None, map(self.rows.get, spellings(word))), 0)


@dataclass(frozen=True)
class SubwordTokenizer:
    """``limit`` counts the special tokens too, and those of the ``prefix``.

    With a ``window``, a longer text is split, and each part gets those tokens.
    """

    tokenizer: tokenizers.Tokenizer
    limit: int
    keep: Keep
    prefix: str = ""
    window: int = 0

    def encode(
        self, trees: Iterable[Tree], targets: Iterable[Sequence[Span]] = ()
    ) -> Iterator[Tokens]:
        """A text that is too long keeps the tokens around its ``targets``, if it has any."""
        self._configure()
        texts = (
            self._text(tree, spans)
            for tree, spans in zip(trees, chain(targets, repeat(())), strict=False)
        )
        while chunk := list(islice(texts, _TEXTS_AT_ONCE)):
            encodings = self.tokenizer.encode_batch([text for text, *_ in chunk])
            for encoding, placed in zip(encodings, chunk, strict=True):
                yield self._align(encoding, *placed)

    def plain_ids(self, texts: Iterable[str]) -> list[list[int]]:
        """For texts that no parser has split. They get no prefix, special tokens or limit."""
        self._configure()
        encode = self.tokenizer.encode_batch_fast
        return [x.ids for x in encode(list(map(_normalized, texts)), add_special_tokens=False)]

    @property
    def unknown(self) -> int | None:
        """The id of the token that stands for unknown characters."""
        with suppress(Exception):  # A tokenizer of bytes has no such token.
            [token] = self.tokenizer.model.tokenize(_NO_CHARACTER)
            return int(token.id)
        return None

    def may_truncate(self, tree: Tree) -> bool:
        """A token is a byte or more, so a short text needs no tokenizing to be sure."""
        return not self.window and 2 * len((self.prefix + tree.text).encode()) > self.limit - 4

    def unreadable(self, trees: Sequence[Tree]) -> list[bool]:
        """Which have most of their letters and emoji in unknown tokens."""
        unknown = self.unknown

        def is_unreadable(tree: Tree) -> bool:
            text = self._text(tree, ())[0].removeprefix(self.prefix.strip())
            encoding = self.tokenizer.encode(text)
            spans = compress(encoding.offsets, (x == unknown for x in encoding.ids))
            lost = sum(len(_MEANINGFUL.findall(text[start:end])) for start, end in spans)
            return lost > 0 and 2 * lost > len(_MEANINGFUL.findall(text))

        return [not tree.text.isascii() and is_unreadable(tree) for tree in trees]

    def _configure(self) -> None:
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # A literal [SEP] is text like any other.

    def _text(self, tree: Tree, targets: Sequence[Span]) -> tuple[str, list[Span], list[Span]]:
        """The text that a tree covers, in NFC with single spaces, and its words' and its targets'
        spans in that.
        """
        parts, previous_end = [self.prefix.strip()], -1
        length = len(parts[0])
        placed: dict[Span, Span] = {}
        for start, end in dict.fromkeys(tree.spans):  # The words of a contraction share a span.
            gap = " " if length and start > previous_end else ""
            word = unicodedata.normalize("NFC", tree.text[start:end])
            parts.append(gap + word)
            length, previous_end = length + len(parts[-1]), end
            placed[start, end] = (length - len(word), length)
        words = [placed[span] for span in tree.spans]
        members = map(np.flatnonzero, overlapping(tree.spans, targets).T) if targets else ()
        return "".join(parts), words, [(words[x[0]][0], words[x[-1]][1]) for x in members if len(x)]

    def _align(
        self, encoding: tokenizers.Encoding, text: str, words: list[Span], targets: list[Span]
    ) -> Tokens:
        ids, offsets = encoding.ids, encoding.offsets
        plain = [at for at, special in enumerate(encoding.special_tokens_mask) if not special]
        prefix = len(self.prefix.strip())
        content = [at for at in plain if not prefix or offsets[at][1] > prefix]
        first, last = (content[0], content[-1] + 1) if content else (0, 0)
        limit = min(self.limit, self.window or self.limit)
        if (budget := limit - (len(ids) - len(content))) < 1:
            raise InputError(
                "features.prefix takes all the tokens of a text. Raise features.max_pieces, or "
                "features.window."
            )
        if self.window or len(content) <= budget:
            kept = content
        elif targets:
            mask = overlapping([offsets[at] for at in content], targets)
            kept = [content[at] for at in nearest(mask, budget)]
        else:
            kept = truncate(content, budget, self.keep)

        kept_spans = [offsets[at] for at in kept]
        low, high = overlapping_ranges(words, kept_spans)
        opening, closing, cuts = ids[:first], ids[last:], [0]
        if len(kept) > budget:
            sentence_starts, _ = overlapping_ranges(sentences(text), kept_spans)
            cuts = window_starts(len(kept), budget, [sentence_starts.tolist(), low.tolist()])
            # Each token moves by the special tokens of the windows before its own.
            added = len(opening) + len(closing)
            low = low + added * np.searchsorted(cuts[1:], low, side="right")
            high = high + added * np.searchsorted(cuts[1:], high, side="left")
        windows = [
            # A tokenizer without special tokens gives an empty text nothing to attend to.
            [*opening, *(ids[at] for at in kept[start:end]), *closing] or [0]
            for start, end in pairwise([*cuts, len(kept)])
        ]
        return Tokens(
            ids=np.fromiter(chain(*windows), np.int64),
            spans=first + np.stack([low, np.maximum(low, high)], axis=1),
            truncated=len(kept) < len(content),
            windows=list(map(len, windows)),
        )


TreeTokenizer = WordTokenizer | SubwordTokenizer


def spellings(word: str) -> tuple[str, ...]:
    """The keys to look a word up by, best first."""
    straight = word.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return word, straight, word.lower(), straight.lower()


def _normalized(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))
