"""Offsets that do not count characters, as those of a browser or of another system's file."""

import logging
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from syngraph.data.targets import is_whole_words, spelled_alike
from syngraph.io.markup.base import Mention
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

_UTF16 = "UTF-16 units, in which an emoji is two"
_ONE_FOR_CRLF = "a CRLF line break as one character"
_TWO_FOR_LF = "a line break as two characters"
_COMPOSED = "a letter and its accent as one character"
# What each counts wrongly, and by how much.
_MISCOUNTS = {
    _UTF16: ("[\U00010000-\U0010ffff]", 1),
    _ONE_FOR_CRLF: ("\r\n", -1),
    _TWO_FOR_LF: ("(?<!\r)\n", 1),
    _COMPOSED: ("[\u0300-\u036f]", -1),
}
_OF_CHANGED_TEXTS = {_TWO_FOR_LF, _COMPOSED}  # No tool counts so. Only the words can show these.


class _Counting:
    """A way to count a text, in which each match of some patterns has the wrong width."""

    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.names = names
        self._counted, self._excess = [0], [0]
        pattern = "|".join(f"({_MISCOUNTS[name][0]})" for name in names)
        for found in re.finditer(pattern, text) if names else ():
            _, excess = _MISCOUNTS[names[(found.lastindex or 1) - 1]]
            self._excess.append(self._excess[-1] + excess)
            self._counted.append(found.end() + self._excess[-1])

    def convert(self, mention: Mention) -> Mention:
        start, end = (x - self._excess[bisect_right(self._counted, x, 1) - 1] for x in mention[:2])
        return mention._replace(start=start, end=end)


class OffsetConverter:
    """Converts offsets where the words confirm it, and counts the rows in which it did."""

    def __init__(self, *, may_count_utf16: bool = False) -> None:
        self._may_count_utf16 = may_count_utf16
        self._rows: dict[str, dict[int, None]] = defaultdict(dict)

    def convert(self, text: str, mentions: Sequence[Mention], row: int) -> Sequence[Mention]:
        """A mention that fits in no counting is returned too, for the caller to refuse.

        Where a tool gives no words, the edges of the text's words are the evidence.
        """
        if not self._may_count_utf16 and all(holds_its_words(text, x) for x in mentions):
            return mentions

        def fit(counting: _Counting) -> tuple[int, bool]:
            converted = map(counting.convert, mentions)
            fitting = sum(
                is_whole_words(text, x.start, x.end)
                if x.words is None
                else holds_its_words(text, x)
                for x in converted
            )
            return fitting, self._may_count_utf16 and counting.names == [_UTF16]

        has_words = any(mention.words for mention in mentions)
        countings = (
            x for x in _countings(text) if has_words or _OF_CHANGED_TEXTS.isdisjoint(x.names)
        )
        ranked = sorted(countings, key=fit, reverse=True)
        converted = []
        for mention in mentions:  # An annotator and a model may have counted differently.
            fitting = (x for x in ranked if holds_its_words(text, x.convert(mention)))
            counting = next(fitting, ranked[0])
            converted.append(counting.convert(mention))
            for name in counting.names if converted[-1] != mention else ():
                self._rows[name][row] = None
        return converted

    def note_conversions(self, name: str) -> None:
        for counting, rows in self._rows.items():
            note = "%s: converted the offsets of %s, which count %s: row %s."
            log.warning(note, name, plural(len(rows), "row"), counting, quote_list(rows, 5))


def holds_its_words(text: str, mention: Mention) -> bool:
    start, end, _, words = mention
    if words is None:
        return True
    if not 0 <= start < end <= len(text):
        return False
    found = text[start:end]  # Label Studio writes a line break in the words as \n.
    return found == words or spelled_alike(found.replace(r"\n", ""), words.replace(r"\n", ""))


def _countings(text: str) -> Iterator[_Counting]:
    """Those that make a difference in this text, starting with the plain one."""
    present = [name for name, (pattern, _) in _MISCOUNTS.items() if re.search(pattern, text)]
    for size in range(len(present) + 1):
        yield from (_Counting(text, list(names)) for names in combinations(present, size))
