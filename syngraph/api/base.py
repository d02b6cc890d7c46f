"""The methods that a Classifier and an exported model share."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from syngraph.data.example import Example, LabelValue, TextRow, count_targets, examples_of
from syngraph.data.python_labels import as_label_sets, label_names
from syngraph.errors import InputError
from syngraph.explain.explainer import Explainer
from syngraph.explain.explanation import DEFAULT_METHOD, Explanation, Method
from syngraph.explain.summary import DEFAULT_TOP, Summary, summarize
from syngraph.inference.finder import find_targets
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.base import FAMILIARITY
from syngraph.tasks.prediction import Prediction
from syngraph.tree import as_tree, is_spacy
from syngraph.utils.cache import CacheMode
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

_MIN_ROWS_IN_FOLD = 10


class FoundTarget(NamedTuple):
    text: str
    start: int
    end: int
    label: LabelValue | None
    labels: tuple[LabelValue, ...]
    scores: dict[LabelValue, float]


class Predicting(ABC):
    classes_: np.ndarray
    _is_clone = False

    @property
    @abstractmethod
    def _info(self) -> ModelInfo: ...

    @abstractmethod
    def _explainer(self, cache: CacheMode = "off") -> Explainer: ...

    def predict(self, X: Iterable[TextRow]) -> np.ndarray:
        """Predict the label of each text. A blank text gets ``None``, and so does a text that is
        under ``min_score`` or ``min_familiarity``.

        A multi-label model returns lists of labels, or 0s and 1s if it was trained on those.
        """
        predictions = self._predictions(X)
        values = self._label_values()
        if self._info.label_columns:
            chosen = [dict.fromkeys(found.labels, 1.0) for found in predictions]
            return self._by_class(chosen, blank=0.0).astype(int)
        if self._info.settings.labels.multi_label:
            lists = ([values[name] for name in found.labels] for found in predictions)
            return np.fromiter(lists, dtype=object, count=len(predictions))
        blank = self.classes_[0] if self._is_clone else None  # scikit-learn's metrics refuse None.
        if self._is_clone and (count := sum(not found.scores for found in predictions)):
            log.warning(
                "Gave %s the first class, '%s', because scikit-learn's metrics do not accept None. "
                "Remove blank texts before cross-validation or a search.",
                plural(count, "blank text"),
                blank,
            )
        labels = [values.get(x.label or "") if x.scores else blank for x in predictions]
        return np.array(labels, dtype=object if None in labels else self.classes_.dtype)

    def predict_proba(self, X: Iterable[TextRow]) -> np.ndarray:
        """The calibrated scores, with shape ``(texts, classes)``.

        Each row sums to 1 unless the model is multi-label. A blank text gets equal scores.
        """
        scores = [found.scores for found in self._predictions(X)]
        multi_label = self._info.multi_label
        return self._by_class(scores, blank=0.0 if multi_label else 1 / len(self.classes_))

    def raw_scores(self, X: Iterable[TextRow]) -> np.ndarray:
        """The scores before calibration, with shape ``(texts, classes)``.

        Each is a capsule's probability or length. A blank text scores 0 for every label.
        """
        return self._by_class([found.raw_scores for found in self._predictions(X)], blank=0.0)

    def familiarity(self, X: Iterable[TextRow]) -> np.ndarray:
        """How similar each text is to the training texts, from 0 to 1. A blank text gets 0.

        About 5% of normal texts score under 0.05. Only the default preset supports this.
        """
        self._info.check_familiarity()
        return self._explainer().predictor.output(FAMILIARITY, examples_of(X), np.zeros(()))

    @property
    def notes_(self) -> list[str]:
        """Warnings about the model's scores, such as a label that could not be evaluated."""
        return list(self._info.notes)

    def explain(
        self, text: TextRow, label: LabelValue | None = None, method: Method = DEFAULT_METHOD
    ) -> Explanation:
        """Show which words and phrases support ``label``, by default the predicted one.

        ``method`` is ``shapley`` or ``occlusion``.
        """
        explainer, values = self._explainer(), self._label_values()
        name = None if label is None else label_names([(label,)])[label]
        [found] = explainer.explain(one_example(text), name, method)
        return replace(
            found,
            labels=tuple(values.get(str(name), name) for name in found.labels),
            scores={values.get(str(name), name): score for name, score in found.scores.items()},
            explained=values.get(str(found.explained), found.explained) if found.labels else None,
        )

    def find_targets(self, texts: Iterable[str]) -> list[list[FoundTarget]]:
        """Find the targets of each text, and label each one. It needs a one-target model.

        Each has ``text``, ``start``, ``end``, ``label``, ``labels`` and ``scores``.
        """
        examples, values = examples_of(texts), self._label_values()
        if count_targets(examples):
            raise InputError("find_targets takes texts alone. For rows with targets, use predict.")
        rows: list[list[FoundTarget]] = [[] for _ in examples]
        for found in find_targets(self._explainer().predictor, examples):
            labels = tuple(values[name] for name in found.labels)
            scores = {values[name]: score for name, score in found.scores.items()}
            rows[found.example.row - 1] += (
                FoundTarget(target.text, *span, next(iter(labels), None), labels, scores)
                for target, span in zip(
                    found.example.targets, found.example.target_spans, strict=True
                )
            )
        return rows

    def summarize(self, texts: Iterable[TextRow], top: int = DEFAULT_TOP) -> Summary:
        """Find what the texts say of each feature, and the phrases that lead to each label.

        ``top`` limits both lists. Given texts alone, a one-target model finds their targets.
        """
        examples, predictor = examples_of(texts), self._explainer().predictor
        if self._info.task.finds_targets and not count_targets(examples):
            return summarize(predictor, find_targets(predictor, examples), top)
        return summarize(predictor, predictor.predict(examples, trees=True), top)

    def score(
        self, X: Iterable[TextRow], y: Iterable[Any], sample_weight: Iterable[float] | None = None
    ) -> float:
        """The accuracy, which is the share of texts whose labels are all correct."""
        # An export predicts without what these import.
        from syngraph.data.checks import note_unknown_labels
        from syngraph.tasks.metrics import exact_match

        predictions = self._predictions(X)
        label_sets = as_label_sets(y, self._info.label_columns)
        if len(predictions) != len(label_sets):
            raise InputError(
                f"There are {len(predictions):,} texts and {len(label_sets):,} labels. Give one "
                "label for each text."
            )
        # By stored name, so that the number 1 matches a label that a file gave as "1".
        names = label_names(label_sets) | {v: name for name, v in self._label_values().items()}
        truth = [[names[value] for value in row] for row in label_sets]
        note_unknown_labels(truth, self._info.labels)
        weights = None if sample_weight is None else list(sample_weight)
        return exact_match(truth, [found.labels for found in predictions], weights)

    def _label_values(self) -> dict[str, LabelValue]:
        """From each label's stored name to its value, in the order of ``classes_``."""
        info = self._info
        if info.label_columns:
            return {name: v for v, name in label_names([tuple(info.label_columns)]).items()}
        pairs = zip(info.labels, info.label_values or info.labels, strict=True)
        return dict(sorted(pairs, key=lambda pair: pair[1]))

    def _by_class(self, rows: list[dict[str, float]], *, blank: float) -> np.ndarray:
        names = list(self._label_values())
        scores = [[row.get(name, blank) for name in names] for row in rows]
        return np.array(scores).reshape(len(rows), len(names))

    def _predictions(self, texts: Iterable[TextRow]) -> list[Prediction]:
        examples = examples_of(texts)
        # The rows that one fold holds out, another has trained on.
        is_fold = self._is_clone and len(examples) >= _MIN_ROWS_IN_FOLD
        return list(self._explainer("read" if is_fold else "off").predictor.predict(examples))


def one_example(text: TextRow) -> list[Example]:
    if not (isinstance(text, str | tuple) or is_spacy(text) or as_tree(text) is not None):
        raise InputError(
            f"Give one string, or one tuple with its targets, not a {type(text).__name__}. "
            "For several texts, use a loop."
        )
    return examples_of([text])
