"""What an extractor's graph holds: the shape of each word, and the true spans and relations."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from syngraph.data.example import Example
from syngraph.data.featurizer import Graph
from syngraph.parsing.segments import overlapping_ranges
from syngraph.tree import Tree

MOST_CANDIDATES = 64
"""Relations are sought among so many spans of a sentence, since pairs take quadratic memory."""
LEAST_SPAN_SCORE = 0.05
"""A span with a lower raw score is never reported, whatever the threshold."""
SHAPES = 9

Words = tuple[int, int]
"""The position of a span's first word, and how many follow it."""


def word_shapes(sentence: Example) -> Graph:
    return {"word_shape": np.array(list(map(_shape, sentence.parsed.words)), np.int64)}


@lru_cache(maxsize=1 << 16)
def _shape(word: str) -> int:
    has_letters = any(map(str.isalpha, word))
    kinds = (
        any(map(str.isdigit, word)) and has_letters,
        any(map(str.isdigit, word)),
        not has_letters,
        word.startswith(("@", "#")),
        word.islower(),
        word.isupper() and len(word) > 1,
        word.istitle(),
        word != word.lower(),
        True,  # A script without letter case.
    )
    return kinds.index(True)


def words_of(tree: Tree, spans: list[tuple[int, int]]) -> list[Words]:
    """The words that each span touches. A span that touches none has a negative width."""
    firsts, ends = overlapping_ranges(spans, tree.spans)
    return list(zip(firsts.tolist(), (ends - firsts - 1).tolist(), strict=True))


@dataclass
class Alignment:
    """A sentence's annotations on its words, as far as a network can learn them.

    Attributes:
        faults: How many annotations had each kind of problem.
    """

    spans: dict[Words, str] = field(default_factory=dict)
    relations: dict[tuple[Words, Words], str] = field(default_factory=dict)
    faults: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, sentence: Example, longest: int) -> "Alignment":
        tree, spans, aligned = sentence.parsed, sentence.spans or (), cls()
        places = words_of(tree, [span[:2] for span in spans])
        for (start, end, label), (first, width) in zip(spans, places, strict=True):
            if width < 0:
                aligned.faults["Left out {spans} in a truncated part of a text"] += 1
            elif width >= longest:
                aligned.faults[f"Left out {{spans}} of over {longest} words (head.max_words)"] += 1
            elif aligned.spans.setdefault((first, width), label) != label:
                aligned.faults["Left out {spans} on words that have another label"] += 1
            elif (tree.spans[first][0], tree.spans[first + width][1]) != (start, end):
                aligned.faults["Widened {spans} to whole words"] += 1
        for head, tail, label in sentence.relations:
            pair = places[head], places[tail]
            if any(aligned.spans.get(places[at]) != spans[at].label for at in (head, tail)):
                aligned.faults["Left out {relations} of spans that were left out"] += 1
            elif aligned.relations.setdefault(pair, label) != label:
                aligned.faults["Left out {relations} of a pair that has another label"] += 1
        return aligned

    def arrays(
        self, words: int, longest: int, labels: dict[str, int], relation_labels: dict[str, int]
    ) -> Graph:
        """Labels are numbered from 1. A ``link`` has two places in ``span_label``, and a label."""
        span_label = np.zeros((words, longest), np.int64)
        for place, label in self.spans.items():
            span_label[place] = labels[label]
        links = [
            (*(first * longest + width for first, width in pair), relation_labels[label])
            for pair, label in self.relations.items()
        ]
        return {
            "span_label": span_label,
            "span_count": np.array([len(self.spans)], np.int64),
            "link": np.array(links, np.int64).reshape(-1, 3),
            "link_count": np.array([len(links)], np.int64),
        }
