"""Which row is the header: one with known column names, or one unlike the rows below it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import regex

TEXT_NAMES = frozenset(
    {
        *("text", "texts", "sentence", "review", "comment", "tweet", "message", "feedback"),
        *("body", "content", "document", "description", "utterance", "question", "query"),
        *("title", "subject", "headline", "summary", "abstract"),
        *("reviewtext", "commenttext", "tweettext", "fulltext"),
    }
)
LABEL_NAMES = frozenset(
    {
        *("label", "labels", "class", "category", "categories", "target", "y", "tag", "tags"),
        *("sentiment", "polarity", "emotion", "rating", "stars", "topic", "topics", "intent"),
    }
)
TOKEN_NAMES = ("tokens", "token", "words")
_OTHER_NAMES = frozenset(
    {
        *("comments", "reviews", "tweets", "messages", "sentences", "questions", "responses"),
        *("notes", "remarks", "id", "name", "date", "timestamp", "tokens"),
    }
)
"""Other names that mark a header, but do not say which column to read."""

TITLE_ROWS = 20
LONGEST_HEADER = 100_000
"""How much of a line is searched for known names."""
_MIN_ROWS = 10
_LONGEST_HEADING = 200  # A survey's question.
_NAME = regex.compile(r"(\p{L}[\w\-/#():'’.]*(?<!\.)( [\w\-/#():'’]+){0,3})?")
_NUMBER = regex.compile(r"[-+]?\d+([.,]\d+)?")
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_WORD_OF_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")

Cells = Sequence[str]


def name_key(name: str) -> str:
    """What is left of a column's name without case, spaces, hyphens and underscores."""
    start = name[:500]  # Any cell may be tried as a name, and no name is this long.
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFC", start)).casefold()


def known_names(expected_columns: Collection[str]) -> frozenset[str]:
    """The keys of the common names, and of those that the user or the model expects."""
    # Numbers name columns only in files that have no header.
    expected = {name_key(name) for name in expected_columns if name and not name.isdigit()}
    return TEXT_NAMES | LABEL_NAMES | expected


def _looks_like_name(cell: str) -> bool:
    return len(cell) <= _LONGEST_HEADING and _NAME.fullmatch(cell) is not None


def count_filled(row: Cells) -> int:
    return sum(bool(cell.strip()) for cell in row)


def count_known(row: Cells, names: frozenset[str]) -> int:
    return len({name_key(cell) for cell in set(row)} & names)


def count_subheadings(rows: Sequence[Cells]) -> int:
    """How many rows under the first continue a survey's header.

    Qualtrics gives each question's wording and, except in xlsx, its ImportId. SurveyMonkey gives
    the kind of each answer.
    """
    for at, row in enumerate(rows[1:3], start=1):
        if any(map(_IMPORT_ID.match, row)):
            return at
    if len(rows) < 2:
        return 0
    is_qualtrics = ("ResponseId", "Response ID") in zip(*rows[:2], strict=False)
    return int(is_qualtrics or (not rows[1][0] and "Open-Ended Response" in rows[1]))


def find_header(rows: Sequence[Cells], width: int, names: frozenset[str]) -> int | None:
    """The header's position in ``rows``, which are not empty. ``width`` is their usual length."""
    top = range(min(len(rows), TITLE_ROWS))
    for at in top:
        if count_filled(rows[at]) >= min(width, 2) and count_subheadings(rows[at : at + 3]):
            return at
    # A title has fewer cells than the header under it.
    filled = [count_filled(rows[at]) for at in top]
    places = (at for at in top if max(filled[:at], default=0) < max(2, filled[at]))
    first = next((at for at in places if _is_header(rows[at], rows[at + 1 :], width, names)), None)
    if first is not None and names_text_and_label(rows[first], names):
        return first
    # That row may belong to a block of keys and values, if a clearer header follows it.
    is_guess = first is not None and not count_known(rows[first], names)
    for at in top:
        named = is_guess and count_known(rows[at], names) and all(map(_looks_like_name, rows[at]))
        is_clear = named or names_text_and_label(rows[at], names)
        if is_clear and len(rows[at]) >= width and not _recurs(rows[at], _columns(rows[at], rows)):
            return at
    return first


