"""Bytes as lines of text: the encoding is detected once, and the file is decoded as it is read."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, zip_longest

import chardet

from syngraph.errors import InputError
from syngraph.io.formats.raw_file import OLD_OFFICE_SIGNATURE, ZIP_SIGNATURE, RawFile
from syngraph.utils.limits import LINE_CHARACTERS

log = logging.getLogger(__name__)

# Unicode, and what spreadsheets save in. Given every codec, chardet picks rare ones.
_ENCODINGS = [
    *("utf-8", "utf-8-sig"),
    *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)),
    *("gb18030", "mac-roman"),
]
_CERTAIN = ("utf-8", "utf-8-sig", "utf-16", "utf-32")  # Valid UTF-8, or a byte order mark.
_NOT_TEXT = {
    ZIP_SIGNATURE: "an Office document",
    OLD_OFFICE_SIGNATURE: "an Office document",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format": "a database",
    b"ARROW1\x00": "an Arrow file",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"7z\xbc\xaf": "a 7z archive",
    b"\x1f\x8b": "compressed twice",
}
_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CODE_FENCE = re.compile(r"```\w*\r?\n(.*\n)```\s*", re.DOTALL)
_BLOCK_CHARACTERS, _SAMPLE_KILOBYTES = 1 << 18, 1_024


class TextFile:
    """A text that can be read any number of times, and is never in memory whole.

    Attributes:
        guessed_encoding: The encoding, if it had to be guessed.
    """

    def __init__(self, raw: RawFile, encoding: str | None) -> None:
        _refuse_other_formats(raw)
        self.name, self.suffix, self.disk_size = raw.name, raw.suffix, raw.disk_size
        self._raw = raw
        self._encoding, is_guess = (_codec(encoding, raw), False) if encoding else _detect(raw)
        self.guessed_encoding = self._encoding if is_guess else None

    def blocks(self) -> Iterator[str]:
        """The text in parts, each of whole lines unless one is over the limit."""
        blocks = self.verbatim_blocks()
        first = next(blocks)
        if first.startswith("```"):  # A table copied from a chat or a README.
            first += "".join(blocks)
            if fenced := _CODE_FENCE.fullmatch(first):
                first = "\n" + fenced[1]  # The blank line keeps the line numbers true.
        for block in chain([first], blocks):
            yield block.removesuffix("\x1a")  # Windows' `copy` ends the files it joins with this.

    def lines(self) -> Iterator[str]:
        """Each line with its ending. Only CR and LF end a line."""
        count = 0
        for block in self.blocks():
            lines = io.StringIO(block, newline="").readlines()
            count += len(lines)
            if lines and len(lines[-1]) >= LINE_CHARACTERS:
                raise InputError(
                    f"{self.name}, line {count:,}: it reaches the limit of {LINE_CHARACTERS:,} "
                    "characters. Give each row a line of its own."
                )
            yield from lines

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with its number, and without spaces at its edges."""
        numbered = enumerate(map(str.strip, self.lines()), start=1)
        return ((number, line) for number, line in numbered if line)

    def verbatim_blocks(self) -> Iterator[str]:
        """The text in parts, with only the byte order mark removed."""
        try:
            with self._open("strict") as text:
                blocks = iter(
                    lambda: text.read(_BLOCK_CHARACTERS) + text.readline(LINE_CHARACTERS), ""
                )
                yield next(blocks, "").lstrip("\ufeff")
                yield from blocks
        except UnicodeDecodeError:
            raise InputError(
                f"{self.name}, line {self._first_bad_line()}: this is not {self._encoding}, "
                "unlike the lines before it. Fix the line, or pass --encoding."
            ) from None

    def unclosed_quote(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: a quote opens here and is not closed at the end of its "
            'cell. Close it, and write a quote inside a text as "".'
        )

    def _first_bad_line(self) -> int:
        with self._open("replace") as replaced, self._open("ignore") as dropped:
            pairs = enumerate(zip_longest(replaced, dropped), start=1)
            return next(number for number, (one, other) in pairs if one != other)

    def _open(self, errors: str) -> io.TextIOWrapper:
        return io.TextIOWrapper(self._raw.open(), self._encoding, errors, newline="")


def note_guessed_encoding(name: str, guess: str) -> None:
    log.warning("%s is not UTF-8, and was read as %s. If wrong, pass --encoding.", name, guess)


def _detect(file: RawFile) -> tuple[str, bool]:
    """The encoding, and whether it is a guess."""
    # chardet copies all that it is given into memory, so it gets a sample after the ASCII start.
    with file.open() as stream:
        kilobytes = dropwhile(_is_plain_ascii, iter(lambda: stream.read(1_024), b""))
        sample = b"".join(islice(kilobytes, _SAMPLE_KILOBYTES + 1))  # One more shows a cut.
    encoding = chardet.detect(
        sample,
        include_encodings=_ENCODINGS,
        prefer_superset=True,
        max_bytes=_SAMPLE_KILOBYTES << 10,
        compat_names=False,
    )["encoding"]
    if sample.isascii() and not (encoding or "").startswith("utf"):
        return "utf-8", False  # ASCII is UTF-8, whatever control characters it has.
    if encoding is None:
        raise InputError(f"{file.name} is not text in a known encoding. Pass --encoding.")
    return encoding.removesuffix("-sig"), encoding not in _CERTAIN


def _is_plain_ascii(data: bytes) -> bool:
    return data.isascii() and b"\x00" not in data  # Zeros may be UTF-16.


def _codec(encoding: str, file: RawFile) -> str:
    """Python's name for what ``--encoding`` says."""
    try:
        name = io.TextIOWrapper(io.BytesIO(), codecs.lookup(encoding).name).encoding
    except LookupError:
        raise InputError(f"There is no text encoding named {encoding!r}. Try utf-8.") from None
    lacks_order = name in ("utf-16", "utf-32") and not file.start.startswith(_BYTE_ORDER_MARKS)
    return f"{name}-le" if lacks_order else name


def _refuse_other_formats(file: RawFile) -> None:
    for signature, kind in _NOT_TEXT.items():
        if file.start.startswith(signature):
            raise InputError(f"{file.name} is {kind}, not plain text. Save it as text or CSV.")
    if file.start.startswith((b"ustar\x00", b"ustar  \x00"), 257):
        raise InputError(f"{file.name} is a tar archive. Unpack it, and name the file or folder.")
