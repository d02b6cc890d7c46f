"""Comparing a model's predictions with the true labels: metrics and mistakes."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from syngraph.data.checks import note_unknown_labels, row_digest
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example, has_spans
from syngraph.data.targets import Target
from syngraph.errors import InputError
from syngraph.evaluation.extraction import ExtractionEvaluation, unknown_labels
from syngraph.evaluation.tradeoff import Tradeoff
from syngraph.inference.predictor import TRUNCATED, Predictor, count_notes
from syngraph.parsing.parser import CONLLU_TREES, WORDS_ONLY, Parser
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.abstention import Thresholds
from syngraph.tasks.base import LOGITS
from syngraph.tasks.metrics import (
    Coverage,
    Metrics,
    calibration_error,
    coverage_table,
)
from syngraph.tasks.prediction import Prediction
from syngraph.training.caveats import no_better, unmeasured
from syngraph.tree import Tree
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

Labels = tuple[str, ...]


class Mistake(NamedTuple):
    """``file_tree`` is any tree that the row's file brought."""

    prediction: Prediction
    file_tree: Tree | None

    def worst(self) -> tuple[float, str]:
        """The model's confidence in its worst decision, and the label of that decision.

        A wrong label comes before a missing one, which may only have lost to it.
        """
        found, truth = self.prediction, self.prediction.example.labels
        wrong = [(found.scores[x], x) for x in found.labels if x not in truth]
        missed = [x for x in truth if x in found.scores and x not in found.labels]
        decisions = wrong or [(1 - found.scores[x], x) for x in missed]
        return max(decisions, default=(0.0, found.top or ""))


class Answer(NamedTuple):
    """One row: its labels, the predicted ones with the top one first, and that one's score."""

    row: int
    text: str
    truth: Labels
    predicted: Labels
    score: float
    targets: tuple[Target, ...] = ()
    note: str | None = None

    @property
    def right(self) -> bool:
        return set(self.truth) == set(self.predicted)


class Abstention(NamedTuple):
    """The rows that keep their label under some thresholds, and the accuracy on those rows."""

    thresholds: Thresholds
    answered_rows: int
    accuracy: float | None

    @classmethod
    def of(cls, thresholds: Thresholds, right: Sequence[bool]) -> Self:
        return cls(thresholds, len(right), float(np.mean(right)) if right else None)

    def to_dict(self) -> dict[str, object]:
        return dict(self.thresholds, answered_rows=self.answered_rows, accuracy=self.accuracy)


@dataclass(frozen=True)
class Evaluation:
    """How a model did on some rows. ``mistakes`` has every wrong row, the most confident first.

    ``notes`` say what qualifies the metrics. A multi-label model has a ``tradeoff``. ``seen``
    has the numbers of the scored rows that were used in training, where that was checked.
    Only ``abstention`` depends on the predictor's thresholds. All else is about every row.
    """

    metrics: Metrics
    answers: list[Answer]
    mistakes: list[Mistake]
    notes: Sequence[str] = ()
    tradeoff: Tradeoff | None = None
    seen: Collection[int] = ()
    abstention: Abstention | None = None

    def about_abstention(self) -> str:
        """What the thresholds cost, and what they gain."""
        assert self.abstention is not None
        thresholds, rows, accuracy = self.abstention
        share = f"{rows:,} of {plural(len(self.answers), 'row')} ({rows / len(self.answers):.1%})"
        text = f"With {thresholds}, the model labels {share}."
        name = self.metrics.accuracy_name
        return text if accuracy is None else f"{text} On those, the {name} is {accuracy:.1%}."

    def about_seen(self) -> str:
        """What the rows that were used in training mean for the score."""
        new = [answer.right for answer in self.answers if answer.row not in self.seen]
        if not new:
            return (
                "All of these rows were used in training or validation, so expect a lower score "
                "on new texts."
            )
        return (
            f"This includes {plural(len(self.seen), 'row')} used in training or validation. On the "
            f"{plural(len(new), 'new row')}, the {self.metrics.accuracy_name} is "
            f"{np.mean(new):.1%}."
        )

    @property
    def headline(self) -> dict[str, float]:
        return {str(name): value for name, value in self.metrics.by_name().items()}

    @property
    def truncated(self) -> int:
        return sum(TRUNCATED in (answer.note or "") for answer in self.answers)

    @property
    def baseline(self) -> float:
        """The accuracy of always predicting the most common label."""
        truths = Counter(frozenset(answer.truth) for answer in self.answers)
        return max(truths.values()) / len(self.answers)

    @property
    def calibration_error(self) -> float:
        """The expected calibration error of the top label."""
        right = [any(x in a.truth for x in a.predicted[:1]) for a in self.answers]
        return calibration_error([answer.score for answer in self.answers], right)

    @property
    def coverage(self) -> list[Coverage]:
        return coverage_table([a.score for a in self.answers], [a.right for a in self.answers])

    def mean_scores(self) -> dict[str, float]:
        """Each label's mean score where it is the top one. It should be near its precision."""
        scores = defaultdict(list)
        for answer in self.answers:
            for top in answer.predicted[:1]:
                scores[top].append(answer.score)
        return {label: sum(values) / len(values) for label, values in scores.items()}

    def most_common_mistakes(self, limit: int) -> list[tuple[Labels, Labels, int]]:
        wrong = (answer for answer in self.answers if not answer.right)
        pairs = Counter((tuple(sorted(a.truth)), tuple(sorted(a.predicted))) for a in wrong)
        return [(*pair, count) for pair, count in pairs.most_common(limit)]

    def to_dict(self) -> dict[str, object]:
        return self.metrics.model_dump() | {
            "calibration_error": self.calibration_error,
            "coverage": [line.model_dump() for line in self.coverage],
            **({"abstention": self.abstention.to_dict()} if self.abstention else {}),
            "seen_rows": len(self.seen),
            "truncated_rows": self.truncated,
            "notes": list(self.notes),
        }


