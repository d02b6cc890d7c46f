"""The short phrases that a text holds, each under a key that its other spellings share."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np
import regex

from syngraph.data.example import Example
from syngraph.explain.opinions import relevant_pairs
from syngraph.explain.patterns import NEGATIONS
from syngraph.tree import Tree

_MAX_WORDS, _NEAR_TARGET = 4, 4
_FUNCTION_TAGS = {"ADP", "AUX", "CCONJ", "DET", "PART", "PRON", "SCONJ"}
_LIGHT_WORDS = frozenset("""
    be is are was were been being have has had having do does did get gets got make makes made
    go goes went very really so just also even only still too
""".split())  # fmt: skip
_JOINERS = {"-", "'", "\N{RIGHT SINGLE QUOTATION MARK}"}
# Punctuation, spaces, invisible characters, accents, and the skin tones of emoji.
_IGNORED = regex.compile(r"[\p{P}\p{Z}\p{Cc}\p{Cf}\u0300-\u036f\ufe0f\p{Emoji_Modifier}]")
_WITHIN_EMOJI = regex.compile(r"[\u200d\ufe0f\p{Emoji_Modifier}]|(?<=\u200d)|(?<=\p{RI})\p{RI}")


@lru_cache(maxsize=2**16)
def spelling_key(text: str) -> str:
    """The same for *E-mail* and *email*, *set up* and *setup*, or *café* and *cafe*."""
    return _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())


def most_common(spellings: Counter[str]) -> str:
    """Of two that are as common, the one in lower case."""
    return max(spellings, key=lambda text: (spellings[text], text.islower()))


def mentions(example: Example) -> dict[str, range]:
    """The words of each phrase's first mention.

    A phrase has a content word, and no target's. With one target, it is about that target.
    """
    tree, found = example.parsed, dict[str, range]()
    keys = list(map(spelling_key, tree.words))
    is_content = np.array(list(map(_is_content, keys, tree.tags)), bool) & _is_relevant(example)
    for words in _ngrams(tree, keys, example.target_mask):
        if is_content[words.start : words.stop].any() and _is_whole(tree, words):
            found.setdefault("".join(keys[words.start : words.stop]), words)
    return found


def content_keys(tree: Tree, words: range) -> frozenset[str]:
    keys = ((spelling_key(tree.words[at]), tree.tags[at]) for at in words)
    return frozenset(key for key, tag in keys if _is_content(key, tag))


def _is_content(key: str, tag: str) -> bool:
    return bool(key) and tag not in _FUNCTION_TAGS and key not in _LIGHT_WORDS


def _is_relevant(example: Example) -> np.ndarray:
    """``(words,)``. One sentence may praise the food and blame the service."""
    tree, positions = example.parsed, np.arange(len(example.parsed))
    if len(example.targets) != 1:
        return np.ones(len(tree), bool)
    if any(tree.relations):
        return np.isin(positions, [pair.word for pair in relevant_pairs(example)])
    target = np.flatnonzero(example.target_mask)
    return np.asarray((abs(positions[:, None] - target) <= _NEAR_TARGET).any(1))


def _is_whole(tree: Tree, words: range) -> bool:
    """Whether it can be read alone, as *not easy* can, and *times for* or *a poor* cannot."""
    first, last = words[0], words[-1]
    is_particle = tree.relations[last].endswith("prt") or _negates(tree, last)
    is_dangling = tree.tags[last] in _FUNCTION_TAGS - {"PRON"} or tree.relations[last] == "poss"
    if tree.tags[first] == "CCONJ" or (is_dangling and not is_particle):
        return False
    # Its words hang from one of them, or side by side from one head.
    tops = [at for at in words if tree.heads[at] not in words]
    is_qualified = all(_negates(tree, at) or tree.tags[at] == "ADV" for at in tops[:-1])
    return len({tree.heads[at] for at in tops}) == 1 and (is_qualified or not tree.relations[last])


def _negates(tree: Tree, word: int) -> bool:
    return tree.words[word].lower() in NEGATIONS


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
