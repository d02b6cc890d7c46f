"""What a text says of its nouns, read from its tree.

spaCy's English relations hang a predicate from its copula, and Universal Dependencies hang the
copula from the predicate. Both are read. Only the lists of words are English.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from syngraph.tree import Tree

Pattern = Literal["predicate", "modifier", "other"]
"""As in *the soup is cold*, *cold soup*, and *the soup stinks* or *the soup is a disgrace*."""

_NOUNS, _VERBS = {"NOUN", "PROPN"}, {"VERB", "AUX"}
_SUBJECTS, _OBJECTS = {"nsubj", "nsubjpass"}, {"dobj", "obj"}
_COMPLEMENTS = {"acomp", "attr", "oprd", "xcomp"}
_AUXILIARIES = {"aux", "auxpass", "cop"}
_NAME_PARTS = {"compound", "flat"}

NEGATIONS = frozenset("not n't n’t nt no never hardly barely rarely neither nor".split())
_DEGREES = frozenset("too less least overly".split())  # They change what an adjective means.
_UNREAL = frozenset("if unless would could should 'd wish hope expect expected expecting".split())
# Any verb may have an object, so only those that judge it are taken.
_JUDGING = frozenset("""
    love loves loved like likes liked enjoy enjoys enjoyed recommend recommends adore adored
    appreciate appreciated hate hates hated dislike dislikes disliked avoid regret regretted
""".split())  # fmt: skip
_NOT_OPINIONS = NEGATIONS | frozenset("""
    other same first second third last next only own few many much more most several such whole
    entire various previous main able due overall certain particular
    again also anymore away back either ever here now so then there though too yet
""".split())  # fmt: skip
_NOT_FEATURES = frozenset("""
    thing things one ones way ways time times lot bit part fact reason day days night evening job
    experience experiences choice problem problems fan person friend friends husband wife