def names_text_and_label(row: Cells, names: frozenset[str]) -> bool:
    roles = (names - LABEL_NAMES, names - TEXT_NAMES)
    is_short = all(len(cell.split(None, 4)) <= 4 or name_key(cell) in names for cell in row)
    return is_short and count_known(row, names) >= 2 and all(count_known(row, x) for x in roles)


def _is_header(row: Cells, below: Sequence[Cells], width: int, names: frozenset[str]) -> bool:
    """Whether ``row`` stands apart from the rows below."""
    known, columns = count_known(row, names), _columns(row, below)
    if names_text_and_label(row, names) or _is_numbered_by_pandas(row):
        return True
    if len(row) < width - (known >= 2):
        return False
    if _recurs(row, columns):  # A column of "spam" and "ham" may itself be called "spam".
        return (
            len(row) > 1
            and all(map(_looks_like_name, row))
            and any(map(_heads_texts, row, columns))
        )
    if known >= 2:
        return True
    has_index = not row[0] and (known or (bool(below) and all(x[0].isdigit() for x in below)))
    if count_filled(row) < min(width, 2) and not has_index:
        return False
    if known:
        # A label may be a known name, such as "question". Then there is a text next to it.
        fitting = sum(len(other) == len(row) for other in below)
        return 2 * fitting >= len(below) and not _is_text_and_label(row, columns, names)
    if below and count_known(row, _OTHER_NAMES):
        return True
    if all(map(_looks_like_name, row)):
        return any(map(_is_categorical, columns)) or any(map(_is_much_shorter, row, columns))
    return max(map(len, row)) <= _LONGEST_HEADING and any(map(_is_outlier, row, columns))


def _is_numbered_by_pandas(row: Cells) -> bool:
    """It numbers the columns that have no names, and leaves the index's heading empty."""
    headings = list(row[0 if row[0] else 1 :])
    return bool(headings) and headings == list(map(str, range(len(headings))))


def _columns(row: Cells, rows: Sequence[Cells]) -> list[list[str]]:
    """The cells under each of ``row``'s, except in copies of ``row``."""
    others = [other for other in rows if len(other) == len(row) and other != row]
    return [[other[index] for other in others if other[index]] for index in range(len(row))]


def _recurs(row: Cells, columns: list[list[str]]) -> bool:
    """Whether a cell occurs again in its column, as a label does and a heading does not."""
    return any(cell in column for cell, column in zip(row, columns, strict=True))


def _is_text_and_label(row: Cells, columns: list[list[str]], names: frozenset[str]) -> bool:
    return any(
        name_key(cell) in names & TEXT_NAMES
        and _is_categorical(column)
        and " " not in "".join(column)
        for cell, column in zip(row, columns, strict=True)
    ) and any(cell.count(" ") > 1 for cell in row)


def _is_categorical(column: list[str]) -> bool:
    """Whether a column holds numbers or a few repeated values, so that a name stands out."""
    return bool(column) and (
        all(map(_NUMBER.fullmatch, column)) or len(set(column)) <= 0.7 * len(column)
    )


def _heads_texts(cell: str, column: list[str]) -> bool:
    """Whether it is a name such as ``ticket_text``, over texts."""
    words = {word.lower() for word in _WORD_OF_NAME.findall(cell)}
    is_name = "text" in words if " " in cell else not words.isdisjoint(TEXT_NAMES)
    long = sum(len(text.split(None, 3)) > 3 for text in column)
    return is_name and len(cell.split()) <= 2 and 2 * long > len(column) >= _MIN_ROWS


def _is_much_shorter(cell: str, column: list[str]) -> bool:
    """Whether it is a word or two over texts that nearly all have many."""
    short = sum(len(text.split(None, 3)) <= 3 for text in column)
    return len(column) >= _MIN_ROWS and len(cell.split()) <= 2 and short < len(column) / 20


def _is_outlier(cell: str, column: list[str]) -> bool:
    """Whether it is words over numbers, or over values that almost never occur just once."""
    if not cell or _NUMBER.fullmatch(cell) or len(column) < _MIN_ROWS:
        return False
    once = sum(count == 1 for count in Counter(column).values())
    return all(map(_NUMBER.fullmatch, column)) or once < len(column) / 50
