"""What a model has to beat: two linear classifiers, on the same rows, weights and metric."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from syngraph.config import EncoderConfig
from syngraph.data.example import Example
from syngraph.evaluation.cross_validation import TrialResult
from syngraph.inference.predictor import TRUNCATED
from syngraph.models.features.encoder import FrozenEncoder
from syngraph.tasks.label_space import LabelSpace
from syngraph.tasks.metrics import compute_metric
from syngraph.tasks.prediction import Prediction
from syngraph.training.resolve import Plan
from syngraph.training.sampling import row_weights
from syngraph.training.validation import tune_thresholds

_WINDOW = 4  # Words on either side of a target.

Matrix = Any  # Dense or sparse, with a row for each text.


@dataclass(frozen=True)
class Baseline:
    """``features`` gives a matrix for all rows, having learned from the training rows.

    ``strengths`` are values of C. The first is taken where there are no validation rows.
    """

    features: Callable[[Sequence[Example], Plan], Matrix]
    classifier: Callable[[float], Any]
    strengths: tuple[float, ...]

    def run_trial(self, plan: Plan) -> TrialResult:
        config, train, val, test = plan.config, plan.train, plan.val, plan.corpus.splits["test"]
        x = self.features([*train, *val, *test], plan)
        labels = sorted({label for row in train for label in row.labels})
        metric, truth = config.training.metric, [row.labels for row in val]
        multi_label, threshold = config.labels.multi_label, config.labels.fixed_threshold
        decoder, results = LabelSpace(labels, not multi_label, multi_label, threshold=threshold), []
        notes = [TRUNCATED if row.parsed.cut else None for row in test]
        for strength in self.strengths if val else self.strengths[:1]:
            scores = decoder.raw_scores(self._logits(x, plan, labels, strength))
            tuned = tune_thresholds(decoder, scores[: len(val)], truth, config)
            chosen = replace(decoder, tuned=tuned).choose(scores)
            named = [dict(zip(labels, row, strict=True)) for row in scores[len(val) :].tolist()]
            predictions = list(map(Prediction, test, chosen[len(val) :], named, named, notes))
            score = compute_metric(metric, truth, chosen[: len(val)]) if val else None
            results.append(TrialResult(predictions, score))
        return max(results, key=lambda result: result.val_score or 0)

    def _logits(self, x: Matrix, plan: Plan, labels: list[str], strength: float) -> np.ndarray:
        """For the rows of ``x`` that come after the training rows."""
        config, train = plan.config, plan.train
        truth, seen, new = [row.labels for row in train], x[: len(train)], x[len(train) :]
        weights = row_weights(truth, config.training.class_weight)

        def margins(y: Sequence[object]) -> np.ndarray:
            if len(set(y)) == 1:  # A label that every row has.
                return np.ones(new.shape[0])
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fitted = self.classifier(strength).fit(seen, y, sample_weight=weights)
            return np.asarray(fitted.decision_function(new))

        if config.labels.multi_label:
            return np.stack([margins([label in row for row in truth]) for label in labels], axis=1)
        found = margins([labels.index(label) for [label] in truth])
        return np.stack([0 * found, found], axis=1) if found.ndim == 1 else found


def _regions(row: Example) -> list[np.ndarray]:
    """Which words are in each target, and which are around one, or between two."""
    targets = list(row.target_mask.T)
    if not (inside := np.flatnonzero(np.any(targets, axis=0)).tolist()):
        return [*targets, *targets[:1]]
    margin, positions = _WINDOW if len(targets) == 1 else 0, np.arange(len(row.parsed))
    return [*targets, (inside[0] - margin <= positions) & (positions <= inside[-1] + margin)]


def _marked_words(row: Example) -> list[str]:
    """The words of each region once more, as terms of their own."""
    regions = enumerate(_regions(row))
    return [f"{at}:{word}" for at, region in regions for word in compress(row.parsed.words, region)]


def _tfidf(rows: Sequence[Example], plan: Plan) -> Matrix:
    """Of words and pairs of words. The splitter's words serve scripts without spaces too."""
    texts = [" ".join([*row.parsed.words, *_marked_words(row)]) for row in rows]
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\S+")
    return vectorizer.fit(texts[: len(plan.train)]).transform(texts)


def _mean_states(rows: Sequence[Example], plan: Plan) -> Matrix:
    assert isinstance(plan.config.features, EncoderConfig)
    states = FrozenEncoder(plan.config.features, rows, plan.config.parsing, plan.runtime)

    def pooled(at: int) -> np.ndarray:
        """The text's mean, then that of each region."""
        tokens = states[at].numpy()
        if not rows[at].targets:
            return np.asarray(states[at].mean(0))
        [row] = states.featurizer.truncate([rows[at]])
        [(_, spans, *_)] = states.featurizer.tokenize([row])
        words = np.stack([tokens[start:end].sum(0) / max(1, end - start) for start, end in spans])
        regions = (words[region].sum(0) / max(1, region.sum()) for region in _regions(row))
        return np.concatenate([tokens.mean(0), *regions])

    means = np.stack(list(map(pooled, range(len(rows)))))
    return StandardScaler().fit(means[: len(plan.train)]).transform(means)


TFIDF_SVM = Baseline(_tfidf, lambda c: LinearSVC(C=c, random_state=0), (1.0, 0.1, 0.3, 3.0, 10.0))
ENCODER_LOGISTIC = Baseline(
    _mean_states, lambda c: LogisticRegression(C=c, max_iter=500), (0.01, 0.001, 0.003, 0.03, 0.1)
)