def evaluate(
    predictor: Predictor, corpus: Corpus, split: str = "test", logits: np.ndarray | None = None
) -> Evaluation | ExtractionEvaluation:
    """Pass ``logits`` to score cross-validated predictions instead of the predictor's."""
    info, examples = predictor.info, corpus.splits[split]
    if has_spans(examples) != info.task.extracts:
        model, rows = ("an extractor", "lack") if info.task.extracts else ("a classifier", "have")
        raise InputError(f"This model is {model}, and these rows {rows} spans. Give other rows.")
    parser = None if _has_trees_for(info, corpus) else predictor.parser_for(examples)
    if not info.task.extracts:
        return _evaluate_classifier(predictor, examples, split, parser, logits)
    found = count_notes(predictor.answers(predictor.task, examples, parser, cache="write"), info)
    kind, notes = info.task.main_kind, unknown_labels(info, examples)
    return ExtractionEvaluation(kind, list(examples), list(found), notes)


def _evaluate_classifier(
    predictor: Predictor,
    examples: Sequence[Example],
    split: str,
    parser: Parser | None,
    logits: np.ndarray | None,
) -> Evaluation:
    labels = predictor.info.labels
    note_unknown_labels((example.labels for example in examples), labels)
    if logits is None:
        predictions = predictor.answers(predictor.task, examples, parser, cache="write")
        predictions = count_notes(predictions, predictor.info)
    else:
        instances = predictor.featurizer.truncate(predictor.parsed(examples, parser, "write"))
        predictions = predictor.decode(predictor.task, instances, [{LOGITS: x} for x in logits])
    answers, mistakes, chosen, answered = [], [], [], []
    scores = np.zeros((len(examples), len(labels)))
    for at, (e, given) in enumerate(zip(examples, predictions, strict=True)):
        found = replace(given, labels=given.labels or given.withheld)
        scores[at] = [found.scores.get(label, 0.0) for label in labels]
        score = max(found.scores.values(), default=0.0)
        answers.append(Answer(e.row, e.text, e.labels, found.labels, score, e.targets, found.note))
        chosen.append(Prediction(e.with_tree(None), found.labels))  # Only mistakes need a tree.
        if given.labels:
            answered.append(answers[-1].right)
        if not answers[-1].right:
            mistakes.append(Mistake(found, e.tree))
    mistakes.sort(key=lambda mistake: -mistake.worst()[0])

    metrics = predictor.classification.score([found.example for found in chosen], chosen)
    truth, predicted = [a.truth for a in answers], [a.predicted for a in answers]
    metric, rows = predictor.info.settings.training.metric, f"the {split} rows"
    notes = unmeasured(labels, truth, rows) + no_better(metric, truth, predicted, rows)
    space = predictor.task.labels
    tradeoff = Tradeoff.measure(space, scores, truth) if space.multi_label else None
    abstention = Abstention.of(predictor.thresholds, answered) if predictor.thresholds else None
    return Evaluation(metrics, answers, mistakes, notes, tradeoff, abstention=abstention)


def seen_rows(digests: Collection[str], corpus: Corpus) -> set[int]:
    """The numbers of the test rows that are among a model's ``labelled`` digests."""
    return {each.row for each in corpus.splits["test"] if row_digest(each) in digests}


def without_rows(corpus: Corpus, rows: Collection[int]) -> Corpus:
    """The corpus without these test rows."""
    if not rows:
        return corpus
    return replace(corpus, splits={"test": [x for x in corpus.splits["test"] if x.row not in rows]})


def _has_trees_for(info: ModelInfo, corpus: Corpus) -> bool:
    """Whether the corpus has been parsed as the model needs. Another parser's trees are refused."""
    parsing = corpus.parsing
    if parsing is None or (info.parsing.parser == WORDS_ONLY and parsing != info.parsing):
        return False
    if info.parsing.parser != CONLLU_TREES and not parsing.has_parser_of(info.parsing):
        raise InputError(
            f"{corpus.name} was prepared with {parsing.title}, but the model was trained with "
            f"{info.parsing.title}. Evaluate on the original file instead."
        )
    if parsing.max_words < info.settings.parsing.max_words:
        log.warning(
            "Long texts in %s were truncated to fewer words than the model can read.", corpus.name
        )
    return True
