"""Where a text's sentences begin and end. It goes by punctuation, so it needs no parser.

A false break can part a target from what is said of it, so a doubtful break is not taken.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter

import regex

Span = tuple[int, int]

_MOST_CHARACTERS = 1_000  # Transcripts and lists may have no punctuation at all.
_WRAPPED_LINE = 50
_ABBREVIATIONS = """
    mr mrs ms dr prof rev st mt jr sr vs approx inc co corp ltd sen rep gov
    gen col maj capt lt sgt cpl adm cmdr
""".split()
_CLOSERS = r"""[\p{Pe}\p{Pf}"']*+"""
_BREAK = regex.compile(
    rf"""
    (?<! \p{{STerm}} | … ) (?:
        (?: \.\.++ | …++ ) {_CLOSERS} (?= \s++ \p{{Lu}} )
        | (?<! \b (?: \p{{L}} | (?i: {"|".join(_ABBREVIATIONS)} ) ) (?<! ['’] \p{{L}} ) )
            \. {_CLOSERS} (?= \s )
        | \.*+ [!?] [.!?]*+ {_CLOSERS} (?= \s )
        | (?<= \p{{Ll}}{{3}} ) [.!?] (?= \p{{Lu}} \p{{Ll}} )
        | [\p{{STerm}}--[.!?]]++ {_CLOSERS}
    )
    | \n (?= [^\S\n]*+ [^\p{{L}}\p{{N}}\s] | [^\S\n]*+ \n | [^\S\n]*+ \d++ [.)] \s ) | \u2029
    | (?<! [^\n]{{{_WRAPPED_LINE}}} | , \r? | \b \p{{Ll}}{{1,3}} \r? ) \n (?= [^\S\n]*+ \p{{Lu}} )
    | (?<! > ) (?= <br \s? /? > )
    """,
    regex.VERBOSE | regex.VERSION1,
)
# As in "12 oz. of it" or "(wow!) was": after a short word or any mark but a full stop.
# In tokenized text, a mark that stands alone belongs to no abbreviation.
_DOUBTFUL = regex.compile(r"(?<!\p{L}{4}\.|\n|\s[.!])\s++[\p{Ll}\d]")
_CONTINUATION = regex.compile(r"[^\S\n]*+[,;)]")
_CONTENT = regex.compile(r"\S(?:.*\S)?", regex.DOTALL)
_CAPITAL = regex.compile(r"\W{0,20}+\p{Lu}")


@lru_cache(maxsize=4)  # A text's targets each ask in turn.
def sentences(text: str) -> tuple[Span, ...]:
    """In order, without the spaces around them. A very long one comes in parts."""
    starts = [0]
    for found in _BREAK.finditer(text):
        # In a text without capitals, a lower-case word may well begin a sentence.
        is_doubtful = _DOUBTFUL.match(text, found.end()) and _CAPITAL.match(text, starts[-1])
        if not (is_doubtful or _CONTINUATION.match(text, found.end())):
            starts.append(found.end())
    parts = (
        x
        for span in zip(starts, [*starts[1:], len(text)], strict=True)
        for x in _parts(text, *span)
    )
    return tuple(own.span() for part in parts if (own := _CONTENT.search(text, *part)))


def sentence_at(text: str, character: int) -> Span:
    """The sentence that has this character, which is not a space."""
    found = sentences(text)
    return found[bisect_right(found, character, key=itemgetter(0)) - 1]


def _parts(text: str, start: int, end: int) -> Iterator[Span]:
    while (limit := start + _MOST_CHARACTERS) < end:
        places = (
            text.rfind(mark, start + _MOST_CHARACTERS // 2, limit) for mark in ("\n", ", ", " ")
        )
        stop = next((at + 1 for at in places if at >= 0), limit)
        yield start, stop
        start = stop
    yield start, end
