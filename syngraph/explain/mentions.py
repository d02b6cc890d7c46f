"""The short phrases that a text holds, each under a key that its other spellings share."""

import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np
import regex

from syngraph.data.example import Example
from syngraph.tree import Tree

_MAX_WORDS = 4
_FUNCTION_TAGS = {"ADP", "AUX", "CCONJ", "DET", "PART", "PRON", "SCONJ"}
_JOINERS = {"-", "'", "\N{RIGHT SINGLE QUOTATION MARK}"}
# Punctuation, spaces, invisible characters, accents, and the skin tones of emoji.
_IGNORED = regex.compile(r"[\p{P}\p{Z}\p{Cc}\p{Cf}\u0300-\u036f\ufe0f\p{Emoji_Modifier}]")
_WITHIN_EMOJI = regex.compile(r"[\u200d\ufe0f\p{Emoji_Modifier}]|(?<=\u200d)|(?<=\p{RI})\p{RI}")
_BETWEEN_LETTERS = regex.compile(r"(?<=\p{L})[\s\-'’]+(?=\p{L})")


@lru_cache(maxsize=2**16)
def spelling_key(text: str) -> str:
    """The same for *E-mail* and *email*, *set up* and *setup*, or *café* and *cafe*."""
    return _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())


def target_keys(targets: Collection[str]) -> dict[str, str]:
    """The same key for *Wi-Fi* and *wifi*, or *prices* and *price*.

    Digits, symbols, accents and a capital tell products apart: *C* and *C#*, *6* and *6s*,
    *window* and *Windows*.
    """
    keys = {
        x: _BETWEEN_LETTERS.sub("", unicodedata.normalize("NFC", x)).casefold() for x in targets
    }
    known = set(keys.values())
    plurals = {key for x, key in keys.items() if x.islower() and key[:-1] in known}
    plurals = {key for key in plurals if regex.search(r"\p{L}{3}s$", key)}
    return {target: key[:-1] if key in plurals else key for target, key in keys.items()}


def mentions(example: Example) -> dict[str, range]:
    """The words of each phrase's first mention. A phrase has a content word, and no target's."""
    tree, found = example.parsed, dict[str, range]()
    keys = list(map(spelling_key, tree.words))
    is_content = list(map(_is_content, keys, tree.tags))
    for words in _ngrams(tree, keys, example.target_mask):
        # Its words hang together: from one of them, or side by side from one head.
        heads = {head for head in tree.heads[words.start : words.stop] if head not in words}
        if len(heads) == 1 and any(is_content[words.start : words.stop]):
            found.setdefault("".join(keys[words.start : words.stop]), words)
    return found


def content_keys(tree: Tree, words: range) -> frozenset[str]:
    keys = ((spelling_key(tree.words[at]), tree.tags[at]) for at in words)
    return frozenset(key for key, tag in keys if _is_content(key, tag))


def _is_content(key: str, tag: str) -> bool:
    return bool(key) and tag not in _FUNCTION_TAGS


def _ngrams(tree: Tree, keys: list[str], target_mask: np.ndarray) -> Iterator[range]:
    """They cross no punctuation and no truncation, and split neither *don't* nor an emoji."""
    gaps = [tree.text[end:start] for (_, end), (start, _) in pairwise(tree.spans)]
    in_target = set(np.flatnonzero(target_mask.any(1)).tolist())
    is_latin = [key.isascii() and key.isalpha() for key in keys]
    glued = [False] * (len(tree) + 1)  # Whether a word belongs to the one before it.
    for at, gap in enumerate(gaps, start=1):
        is_split = _WITHIN_EMOJI.match(tree.text, tree.spans[at][0])
        glued[at] = not gap and bool(is_split or all(is_latin[at - 1 : at + 1]))
    for start in (at for at, key in enumerate(keys) if key and not glued[at]):
        count = 0
        for at in range(start, len(tree)):
            count += bool(keys[at])
            is_word = keys[at] or glued[at] or tree.words[at] in _JOINERS
            is_next = at == start or not gaps[at - 1].strip()
            if count > _MAX_WORDS or at in in_target or not (is_word and is_next):
                break
            if (keys[at] or glued[at]) and not glued[at + 1]:
                yield range(start, at + 1)
