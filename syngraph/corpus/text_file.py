"""Bytes to lines, whatever the encoding and whether or not they are gzipped."""

import codecs
import gzip
import io
import logging
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from syngraph.errors import InputError

log = logging.getLogger(__name__)

STANDARD_INPUT = Path("-")

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8",
}
_CODE_FENCE = re.compile(r"```\w*\r?\n(.*\n)```\s*", re.DOTALL)
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
_WESTERN = "àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ‘’‚“”„«»–—…•·€£¥¢©®™°±×½¼¾¿¡ºª´§\xa0\xad"
# What spreadsheets save in. Given every codec, the detector picks exotic ones for short files.
_LEGACY_ENCODINGS = [
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)),
    "gb18030",
    "mac_roman",
]


class TextFile:
    """A decoded file, whose lines can be read more than once."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        text = self._decode(self._read(path), encoding).lstrip("\ufeff")
        # A table copied from a chat or a README. A blank line keeps the line numbers true.
        fenced = _CODE_FENCE.fullmatch(text)
        self._text = "\n" + fenced[1] if fenced else text

    def lines(self) -> Iterator[str]:
        """Each line with its ending. Only CR and LF end a line."""
        return io.StringIO(self._text, newline="")

    def _read(self, path: Path) -> bytes:
        try:
            data = sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
            if data.startswith(b"\x1f\x8b"):
                data = gzip.decompress(data)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{self.name} is a damaged gzip file. Copy it again.") from None
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from None
        for signature, kind in _NOT_TEXT.items():
            if data.startswith(signature):
                raise InputError(f"{self.name} is {kind}, not text. Save the table as CSV.")
        return data

    def _decode(self, data: bytes, encoding: str | None) -> str:
        encoding = encoding or _unicode_encoding(data) or self._legacy_encoding(data)
        try:
            return data.decode(encoding)
        except LookupError:
            raise InputError(f"There is no text encoding named {encoding!r}.") from None
        except UnicodeDecodeError as error:
            line = data[: error.start].decode(encoding, "replace").count("\n") + 1
            raise InputError(
                f"{self.name}, line {line}: this is not {encoding}, unlike the lines before it. "
                "Mend the line, or pass --encoding."
            ) from None

    def _legacy_encoding(self, data: bytes) -> str:
        unusual = b"\n".join(line for line in data.splitlines() if not line.isascii())
        guess = "cp1252" if _reads_as_western(unusual) else _detect(unusual)
        if guess is None:
            raise InputError(f"{self.name} is not text in a known encoding. Pass --encoding.")
        log.warning(
            "%s is not UTF-8, and was read as %s. --encoding names another.", self.name, guess
        )
        return guess


def _unicode_encoding(data: bytes) -> str | None:
    for marks, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(marks):
            return encoding
    # Without its mark, UTF-16 shows as zeros on one side: commas and line breaks have them.
    start = data[:4096]
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if abs(even - odd) > max(2, len(start) / 20):
        return "utf-16-be" if even > odd else "utf-16-le"
    # UTF-8 with a few bad bytes is still UTF-8: any other reading would garble all the rest.
    text = data.decode("utf-8", "ignore")
    bad_bytes = len(data) - len(text.encode())
    good_characters = len(text) - len(text.encode("ascii", "ignore"))
    return "utf-8" if good_characters >= bad_bytes else None


def _reads_as_western(data: bytes) -> bool:
    """Whether Windows-1252 gives only the letters and signs of the languages that use it."""
    text = data.decode("cp1252", "replace")
    unusual = [character for character in text.lower() if not character.isascii()]
    western = sum(character in _WESTERN for character in unusual)
    return "\ufffd" not in text and western >= 0.95 * len(unusual) and len(unusual) < len(text) / 3


def _detect(data: bytes) -> str | None:
    best = charset_normalizer.from_bytes(data, cp_isolation=_LEGACY_ENCODINGS).best()
    return best.encoding if best else None
