"""A file as lines of text."""

import io
import logging
import re
from collections.abc import Iterator

from syngraph.corpus.decoding import decode
from syngraph.corpus.raw_file import RawFile

log = logging.getLogger(__name__)

_CODE_FENCE = re.compile(r"```\w*\r?\n(.*\n)```\s*", re.DOTALL)


class TextFile:
    """A decoded file, whose lines can be read more than once."""

    def __init__(self, raw: RawFile, encoding: str | None = None) -> None:
        self.name, self.suffix, self.stored = raw.name, raw.suffix, raw.stored
        text, guess = decode(raw, encoding)
        if guess:
            note_guessed_encoding(self.name, guess)
        text = text.removesuffix("\x1a")  # Windows ends the files that `copy` joins with this.
        # A table copied from a chat or a README. A blank line keeps the line numbers true.
        fenced = _CODE_FENCE.fullmatch(text)
        self.text = "\n" + fenced[1] if fenced else text

    def lines(self) -> Iterator[str]:
        """Each line with its ending. Only CR and LF end a line."""
        return io.StringIO(self.text, newline="")


def note_guessed_encoding(name: str, guess: str) -> None:
    log.warning("%s is not UTF-8, and was read as %s. --encoding names another.", name, guess)
