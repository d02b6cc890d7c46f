"""Formatting values for messages."""

import difflib
import re
from collections.abc import Iterable

import regex
from rich.cells import cell_len, set_cell_size

UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
"""Control characters, the marks that reverse what follows them, and what XML forbids."""


def printable(text: str) -> str:
    """One line, with control characters written as escapes such as ``\\x1b``."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def ellipsize(text: str, width: int) -> str:
    text = printable(" ".join(text.split()))
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def ellipsize_middle(name: str, width: int) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    letters, half = regex.findall(r"\X", printable(" ".join(name.split()))), (width - 1) // 2
    return "".join(letters if len(letters) <= width else [*letters[:half], "…", *letters[-half:]])


def plural(count: int, noun: str) -> str:
    """``1 row``, ``1,200 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def megabytes(size: int) -> str:
    """Rounded up, so that only 0 bytes give ``0 MB``."""
    return f"{-(-size >> 20):,} MB"


def signed(weight: float) -> str:
    return f"{weight:+z.2f}"


def points(difference: float) -> str:
    """A difference between two fractions, in percentage points."""
    return f"{100 * difference:+z.1f}"


def quote_list(items: Iterable[object], most: int = 8) -> str:
    """The first few items as Python writes them, so that spaces and escapes show."""
    shown = [text if len(text) <= 50 else f"{text[:47]}..." for text in map(repr, items)]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """The nearest of ``choices`` as a question, or else the choices themselves."""
    choices = list(choices)
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(wrong.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Choose from {quote_list(choices, most=20)}."
