"""The features that a model's answers mention, and the opinions of them.

An extractor's relations are opinions already. For a classifier, the tree proposes pairs, and the
model judges each pair in a statement of a few words.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from syngraph.data.example import Example
from syngraph.explain.patterns import Pair, Pattern, find_pairs
from syngraph.explain.sentiment import Scores, Sentiment, excerpt_of, score_excerpts
from syngraph.inference.predictor import Predictor
from syngraph.parsing.sentences import Span, sentence_at
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.prediction import Prediction
from syngraph.tree import Tree

Answer = Prediction | ExtractedDocument

# The less often a pattern is an opinion, the further it must lean. Chosen on validation rows.
_MIN_LEAN: dict[Pattern, float] = {"predicate": 0.05, "modifier": 0.3, "other": 0.9}
# "Prices are high" leans with its sentence, but a happy sentence cannot overrule "soup was cold".
_CONTEXT_WEIGHT, _MOST_OVERRULED = 0.35, 0.1


class Opinion(NamedTuple):
    """``words`` is empty if a feature has a label, but no words were found that give it.

    Attributes:
        pair: Where the tree has it, if it came from the tree.
    """

    example: Example
    label: str
    feature: Span
    words: tuple[Span, ...] = ()
    pair: Pair | None = None


class _Candidate(NamedTuple):
    found: Prediction
    pair: Pair

    def excerpts(self) -> list[Example]:
        """The statement, the feature alone, and the sentence unless the model has scored it."""
        example, pair, tree = self.found.example, self.pair, self.found.example.parsed
        target = _target_words(example)
        parts: list[Sequence[int]] = [sorted({*pair.statement, *target}), target or pair.feature]
        if not target:
            own = words_within(tree, sentence_at(example.text, tree.spans[pair.word][0]))
            if len(own) < len(tree):
                parts.append(own)
        return [excerpt_of(tree, words, target) for words in parts]

    def opinion(self, label: str) -> Opinion:
        example, pair, spans = self.found.example, self.pair, self.found.example.parsed.spans
        named = spans[pair.feature[0]][0], spans[pair.feature[-1]][1]
        feature = example.target_spans[0] if example.targets else named
        return Opinion(example, label, feature, tuple(spans[at] for at in pair.opinion), pair)


def find_opinions(
    predictor: Predictor, sentiment: Sentiment | None, answers: Sequence[Answer]
) -> list[Opinion]:
    """Without a ``sentiment``, what is said of a feature has the labels of its row."""
    opinions, candidates = list[Opinion](), list[_Candidate]()
    for found in answers:
        if isinstance(found, ExtractedDocument):
            opinions += _extracted(found, has_relations=bool(predictor.info.task.relation_labels))
        elif found.labels:
            example, spans = found.example, found.example.target_spans
            if spans:  # Of two targets, the second is what is said of the first.
                opinions += (Opinion(example, x, spans[0], (*spans[1:],)) for x in found.labels)
            candidates += (_Candidate(found, pair) for pair in relevant_pairs(example))
    if sentiment is None:
        plain = (each for each in candidates if each.pair.pattern != "other")
        return opinions + [each.opinion(label) for each in plain for label in each.found.labels]

    excerpts = [each.excerpts() for each in candidates]
    scores = iter(score_excerpts(predictor, [x for own in excerpts for x in own]))
    for each, own in zip(candidates, excerpts, strict=True):
        if label := _judge(each, sentiment, *islice(scores, len(own))):
            opinions.append(each.opinion(label))
    return opinions


def relevant_pairs(example: Example) -> list[Pair]:
    """All of a text's pairs, or those about its one target."""
    if len(example.targets) > 1:
        return []
    pairs, target = find_pairs(example.parsed), _target_words(example)
    return (
        [x for x in pairs if x.noun in target and x.word not in target]
        if example.targets
        else pairs
    )


def words_within(tree: Tree, span: Span) -> range:
    """The positions of the words that start in the span."""
    return range(*(bisect_left(tree.spans, (edge,)) for edge in span))


def _target_words(example: Example) -> list[int]:
    return np.flatnonzero(example.target_mask.any(1)).tolist() if example.targets else []


def _judge(
    candidate: _Candidate,
    sentiment: Sentiment,
    statement: Scores,
    feature: Scores,
    sentence: Scores | None = None,
) -> str | None:
    """The label of what the statement adds to its feature, if that is an opinion at all."""
    found, lean = candidate.found, sentiment.lean
    added, context = lean(statement) - lean(feature), lean(sentence or found.scores)
    if added * context > 0 or abs(added) <= _MOST_OVERRULED:
        added += _CONTEXT_WEIGHT * context
    if abs(added) < _MIN_LEAN[candidate.pair.pattern]:
        return None
    side = sentiment.side(added)
    if found.example.targets:  # "Tasty but greasy" is a complaint, and "tasty" is not its reason.
        return next((label for label in found.labels if label in side), None)
    return max(side, key=statement.__getitem__)


def _extracted(found: ExtractedDocument, *, has_relations: bool) -> Iterator[Opinion]:
    if not has_relations:
        yield from (Opinion(found.example, span.label, span[:2]) for span in found.spans)
    for relation in found.relations:
        feature, said = found.spans[relation.head], found.spans[relation.tail]
        if feature.label.lower() == "opinion":  # Annotators draw the arrow either way.
            feature, said = said, feature
        yield Opinion(found.example, relation.label, feature[:2], (said[:2],))
