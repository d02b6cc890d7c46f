"""A text with tags around its targets, and the same text without them."""

import re
from collections.abc import Sequence

from syngraph.data.targets import Target

PAIR = ("e1", "e2")
# It may name a type, as <e1:PER> and <e1 type="PER"> do.
TAG = re.compile(r"[<\[](/?)(\w{1,7})(?:(?::| \w{1,9}=)[^<>\[\]]{1,80})?[>\]]")


def without_tags(tagged: str, names: Sequence[str]) -> tuple[str, list[Target]]:
    """A target is blank unless its tag opens once and closes once."""
    parts: list[str] = []
    edges: dict[tuple[str, str], list[int]] = {(x, y): [] for x in names for y in ("", "/")}
    position = length = 0
    for tag in TAG.finditer(tagged):
        if (key := (tag[2].lower(), tag[1])) not in edges:
            continue
        start, end = tag.span()
        before = tagged[position:start]
        # A tag that stands as a word of its own takes a space with it.
        if tagged[start - 1 : start] in ("", " ") and tagged[end : end + 1] in ("", " "):
            before, end = (before.removesuffix(" "), end) if tag[1] else (before, end + 1)
        parts.append(before)
        position, length = end, length + len(before)
        edges[key].append(length)
    text = "".join([*parts, tagged[position:]])

    def target(name: str) -> Target:
        match edges[name, ""], edges[name, "/"]:
            case [start], [end] if words := text[start:end].strip():
                start = text.index(words, start)
                return Target(words, start, start + len(words))
        return Target("")

    return text, list(map(target, names))
