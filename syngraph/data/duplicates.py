"""Finding near duplicates: texts that differ by a ``RE:``, a signature, punctuation or a word."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count, groupby

import numpy as np
import regex
from scipy.sparse import coo_array, csr_array, vstack
from scipy.sparse.csgraph import connected_components

# A word, a symbol, a smiley or a character of a script without spaces; or else a break.
_WORD = regex.compile(
    r"([\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|[\w\p{S}--[|<>]]|[:;]-?[()])"
    r"|[\p{Terminal_Punctuation}--\n](?!\d)|[\n()\[\]|—]|-[-\s]",
    regex.VERSION1,
)
# Anything shared by more texts than this is a template. The bound also keeps the work linear.
_MAX_COPIES = 20
# A larger group counts as copies if its texts are mostly one phrase, and a small share of all.
_LEAST_FAMILIES = 8
_MIN_WORDS = 3
# Shared trigrams that show a copy: one that was only added to, and one that was edited.
_MIN_IF_EXTENDED, _MIN_IF_EDITED = 3, 7
_SIMILARITIES = (0.5, 0.8)
_TEXTS_AT_ONCE = 2_000

Phrase = tuple[int, ...]


def split_phrases(text: str) -> list[tuple[str, ...]]:
    """The words between punctuation and line ends, in lower case."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return [tuple(run) for is_word, run in groupby(words, bool) if is_word]


def near_copies(texts: Sequence[str]) -> list[int]:
    """For each text, a number that it shares with its copies and near copies, and no other."""
    ids: dict[str, int] = defaultdict(count().__next__)
    numbers: dict[Phrase, int] = {}
    distinct: list[list[Phrase]] = []
    of_text = {}
    for text in dict.fromkeys(texts):
        phrases = [tuple(map(ids.__getitem__, x)) for x in split_phrases(text) or [(text.strip(),)]]
        of_text[text] = numbers.setdefault(tuple(chain(*phrases)), len(numbers))
        if len(numbers) > len(distinct):
            distinct.append(phrases)
    if not distinct:
        return []

    most = min(_MAX_COPIES, max(len(distinct) // 4, 5))
    uses = Counter(phrase for phrases in distinct for phrase in set(phrases))
    links = np.array(list(_same_except_boilerplate(distinct, numbers, uses, most))).T
    pairs, similarity = _similar(_rare_trigrams(list(numbers), most))
    groups = _components(links, len(distinct))
    for least in reversed(_SIMILARITIES):
        wider = _components(np.hstack([links, pairs[:, similarity >= least]]), len(distinct))
        # Rows that fill in one form are each like the next, and would chain into one group.
        groups = _widened(groups, wider, most)
    largest = len(distinct) // _LEAST_FAMILIES
    if families := list(_same_main_phrase(distinct, uses, most, largest)):
        _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
        links = np.hstack([[np.arange(len(groups)), first[inverse]], np.array(families).T])
        groups = _widened(groups, _components(links, len(distinct)), largest)
    return [int(groups[of_text[text]]) for text in texts]


def _widened(groups: np.ndarray, wider: np.ndarray, most: int) -> np.ndarray:
    return np.where(np.bincount(wider)[wider] <= most, wider + groups.max() + 1, groups)


def _same_main_phrase(
    texts: Sequence[list[Phrase]], uses: Counter[Phrase], most: int, largest: int
) -> Iterator[tuple[int, int]]:
    """Each text that is mostly one much-copied phrase, and the first such text with that phrase."""
    first: dict[Phrase, int] = {}
    for at, phrases in enumerate(texts):
        main = max((x for x in phrases if most < uses[x] <= largest), key=len, default=())
        if len(main) >= max(_MIN_WORDS, 2 * sum(len(x) for x in phrases if uses[x] <= most)):
            yield at, first.setdefault(main, at)


def _same_except_boilerplate(
    texts: Sequence[list[Phrase]], numbers: dict[Phrase, int], uses: Counter[Phrase], most: int
) -> Iterator[tuple[int, int]]:
    """Each text, and the first that has the same words outside the phrases that many have."""
    first = dict(numbers)
    for at, phrases in enumerate(texts):
        own = tuple(chain(*(phrase for phrase in phrases if uses[phrase] <= most)))
        yield at, first.setdefault(own, at) if own else at


def _rare_trigrams(texts: Sequence[Phrase], most: int) -> csr_array:
    """``(texts, trigrams)``: which trigrams each text has, of those in at most ``most`` texts."""
    words = np.fromiter(chain.from_iterable(texts), np.int64)
    text = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    base, inside = words.max() + 1, text[:-2] == text[2:]
    codes = ((words[:-2] * base + words[1:-1]) * base + words[2:])[inside]
    trigrams, columns = np.unique(codes, return_inverse=True)
    entries = np.ones(len(columns), bool), (text[2:][inside], columns)
    has = csr_array(entries, shape=(len(texts), len(trigrams))).astype(np.int32)
    return has[:, has.sum(0) <= most]


def _similar(has: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """``(2, pairs)`` that share enough trigrams to tell, and each one's Jaccard similarity."""
    sizes, holders, blocks = has.sum(1), has.T.tocsr(), []
    for start in range(0, len(sizes), _TEXTS_AT_ONCE):
        block = has[start : start + _TEXTS_AT_ONCE] @ holders
        blocks.append(block * (block >= _MIN_IF_EXTENDED))
    counts = vstack(blocks).tocoo()
    pairs, shared = np.array(counts.coords), counts.data
    # One word is too much of a short text: "the film was great", and "the film was dull".
    enough = (shared == sizes[pairs].min(0)) | (shared >= _MIN_IF_EDITED)
    return pairs[:, enough], (shared / (sizes[pairs].sum(0) - shared))[enough]


def _components(links: np.ndarray, size: int) -> np.ndarray:
    graph = coo_array((np.ones(links.shape[1]), links), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1])
