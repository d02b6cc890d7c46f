"""CoNLL-U and CoNLL-U Plus, which usually have the trees already.

``# label = NAME`` gives the label. Each sentence is a row, unless ``# newdoc`` groups them.
"""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from conllu.exceptions import ParseException
from conllu.models import Token
from conllu.parser import DEFAULT_FIELDS, parse_line, parse_pair_value

from syngraph.data.table import Cell, Table
from syngraph.errors import InputError
from syngraph.io.formats.rows import record_table
from syngraph.io.formats.text_file import TextFile
from syngraph.tree import Tree, Word

log = logging.getLogger(__name__)

PLUS_COLUMNS = re.compile(r"#\s*global\.columns\s*=(.*)")
_UNSET = {"head": None, "deprel": "_", "upos": "_", "misc": None}


@dataclass
class _Sentence:
    comments: list[tuple[str, str]] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)  # What the text shows: "du".
    words: list[Token] = field(default_factory=list)  # What the tree holds: "de", "le".
    word_lines: list[int] = field(default_factory=list)


def read_conllu(file: TextFile) -> Table:
    """The comments become columns, so any of them can serve as the label or the group."""
    documents = [d for d in _documents(file) if any(sentence.words for sentence in d)]
    trees = [_tree(document) for document in documents]
    records = [{"text": t.text} | _comments(d) for t, d in zip(trees, documents, strict=True)]
    table = record_table(file.name, "CoNLL-U", lambda: records, disk_size=file.disk_size)
    sentences = (sentence for document in documents for sentence in document if sentence.words)
    if bare := [sentence.word_lines[0] for sentence in sentences if not _has_heads(sentence)]:
        note = "%s, line %d: this sentence has no heads, so the file is read as raw text."
        log.warning(note, file.name, bare[0])
    return replace(table, columns=table.columns or ("text",), trees=None if bare else trees)


def _documents(file: TextFile) -> list[list[_Sentence]]:
    documents: list[list[_Sentence]] = []
    grouped = False
    for sentence in _sentences(file):
        opens = any(key.split()[0] == "newdoc" for key, _ in sentence.comments)
        if opens or not grouped:
            documents.append([])
        documents[-1].append(sentence)
        grouped |= opens
    return documents


def _sentences(file: TextFile) -> Iterator[_Sentence]:
    declared = PLUS_COLUMNS.match(next(filter(str.strip, file.lines())))
    fields = declared[1].lower().split() if declared else DEFAULT_FIELDS
    if "form" not in fields:
        raise InputError(f"{file.name} is CoNLL-U Plus without a FORM column. Add the words.")
    numbered = enumerate((line.strip() for line in file.lines()), start=1)
    for filled, block in groupby(numbered, key=lambda pair: bool(pair[1])):
        if filled:
            sentence = _Sentence()
            for number, line in block:
                try:
                    _add_line(sentence, line, number, fields)
                except (ParseException, ValueError) as error:
                    raise InputError(f"{file.name}, line {number}: {error}") from None
            if _has_heads(sentence):
                _check_heads(sentence, file.name)
            yield sentence


def _add_line(sentence: _Sentence, line: str, number: int, fields: Sequence[str]) -> None:
    if line.startswith("#"):
        key, value = parse_pair_value(line[1:])
        if key and key != "global.columns" and (value or key == "newdoc"):
            sentence.comments.append((key, value or ""))
        return
    token = parse_line(line, fields) if len(fields) > 1 else Token(form=line)
    if len(token) != len(fields):
        raise ParseException(f"a word needs {len(fields)} columns, and this one has {len(token)}.")
    token = Token({"id": len(sentence.words) + 1, **_UNSET, **token})
    if not token["form"]:
        raise ParseException("the word's form is empty.")
    match token["id"]:
        case (_, ".", _):  # An elided word, which only enhanced dependencies use.
            pass
        case (first, "-", _):
            if first != len(sentence.words) + 1 or _in_open_range(sentence, first):
                raise ParseException("a range must come just before its first word.")
            sentence.tokens.append(token)
        case position if position == len(sentence.words) + 1:
            if not _in_open_range(sentence, position):
                sentence.tokens.append(token)
            sentence.words.append(token)
            sentence.word_lines.append(number)
        case _:
            raise ParseException(
                f"expected word {len(sentence.words) + 1}. A blank line must end each sentence."
            )


