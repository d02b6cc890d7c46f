"""A file as lines of text."""

import io
import logging
import re
from collections.abc import Iterator
from itertools import chain

from syngraph.corpus.decoding import decode
from syngraph.corpus.raw_file import RawFile

log = logging.getLogger(__name__)

_CODE_FENCE = re.compile(r"```\w*\r?\n(.*\n)```\s*", re.DOTALL)


class TextFile:
    """A decoded file, whose lines can be read more than once."""

    def __init__(self, raw: RawFile, encoding: str | None = None) -> None:
        self.name, self.suffix, self.stored = raw.name, raw.suffix, raw.stored
        self._blocks, guess = decode(raw, encoding)
        if guess:
            note_guessed_encoding(self.name, guess)
        # A table copied from a chat or a README. A blank line keeps the line numbers true.
        may_be = self._blocks[0].startswith("```")
        if may_be and (fenced := _CODE_FENCE.fullmatch("".join(self.blocks()))):
            self._blocks = ["\n" + fenced[1]]

    def blocks(self) -> Iterator[str]:
        """The text in parts, each of whole lines."""
        for number, block in enumerate(self._blocks, start=1):
            # Windows ends the files that `copy` joins with this.
            yield block.removesuffix("\x1a") if number == len(self._blocks) else block

    def lines(self) -> Iterator[str]:
        """Each line with its ending. Only CR and LF end a line."""
        return chain.from_iterable(io.StringIO(block, newline="") for block in self.blocks())


def note_guessed_encoding(name: str, guess: str) -> None:
    log.warning("%s is not UTF-8, and was read as %s. --encoding names another.", name, guess)
