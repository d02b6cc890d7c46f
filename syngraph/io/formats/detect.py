"""Choosing a file's reader by its content, because extensions are often wrong."""

import logging
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path

from syngraph.data.labels import NoLabels
from syngraph.data.options import Hints
from syngraph.data.table import Table
from syngraph.errors import InputError
from syngraph.io.formats.annotators import read_annotators
from syngraph.io.formats.brat import read_brat
from syngraph.io.formats.conllu import PLUS_COLUMNS, read_conllu
from syngraph.io.formats.csv import read_csv
from syngraph.io.formats.docbin import is_docbin, read_docbin
from syngraph.io.formats.excel import read_workbook
from syngraph.io.formats.formula_guard import without_guards
from syngraph.io.formats.headers import LONGEST_HEADER, count_known, known_names
from syngraph.io.formats.json import NotJson, read_json
from syngraph.io.formats.lines import (
    LABEL_PREFIX,
    QUOTED_LINE,
    LineFormat,
    line_format_advice,
    read_fasttext,
    read_formatted_lines,
    read_plain_lines,
)
from syngraph.io.formats.parquet import read_parquet
from syngraph.io.formats.parts import read_parts
from syngraph.io.formats.raw_file import STANDARD_INPUT, RawFile, read_raw
from syngraph.io.formats.semeval import is_semeval, read_semeval
from syngraph.io.formats.tag_columns import read_tag_columns, with_token_rows_joined
from syngraph.io.formats.target_lines import read_blocks, read_three_lines
from syngraph.io.formats.text_file import TextFile, note_guessed_encoding
from syngraph.io.formats.text_folder import list_folder, read_folder
from syngraph.io.formats.triplets import read_triplets

log = logging.getLogger(__name__)

Source = Path | RawFile | tuple[Path, ...]
"""A file, a folder, or the files of one split."""

_FIRST_LINES = 50
_OBJECT = re.compile(r"""\s*(\[\s*)?\{\s*("[^"]*"|'[^']*')\s*:""")
_LINE = re.compile(r"\S[^\r\n]*")
_WORD_OUTSIDE_JSON = re.compile(r"^\w|[}\]][\s:,.]+\w")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_MARKUP = re.compile(r"\s*<(\?xml|!doctype html|html|table)\b", re.IGNORECASE)
_CONLLU_WORD = re.compile(r"\d+(-\d+|\.\d+)?(\t[^\t]*){5}\t(-?\d+|_)(\t[^\t]*){3}")
_FASTTEXT_LABEL = re.compile(rf"(^|\s){LABEL_PREFIX}\S")
_LABEL_COLUMN = re.compile(rf"^{LABEL_PREFIX}[^\s,;]+[,;](?!{LABEL_PREFIX})\S")


def opened(source: Source) -> Source:
    """A file as bytes that can be read several times, even if it is a pipe."""
    if isinstance(source, Path) and (source == STANDARD_INPUT or not source.is_dir()):
        return read_raw(source)
    return source


def read_table(source: Source, hints: Hints) -> Table:
    """Read a file of any format, several that make one table, or a folder of texts."""
    raw, options = opened(source), hints.options
    if isinstance(raw, tuple):
        return read_annotators(raw, hints, read_table) or read_parts(raw, hints, read_table)
    if table := read_brat(raw, hints):
        return table
    if isinstance(raw, Path):
        files = list_folder(raw)
        return read_annotators(files, hints, read_table) or read_folder(raw, hints, read_table)
    if options.sheet is not None and not raw.is_workbook:
        log.warning("%s is not a workbook, so --sheet does not apply to it.", raw.name)
    if (raw.is_workbook or raw.is_parquet) and (options.line_format or options.quote is not None):
        log.warning("%s is not a text file, so --line-format and --quote are ignored.", raw.name)
    if raw.is_workbook:
        table = read_workbook(raw, options.sheet, hints.expected_columns)
        table = without_guards(table, is_csv=False)  # It may have been saved from a CSV file.
        return with_token_rows_joined(table, raw.disk_size)
    if raw.is_parquet:
        return with_token_rows_joined(read_parquet(raw), raw.disk_size)
    if is_docbin(raw):
        return read_docbin(raw)
    file = TextFile(raw, options.encoding)
    if guess := file.guessed_encoding:
        note_guessed_encoding(file.name, guess)
    return replace(_read_text(file, hints), guessed_encoding=guess)


