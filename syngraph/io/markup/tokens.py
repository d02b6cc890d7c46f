"""A text that is given as a list of tokens. It is read with a space between them."""

from collections.abc import Sequence
from itertools import accumulate

from syngraph.data.table import Cell, Table
from syngraph.errors import InputError
from syngraph.io.formats.headers import TOKEN_NAMES
from syngraph.io.markup.cells import FirstItems, items_in, numbered, with_cells
from syngraph.utils.formatting import plural


class Tokens:
    def __init__(self, words: Sequence[str], place: str) -> None:
        self.text, self.count, self._place = " ".join(words), len(words), place
        self._starts = list(accumulate((len(word) + 1 for word in words), initial=0))

    @classmethod
    def in_cell(cls, cell: Cell, place: str) -> "Tokens":
        return cls(list(map(str, items_in(cell, place))), place)

    def offsets(self, first: int | None, stop: int | None) -> tuple[int, int]:
        """The characters of the tokens from ``first`` up to, but not including, ``stop``."""
        if first is None or stop is None or not 0 <= first < stop <= self.count:
            raise InputError(
                f"{self._place}: a span's token indexes do not fit a text of "
                f"{plural(self.count, 'token')}. They are whole numbers, and count from 0."
            )
        return self._starts[first], self._starts[stop] - 1


def tokens_column(first: FirstItems) -> str | None:
    names = (x for x in first if x.lower() in (*TOKEN_NAMES, "text", "sentence"))
    return next((name for name in names if isinstance(first[name], str)), None)


def with_joined_tokens(table: Table, column: str) -> Table:
    texts = (Tokens.in_cell(cell, place).text for place, [cell] in numbered(table, column))
    return with_cells(table, column, texts)