""".split())  # fmt: skip


class Pair(NamedTuple):
    """A feature and what is said of it. All but ``pattern`` are positions of words.

    Attributes:
        feature: The ``noun`` with the rest of its name, such as *battery life*.
        opinion: The ``word`` with any that change its meaning, such as *not friendly*.
        statement: The few words that say it, such as *waiter was not very friendly*.
    """

    noun: int
    word: int
    pattern: Pattern
    feature: range
    opinion: tuple[int, ...]
    statement: tuple[int, ...]


def find_pairs(tree: Tree) -> list[Pair]:
    """In the order of the text. A tree without relations has none."""
    return list(_Patterns(tree).pairs())


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


class _Patterns:
    def __init__(self, tree: Tree) -> None:
        self.heads, self.tags, self.spans = tree.heads, tree.tags, tree.spans
        self.words = [word.lower() for word in tree.words]
        self.relations = [name.partition(":")[0] for name in tree.relations]
        self.children: list[list[int]] = [[] for _ in tree.words]
        for at, head in enumerate(tree.heads):
            if head is not None:
                self.children[head].append(at)

    def pairs(self) -> Iterator[Pair]:
        seen = set()  # Each half of "well-made" may match.
        for word, text in enumerate(self.words):
            if text in _NOT_OPINIONS or not text[:1].isalpha():
                continue
            pattern, nouns = self._described(word)
            for noun in nouns:
                pair = self._pair(noun, word, pattern)
                is_vague = len(pair.feature) == 1 and self.words[noun] in _NOT_FEATURES
                is_new = word not in pair.feature and (pair.feature, pair.opinion) not in seen
                if is_new and not is_vague and not self._is_unreal(word):
                    seen.add((pair.feature, pair.opinion))
                    yield pair

    def _described(self, word: int) -> tuple[Pattern, list[int]]:
        """How a word says something, and of which features."""
        tag, first = self.tags[word], self._first_conjunct(word)
        head, relation = self.heads[first], self.relations[first]
        if self.words[word] in _JUDGING and (objects := self._below(word, _OBJECTS)):
            return "predicate", self._nouns(objects)
        if head is not None and relation == "amod" and tag in ("ADJ", "VERB"):
            return "modifier" if tag == "ADJ" else "other", self._modified(head)
        if tag == "ADJ" or self.relations[word] == "acomp":
            subjects = self._subjects(word)
            return ("predicate", subjects) if subjects else ("modifier", self._actions(word))
        if head is not None and first in self._manner(head):
            return "other", self._subjects(word) or self._actions(word)
        is_bare_verb = tag == "VERB" and not self._completions(word)
        if is_bare_verb or (tag in _NOUNS and self._is_predicate(first)):
            return "other", self._subjects(word)
        return "other", []

    def _modified(self, noun: int) -> list[int]:
        """*The soup was a great starter* is about the soup, and *great food and wine* both."""
        if self._is_predicate(noun) and (subjects := self._subjects(noun)):
            return subjects
        bare = (at for at in self._conjuncts(noun) if not self._below(at, {"amod", "det"}))
        return [at for at in (noun, *bare) if self._is_noun(at)]

    def _actions(self, word: int) -> list[int]:
        """With no noun, *it is easy to use* is about its use, and *it runs well* how it runs."""
        clause = self._clause(word)
        subjects = self._below(clause[-1], _SUBJECTS)
        if any(self.words[at] not in ("it", "this", "they") for at in subjects):
            return []
        has_infinitive = self.words[word + 1 : word + 2] == ["to"] and word + 2 < len(self.words)
        verbs = [word + 2] if has_infinitive else clause[1:2] if subjects else []
        return [at for at in verbs if self.tags[at] == "VERB"]

    def _pair(self, noun: int, word: int, pattern: Pattern) -> Pair:
        feature, clause = self._name(noun), self._clause(word)
        adverbs = [at for at in self._below(word, {"advmod"}) if at < word]
        opinion = {*self._hyphenated(word), *self._negations(word)}
        opinion.update(at for at in adverbs if self.words[at] in _DEGREES)
        if self.tags[word] == "VERB":  # "Shut down", "stopped working".
            opinion.update(self._below(word, {"prt", "compound"}))
        if pattern == "other" and self.tags[word] in ("VERB", "ADV"):
            opinion.update(self._verb_group(clause))
        helpers = (at for each in clause for at in (each, *self._below(each, _AUXILIARIES)))
        verbs = [at for at in helpers if self.tags[at] in _VERBS]
        statement = tuple(sorted({*feature, *opinion, *adverbs, *verbs}))
        return Pair(noun, word, pattern, feature, tuple(sorted(opinion - {*feature})), statement)

    def _verb_group(self, clause: list[int]) -> Iterator[int]:
        for at in clause:
            if self.tags[at] == "VERB":
                yield at
                if self.relations[at] != "xcomp":
                    return
                yield from (x for x in self._below(at, {"aux", "mark"}) if self.words[x] == "to")

    def _name(self, noun: int) -> range:
        """With the other words of a compound, and a product's number, as in *iPhone 6s*."""
        words = self._hyphenated(noun)
        start, stop = words.start, words.stop
        while start and self._is_name_part(start - 1, range(start, stop)):
            start = self._hyphenated(start - 1).start
        while stop < len(self.words) and self._is_name_part(stop, range(start, stop)):
            stop = self._hyphenated(stop).stop
        return range(start, stop)

    def _is_name_part(self, word: int, name: range) -> bool:
        text, is_dependent = self.words[word], self.heads[word] in name
        if is_dependent and self.relations[word] in _NAME_PARTS:
            return True
        if word > name.start:
            return is_dependent and _has_digit(text)
        # A whole number before a noun counts it, and "1.5" or "4K" names it.
        is_named = self.tags[word] == "PROPN" or (_has_digit(text) and not text.isdigit())
        is_numbered = _has_digit(self.words[name.start]) and self.tags[word] in _NOUNS
        return is_numbered or (is_dependent and (is_named))

    def _hyphenated(self, word: int) -> range:
        def joins(at: int) -> bool:
            is_hyphen = 0 < at < len(self.words) - 1 and self.words[at] == "-"
            return is_hyphen and self.spans[at] == (self.spans[at - 1][1], self.spans[at + 1][0])

        first = last = word
        while joins(first - 1):
            first -= 2
        while joins(last + 1):
            last += 2
        while self.words[last + 1 : last + 2] in (["+"], ["#"]):  # As in C# and S9+.
            if self.spans[last][1] != self.spans[last + 1][0]:
                break
            last += 1
        return range(first, last + 1)

    def _negations(self, word: int) -> Iterator[int]:
        """*Not fresh or tasty* negates both words, and *not cheap but tasty* only the first."""
        clause, head = self._clause(word), self.heads[word]
        if head is not None and self.relations[word] == "amod":
            clause += self._clause(head)
        for at in clause:
            before = (x for x in self.children[at] if x < word and self.words[x + 1] != "only")
            yield from (x for x in before if self.words[x] in NEGATIONS)
            if self.relations[at] == "conj" and (first := self.heads[at]) is not None:
                joiners = (*self._below(first, {"cc"}), *self._below(at, {"cc"}))
                if all(self.words[x] not in ("or", "nor") for x in joiners):
                    return

    def _is_unreal(self, word: int) -> bool:
        """*If the food were good* does not say that it is, but *would recommend* does praise."""
        if self.words[word] == "recommend":
            return False
        path = [word]
        while (head := self.heads[path[-1]]) is not None:
            if self.tags[path[-1]] in _VERBS or self._below(path[-1], {"cop"}):
                break
            path.append(head)
        clause = self._clause(path[-1])
        near = [x for at in clause for x in (at, *self._below(at, {"aux", "mark"}))]
        # "They don't have good coffee", "I don't think it is good" and "I wish it were good".
        for at in (*path[1:-1], clause[-1]):
            if self.relations[at] in {*_OBJECTS, "ccomp"} and (verb := self.heads[at]) is not None:
                denies = at in path[1:-1] or self.words[verb] in ("think", "say")
                if self.words[verb] in _UNREAL or (denies and [*self._negations(verb)]):
                    return True
        return any(self.words[at] in _UNREAL for at in near)

    def _manner(self, verb: int) -> list[int]:
        """The adverbs that say how, as in *works well*."""
        after = (at for at in self._below(verb, {"advmod"}) if at > verb)
        adverbs = [at for at in after if self.words[at] not in _NOT_OPINIONS]
        return adverbs if self.tags[verb] == "VERB" else []

    def _completions(self, verb: int) -> list[int]:
        return self._below(verb, {*_OBJECTS, *_COMPLEMENTS, "ccomp"}) + self._manner(verb)

    def _is_predicate(self, word: int) -> bool:
        return self.relations[word] == "attr" or bool(self._below(word, {"cop"}))

    def _is_noun(self, word: int) -> bool:
        """A parser may take the number for the head of *iPhone 6*, and *parking* for a verb."""
        is_gerund = self.relations[word] in _SUBJECTS and self.words[word].endswith("ing")
        if is_gerund and self.tags[word] == "VERB":
            return not self._completions(word)
        return any(self.tags[at] in _NOUNS for at in self._name(word))

    def _subjects(self, word: int) -> list[int]:
        top = self._clause(word)[-1]
        subjects, head = self._below(top, _SUBJECTS), self.heads[top]
        is_relative = all(self.words[at] in ("which", "that", "who") for at in subjects)
        if head is not None and self.relations[top] in ("relcl", "acl") and is_relative:
            return self._nouns([head])
        # In "I found the soup cold", it is the object that is cold.
        first = self._first_conjunct(word)
        is_complement = self.tags[word] == "ADJ" and self.relations[first] in ("oprd", "xcomp")
        if is_complement and (verb := self.heads[first]) is not None:
            subjects = self._below(verb, _OBJECTS) or subjects
        # A parser may take all of "Great food, but the soup" for the subject of "was cold".
        nouns = self._nouns(subjects)
        return [at for at in nouns if not ("but" in self.words[at : nouns[-1]] and nouns[-1] < top)]

    def _clause(self, word: int) -> list[int]:
        """The word and its heads, up to the one that would have their subject."""
        found = [word]
        while (head := self.heads[word]) is not None and not self._below(word, _SUBJECTS):
            if self.relations[word] not in {*_COMPLEMENTS, "conj", "advmod"}:
                break
            found.append(word := head)
        return found

    def _nouns(self, words: Iterable[int]) -> list[int]:
        return [at for x in words for at in (x, *self._conjuncts(x)) if self._is_noun(at)]

    def _conjuncts(self, word: int) -> list[int]:
        found = [word]
        for at in found:
            found += [x for x in self._below(at, {"conj"}) if not self._below(x, _SUBJECTS)]
        return found[1:]

    def _first_conjunct(self, word: int) -> int:
        return next((at for at in self._clause(word) if self.relations[at] != "conj"), word)

    def _below(self, word: int, relations: Collection[str]) -> list[int]:
        return [at for at in self.children[word] if self.relations[at] in relations]
