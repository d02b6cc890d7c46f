"""Which format a file has. Its content decides, because extensions mislead."""

import re
from collections.abc import Collection
from itertools import islice

from syngraph.corpus.formats.conllu import read_conllu
from syngraph.corpus.formats.delimited import read_delimited
from syngraph.corpus.formats.json_lines import read_json_lines
from syngraph.corpus.formats.lines import LABEL_PREFIX, read_fasttext, read_plain_lines
from syngraph.corpus.table import Table
from syngraph.corpus.text_file import TextFile
from syngraph.errors import InputError

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_CONLLU_WORD = re.compile(r"\d+(-\d+|\.\d+)?(\t[^\t]*){5}\t(-?\d+|_)(\t[^\t]*){3}")
_FASTTEXT_LABEL = re.compile(rf"(^|\s){LABEL_PREFIX}\S")


def read_table(file: TextFile, *, expected_columns: Collection[str], labelled: bool) -> Table:
    """Read a file of any format.

    Args:
        expected_columns: Names that mark a header, besides the usual ones.
        labelled: Whether labels are needed. If not, a file may be plain lines of text.
    """
    start = [line.rstrip("\r\n") for line in islice(filter(str.strip, file.lines()), 50)]
    if not start:
        if labelled:
            raise InputError(f"{file.name} is empty.")
        return read_plain_lines(file)
    if _is_json(start, file.suffix):
        return read_json_lines(file)
    if _is_conllu(start, file.suffix):
        return read_conllu(file)
    if _is_fasttext(start):
        return read_fasttext(file)
    table = read_delimited(file, expected_columns=expected_columns, labelled=labelled)
    return table or read_plain_lines(file)


def _is_json(lines: list[str], suffix: str) -> bool:
    start = "".join(line[:200] for line in lines if not line.startswith(("#", "//")))
    return bool(_JSON.match(start)) or (suffix in _JSON_SUFFIXES and start.startswith(("[", "{")))


def _is_conllu(lines: list[str], suffix: str) -> bool:
    first = next((line for line in lines if not line.startswith("#")), "")
    if suffix == ".conllu":
        return lines[0].startswith("#") or first[:1].isdigit()
    return _CONLLU_WORD.fullmatch(first) is not None


def _is_fasttext(lines: list[str]) -> bool:
    marked = [_FASTTEXT_LABEL.search(line) is not None for line in lines]
    # A table with such labels in a column has a header, which has none.
    has_header = not marked[0] and re.fullmatch(r"\w+([,;\t]\w+)+", lines[0])
    return 2 * sum(marked) > len(lines) and not has_header
