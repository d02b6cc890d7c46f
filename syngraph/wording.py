"""Pieces of messages."""

import difflib
from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """``1 row``, ``1,200 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items as Python writes them, so that spaces and escapes show."""
    shown = [text if len(text) <= 50 else f"{text[:47]}..." for text in map(repr, items)]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """The nearest of ``choices`` as a question, or else the choices themselves."""
    choices = list(choices)
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(wrong.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Choose from {listed(choices, most=20)}."
