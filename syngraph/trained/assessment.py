"""A model's answers beside the truth: the figures, and the mistakes that it was surest of."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from syngraph.corpus.checks import note_unknown_labels
from syngraph.corpus.example import AnyExample, Example, ParsedExample
from syngraph.metrics import Evaluation, measure
from syngraph.trained.predictor import Prediction, Predictor
from syngraph.tree import Tree

_MISTAKES_KEPT = 10

Labels = tuple[str, ...]


@dataclass(frozen=True)
class Mistake:
    """``tree`` is what the model read of the row, and ``given`` any tree that the row brought."""

    row: int
    truth: Labels
    tree: Tree
    prediction: Prediction
    given: Tree | None

    def worst(self) -> tuple[float, str]:
        """How sure the model was of its worst decision, and the label which that was about.

        A wrong label comes before a missing one, which may only have lost to it.
        """
        found = self.prediction
        wrong = [(found.scores[x], x) for x in found.labels if x not in self.truth]
        missed = [x for x in self.truth if x in found.scores and x not in found.labels]
        decisions = wrong or [(1 - found.scores[x], x) for x in missed]
        return max(decisions, default=(0.0, found.labels[0]))  # It lacks only unknown labels.


@dataclass(frozen=True)
class Assessment:
    """How a model did on some rows.

    Attributes:
        mistakes: The few most confident ones, in that order.
        outcomes: How many rows had each pair of true and predicted labels, both sorted.
    """

    evaluation: Evaluation
    mistakes: list[Mistake]
    outcomes: Counter[tuple[Labels, Labels]]

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the commonest answer."""
        answers = Counter(truth for truth, _ in self.outcomes.elements())
        return max(answers.values()) / self.evaluation.rows

    def commonest_mistakes(self, most: int) -> list[tuple[Labels, Labels, int]]:
        outcomes = self.outcomes.most_common()
        return [(true, found, count) for (true, found), count in outcomes if true != found][:most]


def assess(predictor: Predictor, examples: Sequence[Example]) -> Assessment:
    return _assess(predictor, examples, predictor.trees(examples, cached=True))


def assess_parsed(predictor: Predictor, examples: Sequence[ParsedExample]) -> Assessment:
    return _assess(predictor, examples, (example.tree for example in examples))


def _assess(
    predictor: Predictor, examples: Sequence[AnyExample], trees: Iterator[Tree]
) -> Assessment:
    labels = predictor.model.info.labels
    truth = [tuple(sorted(example.labels)) for example in examples]
    note_unknown_labels(truth, labels)
    predicted: list[Labels] = []

    def mistakes() -> Iterator[Mistake]:
        """One at a time, so that the trees of a large file are never all in memory."""
        for example, (tree, found) in zip(examples, predictor.answers(trees), strict=True):
            predicted.append(tuple(sorted(found.labels)))
            if set(found.labels) != set(example.labels):
                yield Mistake(example.row, example.labels, tree, found, example.tree)

    surest = heapq.nlargest(_MISTAKES_KEPT, mistakes(), key=lambda mistake: mistake.worst()[0])
    outcomes = Counter(zip(truth, predicted, strict=True))
    return Assessment(measure(truth, predicted, labels), surest, outcomes)
