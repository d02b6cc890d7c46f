"""The spans that a row's label is about, and finding them in its text."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import NamedTuple

import regex

from syngraph.errors import InputError
from syngraph.parsing.sentences import Span
from syngraph.tree import Tree, Word
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.limits import TARGET_CHARACTERS

log = logging.getLogger(__name__)

MAX_TARGETS = 2
TARGET_COLUMNS = ("target", "target2")
"""What the targets' columns are called where a file gives them no names."""
_BEFORE_APPENDED = "\n\n"  # It starts a sentence, and leaves the text's own tree as it was.
# In these scripts no space ends a word, so a match may end anywhere.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WITHIN_WORD = regex.compile(rf"(?V1)(?<=[\w--[{_UNSPACED}]])[\w--[{_UNSPACED}]]")
# Each typographic mark and the one that a keyboard has for it. No position moves.
_KEYBOARD_MARKS = str.maketrans(
    dict.fromkeys("‘’‚‛‹›ʼ′´`＇", "'")
    | dict.fromkeys("“”„‟«»″＂", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58\ufe63\uff0d", "-")
)


class Target(NamedTuple):
    """``start`` and ``end`` count characters. Both are ``None`` if it is not in the text.

    ``Target("")`` stands for one that a row left blank.
    """

    text: str
    start: int | None = None
    end: int | None = None


class TargetLocator:
    """Places targets in their texts, and counts the rows in which that was a guess."""

    def __init__(self) -> None:
        self._ambiguous: dict[int, None] = {}
        self._absent: dict[int, None] = {}

    def locate(self, text: str, given: object, row: int, place: str) -> Target:
        """``given`` is the target's words, or its ``(start, end)``. Errors name ``place``."""
        match given:
            case str() if not given.strip():
                return Target("")
            case str():
                check_target_length(len(given.strip()), place)
                return self._search(text, given.strip(), row)
            case [Integral() as start, Integral() as end]:
                return _at_offsets(text, int(start), int(end), place)
        raise InputError(
            f"{place}: a target is a string or (start, end), and not {quote_list([given])}."
        )

    def note_guesses(self, name: str) -> None:
        for rows, what in (
            (self._ambiguous, "occurs several times, so the first is taken"),
            (self._absent, "is not in the text, so it is read after it"),
        ):
            if rows:
                count, some = plural(len(rows), "row"), quote_list(rows, 5)
                log.warning("%s: in %s the target %s: row %s.", name, count, what, some)

    def _search(self, text: str, words: str, row: int) -> Target:
        matches = _whole_word_matches(text, words)
        if (first := next(matches, None)) is None:
            self._absent[row] = None
            return Target(words)
        if any(matches):
            self._ambiguous[row] = None
        return Target(text[slice(*first)], *first)


def check_target_length(length: int, place: str) -> None:
    if length > TARGET_CHARACTERS:
        raise InputError(
            f"{place}: the target has {length:,} characters, and the limit is "
            f"{TARGET_CHARACTERS:,}. Give only the words that the label is about."
        )


def plain_spelling(text: str) -> str:
    """Without differences of case, spacing, composed accents, or the style of quotes and dashes."""
    folded = unicodedata.normalize("NFC", text).casefold().replace("…", "...").replace("--", "-")
    return " ".join(folded.translate(_KEYBOARD_MARKS).split())


def spelled_alike(first: str, second: str) -> bool:
    return plain_spelling(first).replace(" ", "") == plain_spelling(second).replace(" ", "")


def is_whole_words(text: str, start: int, end: int) -> bool:
    """Whether the offsets are within the text, and neither at a space nor inside a word."""
    if not 0 <= start < end <= len(text) or text[start].isspace() or text[end - 1].isspace():
        return False
    return not any(_WITHIN_WORD.match(text, edge) for edge in (start, end))


def with_appended(text: str, targets: Sequence[Target]) -> tuple[str, list[Span]]:
    """The text followed by the targets that it lacks, and each target's span in that."""
    spans = []
    for words, start, end in targets:
        if start is None or end is None:
            text += _BEFORE_APPENDED + words if words else ""
            start, end = len(text) - len(words), len(text)
        spans.append((start, end))
    return text, spans


def tree_with_appended(tree: Tree, targets: Sequence[Target]) -> Tree:
    """For a tree that a file brought. With no parser at hand, each target is one word."""
    text, spans = with_appended(tree.text, targets)
    added = [[Word(text[a:b], (a, b), None, "", "")] for a, b in spans if b > a >= len(tree.text)]
    return Tree.from_sentences(text, [tree.rows(), *added]) if added else tree


def describe_targets(targets: Sequence[Target]) -> str:
    return " → ".join(target.text for target in targets)


def _at_offsets(text: str, start: int, end: int, place: str) -> Target:
    if not 0 <= start < end <= len(text):
        raise InputError(
            f"{place}: the target's offsets, {start} and {end}, do not fit a text of "
            f"{plural(len(text), 'character')}. They count from 0, and the end is excluded."
        )
    check_target_length(end - start, place)
    return Target("") if text[start:end].isspace() else Target(text[start:end], start, end)


def _whole_word_matches(text: str, words: str) -> Iterator[Span]:
    typed = words.replace("…", "...").replace("—", "--")
    forms = {words, typed, typed.replace("...", "…").replace("--", "—")}
    forms |= {unicodedata.normalize(kind, form) for form in forms for kind in ("NFC", "NFD")}
    text, forms = text.translate(_KEYBOARD_MARKS), {x.translate(_KEYBOARD_MARKS) for x in forms}
    pattern = "|".join(r"\s+".join(map(re.escape, form.split())) for form in sorted(forms))
    # A lookahead, or a match that fails the test below could hide one that overlaps it.
    for found in re.finditer(f"(?=({pattern}))", text, re.IGNORECASE):
        if is_whole_words(text, *found.span(1)):
            yield found.span(1)
