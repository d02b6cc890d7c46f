"""Where a text's sentences begin and end. It goes by punctuation, so it needs no parser."""

from functools import lru_cache

import regex

Span = tuple[int, int]

_ABBREVIATIONS = "mr mrs ms dr prof st mt jr sr vs approx inc co corp ltd gen sen rep gov".split()
_CLOSERS = r"""[\p{Pe}\p{Pf}"']*+"""
_BREAK = regex.compile(
    rf"""
    (?<!\p{{STerm}}|…) (?:
        (?: \.\.++ | …++ ) {_CLOSERS} (?= \s++ \p{{Lu}} )
        | (?<! \b (?: \p{{L}} | (?i: {"|".join(_ABBREVIATIONS)} ) ) (?<! ['’] \p{{L}} ) )
            \. {_CLOSERS} (?= \s )
        | \.*+ [!?] [.!?]*+ {_CLOSERS} (?= \s )
        | [\p{{STerm}}--[.!?]]++ {_CLOSERS}
    )
    | \n (?= [^\S\n]*+ [^\p{{Ll}}\s] | [^\S\n]*+ \n ) | \u2029
    """,
    regex.VERBOSE | regex.VERSION1,
)
_CONTENT = regex.compile(r"\S(?:.*\S)?", regex.DOTALL)


@lru_cache(maxsize=4)  # A text's targets each ask in turn.
def sentences(text: str) -> tuple[Span, ...]:
    """In order, without the spaces around them.

    A line break ends a sentence unless the next line starts in lower case, as wrapped lines do.
    """
    ends = [found.end() for found in _BREAK.finditer(text)]
    found = map(_CONTENT.search, [text] * (len(ends) + 1), [0, *ends], [*ends, len(text)])
    return tuple(each.span() for each in found if each)
