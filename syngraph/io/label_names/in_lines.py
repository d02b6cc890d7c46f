"""Label names with a line each, perhaps as a bulleted or numbered list, and with comments."""

import logging
import re
from collections.abc import Iterable

from syngraph.errors import InputError
from syngraph.io.formats.headers import name_key
from syngraph.io.label_names.entry import Entry
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)

HEADINGS = (
    *("label", "labels", "labelname", "labelnames", "class", "classes", "classname"),
    *("category", "categories", "categoryname", "intent", "intents", "topic", "topics", "tags"),
)
"""What stands above the names, the likeliest first."""
COMMENT = re.compile(r"\s*(#+|//)( |\s*$)")  # Without the space, "#urgent" is a name.
_END_COMMENT = re.compile(r"(?<=\s\s)# .*")  # After one space, as in "order # missing", it is none.
_MARKER = re.compile(r"[•◦▪‣●]\s*|(?:[-*+–—·]|\d{1,4}[.)]|\(\d{1,4}\)|[a-z][.)])\s+(?![\s:])")
_EMPHASIS = re.compile(r"(\*\*|`)(\w[^*`]*?)(:?)\1")
# Only a colon before a space ends a name, since "DESC:reason" is one.
_LINE = re.compile(r'(?:"(?P<quoted>[^"]*)"|(?P<name>.*?))(?:(?::\s|:$|：|\t)(?P<words>.*))?', re.S)


def names_in_lines(file: str, lines: Iterable[str], unit: str = "line") -> list[Entry]:
    """``name``, or ``name: a description``. ``unit`` is what messages call a line."""
    numbered = {
        f"{unit} {number}": _END_COMMENT.sub("", line).rstrip()
        for number, line in enumerate(lines, start=1)
        if line.strip() and not COMMENT.match(line)
    }
    for place, line in list(numbered.items())[:1]:
        if name_key(line.removesuffix(":")) in HEADINGS:
            note_header(file, [numbered.pop(place).strip()])
    if _is_list(list(map(str.strip, numbered.values()))):
        numbered = _items(file, numbered)
    return [_entry(place, line.strip()) for place, line in numbered.items()]


def note_header(file: str, cells: Iterable[str]) -> None:
    note = "%s: took %s for the header. If it names a label, add the header 'label' above it."
    log.info(note, file, quote_list(cells))


def _is_list(lines: list[str]) -> bool:
    """Most lines have a marker. "+" and "-" that come once each are names before descriptions."""
    markers = [found[0].strip() for line in lines if (found := _MARKER.match(line))]
    return sorted(markers) != ["+", "-"] and 2 * len(markers) > len(lines)


def _items(file: str, lines: dict[str, str]) -> dict[str, str]:
    """Without their markers and the list's title. An indented line goes on with its item."""
    items: dict[str, str] = {}
    margin = 0
    for place, line in lines.items():
        text = line.lstrip()
        marker = _MARKER.match(text)
        # Numbers may be aligned on the right, so an item's depth is where its marker ends.
        depth = len(line) - len(text) + (len(marker[0].rstrip()) if marker else 0)
        if marker and (not items or depth <= margin + 1):
            items[place], margin = text[marker.end() :], depth
        elif not marker and not items and text.endswith(":"):
            log.info("%s: skipped the title %s.", file, quote_list([text]))
        elif not marker and items and depth >= margin and ": " in items[last := [*items][-1]]:
            items[last] += f" {text}"
        else:
            raise InputError(
                f"{file}, {place}: {quote_list([text])} is not at the level of the list's other "
                "items. Write each label the same way, and start any other line with '# '."
            )
    return items


def _entry(place: str, line: str) -> Entry:
    if emphasis := _EMPHASIS.match(line):
        line = emphasis[2] + emphasis[3] + line[emphasis.end() :]
    found = _LINE.fullmatch(line)
    assert found is not None
    return Entry(place, found["quoted"] or found["name"] or "", found["words"] or "")