def _read_text(file: TextFile, hints: Hints) -> Table:
    if (pattern := hints.options.line_format) is not None:
        return read_formatted_lines(file, LineFormat(pattern), labelled=hints.labelled)
    if table := _try_json(file, hints.expected_columns):
        return with_token_rows_joined(table, file.disk_size)
    start = [line.rstrip("\r\n") for line in islice(filter(str.strip, file.lines()), _FIRST_LINES)]
    if not start:
        if hints.labelled:
            raise InputError(f"{file.name} is empty. Add rows, or name another file.")
        return read_plain_lines(file)
    if is_semeval(start):
        return read_semeval(file, hints)
    if _MARKUP.match(start[0]) and file.suffix != ".txt":  # Many downloaded .xls files are HTML.
        raise InputError(f"{file.name} is a web page or XML. Save its table as xlsx or CSV.")
    if _is_conllu(start, file.suffix):
        return read_conllu(file)
    if _is_fasttext(start):
        return read_fasttext(file)
    for read in (read_triplets, read_three_lines, read_blocks, read_tag_columns):
        if table := read(file, start):
            return table
    if pattern := hints.remembered.line_format:
        form = LineFormat(pattern)
        if len(form.fields) > 1 and form.fits(file, hints.known_labels, hints.separator):
            return read_formatted_lines(file, form, labelled=hints.labelled)
    return _read_delimited(file, hints)


def _read_delimited(file: TextFile, hints: Hints) -> Table:
    """A table or plain lines. If it is neither, a line format may be the remedy."""
    try:
        table = read_csv(file, hints)
    except InputError as error:
        if advice := line_format_advice(file):
            raise InputError(f"{error} {advice}") from None
        raise
    if hints.labelled and (table is None or len(table.columns) == 1):
        advice = line_format_advice(file) or (
            "Add one. If each line includes its label, pass a pattern such as "
            "--line-format '{label} {text}'."
        )
        raise NoLabels(f"{file.name} has no label column: it has one text per line. {advice}")
    return without_guards(table, is_csv=True) if table else read_plain_lines(file)


def _try_json(file: TextFile, expected_columns: Collection[str]) -> Table | None:
    """Prose may start as JSON does, as in "[sic] it was", or quote some."""
    first = next((block for block in file.blocks() if block.strip()), "")
    lines = [found[0].rstrip() for found in islice(_LINE.finditer(first), _FIRST_LINES)]
    lines = [line for line in lines if not line.startswith(("#", "//"))]
    start = "".join(line[:200] for line in lines)
    if not start.startswith(("[", "{")):
        return None
    is_prose = 2 * sum(map(_is_prose, lines)) > len(lines)
    meant = file.suffix in _JSON_SUFFIXES or (_OBJECT.match(start) and not is_prose)
    try:
        return read_json(file, expected_columns)
    except NotJson:
        if meant:
            raise
        return None


def _is_prose(line: str) -> bool:
    """Whether it starts with a word, or goes on in words after a bracket."""
    return (
        not line.endswith(("}", "]", ",")) and _WORD_OUTSIDE_JSON.search(line[:1_000]) is not None
    )


def _is_conllu(lines: list[str], suffix: str) -> bool:
    first = next((line for line in lines if not line.startswith("#")), "")
    if PLUS_COLUMNS.match(lines[0]):
        return True
    if suffix == ".conllu":
        return lines[0].startswith("#") or first[:1].isdigit()
    return _CONLLU_WORD.fullmatch(first) is not None


def _is_fasttext(lines: list[str]) -> bool:
    lines = [line[1:] if QUOTED_LINE.fullmatch(line) else line for line in lines]
    marked = [_FASTTEXT_LABEL.search(line) is not None for line in lines]
    # A table with such labels in a column has a header, which has none.
    headings = re.split(r"[,;|\t]", lines[0][:LONGEST_HEADER].replace('"', ""))
    are_words = len(headings) > 1 and all(map(str.isalnum, headings))
    has_header = not marked[0] and (are_words or count_known(headings, known_names(())) > 1)
    in_column = sum(_LABEL_COLUMN.search(line) is not None for line in lines)
    # Most lines may be ones to which no label applies.
    is_marked = 2 * sum(marked) > len(lines) or any(x.startswith(LABEL_PREFIX) for x in lines)
    return is_marked and sum(marked) >= 2 * in_column and not has_header