def _in_open_range(sentence: _Sentence, position: int) -> bool:
    return bool(sentence.tokens) and position in _word_ids(sentence.tokens[-1])


def _word_ids(token: Token) -> range:
    first, _, last = token["id"] if isinstance(token["id"], tuple) else [token["id"]] * 3
    return range(first, last + 1)


def _has_heads(sentence: _Sentence) -> bool:
    return any(word["head"] is not None for word in sentence.words)


def _check_heads(sentence: _Sentence, name: str) -> None:
    heads = [word["head"] for word in sentence.words]
    for head, line in zip(heads, sentence.word_lines, strict=True):
        if head is None or not 0 <= head <= len(heads):
            raise InputError(f"{name}, line {line}: the head must be from 0 to {len(heads)}.")
    rooted = {0}
    for start in range(1, len(heads) + 1):
        path, word = set(), start
        while word not in rooted:
            if word in path:
                line = sentence.word_lines[word - 1]
                raise InputError(f"{name}, line {line}: the heads form a cycle through this word.")
            path.add(word)
            word = heads[word - 1]
        rooted |= path


def _comments(document: list[_Sentence]) -> dict[str, Cell]:
    values: dict[str, dict[str, None]] = {}
    for sentence in document:
        for key, value in sentence.comments:
            if value and key != "text":
                values.setdefault(key, {})[value] = None
    return {
        key: tuple(found) if len(found) > 1 else next(iter(found)) for key, found in values.items()
    }


def _tree(document: list[_Sentence]) -> Tree:
    texts: list[str] = []
    sentences = []
    offset = 0
    for sentence in document:
        if sentence.words:
            texts.append(_text(sentence))
            sentences.append(_words(sentence, texts[-1], offset))
            offset += len(texts[-1]) + 1
    return Tree.from_sentences(" ".join(texts), sentences)


def _text(sentence: _Sentence) -> str:
    """The ``# text`` comment if the tokens are found in it, or else the tokens joined."""
    given = dict(sentence.comments).get("text", "")
    if _locate([token["form"] for token in sentence.tokens], given):
        return given
    return "".join(
        token["form"] + ("" if (token["misc"] or {}).get("SpaceAfter") == "No" else " ")
        for token in sentence.tokens
    ).removesuffix(" ")


def _words(sentence: _Sentence, text: str, offset: int) -> list[Word]:
    spans: list[tuple[int, int]] = []
    located = _locate([token["form"] for token in sentence.tokens], text)
    for token, (start, end) in zip(sentence.tokens, located, strict=True):
        ids = _word_ids(token)
        forms = [word["form"] for word in sentence.words[ids.start - 1 : ids.stop - 1]]
        inner = _locate(forms, token["form"]) or [(0, end - start)] * len(forms)
        spans += [(offset + start + left, offset + start + right) for left, right in inner]
    return [
        Word(
            text=unicodedata.normalize("NFC", word["form"]),
            span=span,
            head=word["head"] - 1 if word["head"] else None,
            relation=word["deprel"],
            tag=word["upos"],
        )
        for word, span in zip(sentence.words, spans, strict=True)
    ]


def _locate(forms: list[str], text: str) -> list[tuple[int, int]]:
    """The span of each form in order, or an empty list if one is not found."""
    spans, end = [], 0
    for form in forms:
        if (start := text.find(form, end)) < 0:
            return []
        end = start + len(form)
        spans.append((start, end))
    return spans
