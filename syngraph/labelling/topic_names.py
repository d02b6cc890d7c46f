"""Phrases from the trees of a topic's texts, such as "activate card", and a name among them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise

import regex

from syngraph.tree import Tree

_SHORTLIST, _PHRASES = 15, 5
_SINGLE_WORD_SHARE = 0.35  # A word alone is in more texts than any phrase, and says less.

# It has no character that means something in a file of label names.
_WORD = regex.compile(r"\d*\p{L}[\p{L}\p{M}\d'’&-]*")
_NOUNS = {"NOUN", "PROPN"}
_CONTENT = {*_NOUNS, "VERB", "ADJ"}
# The relations have spaCy's English names, and those of Universal Dependencies.
_MODIFIERS = {"compound", "amod", "flat", "nmod"}
_OBJECTS = {"dobj", "obj"}
_SUBJECTS = {"nsubj", "nsubjpass", "nsubj:pass"}
_COMPLEMENTS = {"acomp", "attr", "xcomp", "oprd"}
_PARTICLES = {"prt", "compound:prt"}
# English verbs that frame a request, and say nothing of its subject.
_LIGHT_VERBS = frozenset(
    """
    am is are was were be been have has had do does did know need want like tell help said says
    """.split()
)
_NEGATIONS = {"not": "not", "n't": "not", "n’t": "not", "nt": "not", "never": "never"}


def phrases_of(tree: Tree) -> list[str]:
    """Each once, in lower case. Without parts of speech, they are words and pairs of words."""
    groups = _linked_words(tree) if any(tree.tags) else _adjacent_words(tree)
    return list(dict.fromkeys(_written(tree, sorted(group)) for group in groups))


def shortlists(topics: Sequence[Sequence[Tree]]) -> list[dict[str, float]]:
    """For each topic, the phrases that many of its trees have and few other trees, with scores."""
    counts = [Counter(chain.from_iterable(map(phrases_of, trees))) for trees in topics]
    totals = Counter[str]()
    for own in counts:
        totals.update(own)

    def score(phrase: str, count: int) -> float:
        weight = 1 if " " in phrase else _SINGLE_WORD_SHARE
        return float(weight * (count - 0.5) ** 0.5 * (count / totals[phrase]) ** 0.25)

    scores = (Counter({x: score(x, count) for x, count in own.items()}) for own in counts)
    return [dict(own.most_common(_SHORTLIST)) for own in scores]


def name_topics(scores: Sequence[Mapping[str, float]]) -> list[tuple[str, list[str]]]:
    """A name of its own for each topic, and its best phrases, which start with that name.

    A phrase names the topic where it scores highest. A topic without any gets a number.
    """
    names: dict[int, str] = {}
    taken: set[frozenset[str]] = set()
    offers = ((-score, at, x) for at, own in enumerate(scores) for x, score in own.items())
    for _, at, phrase in sorted(offers):
        if at not in names and (words := frozenset(phrase.split())) not in taken:
            names[at] = phrase
            taken.add(words)
    return [
        (names.get(at, f"topic {at + 1}"), _varied(own, names.get(at)))
        for at, own in enumerate(scores)
    ]


def _varied(scores: Mapping[str, float], first: str | None) -> list[str]:
    """The best phrases, each of which adds a word."""
    chosen: list[str] = []
    for phrase in sorted(scores, key=lambda x: (x != first, -scores[x])):
        if not set(phrase.split()) <= set(" ".join(chosen).split()):
            chosen.append(phrase)
    return chosen[:_PHRASES]


def _adjacent_words(tree: Tree) -> Iterator[Sequence[int]]:
    words = [at for at, word in enumerate(tree.words) if _WORD.fullmatch(word)]
    yield from ([at] for at in words)
    yield from ((first, second) for first, second in pairwise(words) if second == first + 1)


def _linked_words(tree: Tree) -> Iterator[set[int]]:
    """Each content word alone, and with each content word that the tree links it to."""
    children: list[list[int]] = [[] for _ in tree.words]
    for at, head in enumerate(tree.heads):
        if head is not None and _WORD.fullmatch(tree.words[at]):
            children[head].append(at)

    def below(at: int, relations: set[str]) -> list[int]:
        return [child for child in children[at] if tree.relations[child] in relations]

    def is_content(at: int) -> bool:
        word = tree.words[at]
        is_light = tree.tags[at] == "VERB" and word.lower() in _LIGHT_VERBS
        return tree.tags[at] in _CONTENT and bool(_WORD.fullmatch(word)) and not is_light

    def negations(at: int) -> set[int]:
        return {child for child in children[at] if tree.words[child].lower() in _NEGATIONS}

    def forms(at: int) -> list[set[int]]:
        """The word with what it makes no sense without, and then with its modifiers too."""
        bare = {*_hyphenated(tree, at), *below(at, _PARTICLES), *negations(at)}
        modifiers = [x for x in below(at, _MODIFIERS) if is_content(x) and not below(x, {"case"})]
        return [bare, bare.union(*(forms(x)[0] for x in modifiers[-2:]))]

    for at in range(len(tree)):
        if not is_content(at):  # spaCy hangs "card" and "broken" from "is".
            for subject in filter(is_content, below(at, _SUBJECTS)):
                for complement in filter(is_content, below(at, _COMPLEMENTS)):
                    yield from (x | forms(complement)[0] | negations(at) for x in forms(subject))
            continue
        yield from forms(at)
        linked = [(x, set[int]()) for x in below(at, _SUBJECTS | _OBJECTS)]
        linked += [(x, {mark}) for mark in below(at, {"prep"}) for x in below(mark, {"pobj"})]
        linked += [(x, {mark}) for x in below(at, {"obl", "nmod"}) for mark in below(x, {"case"})]
        for other, preposition in linked:
            if is_content(other):
                yield from (forms(at)[0] | preposition | x for x in forms(other))


def _hyphenated(tree: Tree, at: int) -> Iterator[int]:
    """The word, and the rest of it if the parser split it at a hyphen, as in "top-up"."""
    yield at
    for hyphen, other in ((at - 1, at - 2), (at + 1, at + 2)):
        if 0 <= other < len(tree) and tree.words[hyphen] == "-":
            is_joined = tree.spans[hyphen + 1][0] - tree.spans[hyphen - 1][1] == 1
            if is_joined and _WORD.fullmatch(tree.words[other]):
                yield from (hyphen, other)


def _written(tree: Tree, positions: Sequence[int]) -> str:
    """Neighbours that have no space between them in the text get none here."""
    phrase, end = "", None
    for at in positions:
        word = tree.words[at].lower()
        is_joined = tree.spans[at][0] == end and word not in _NEGATIONS
        phrase += ("" if is_joined else " ") + _NEGATIONS.get(word, word)
        end = tree.spans[at][1]
    return phrase.strip()
