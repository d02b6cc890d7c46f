"""Fitting a student to a model's scores, with a held-out answer for every text."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack
from scipy.special import log_softmax, softmax

from syngraph.inference.student import Ngrams, Student
from syngraph.utils.progress import track

MIN_TEXTS_WITH_NGRAM = 5
"""A rarer one gets no weight of its own, so that an export does not reveal it."""

_FOLDS, _STEPS, _PENALTY = 10, 50, 0.015
_TEMPERATURE = 2  # Softer scores tell more about the labels that lost.
_BIAS_FEATURE = 0.3
_MAX_WEIGHTS = 2**23  # In each of the student's two tables.


def distil(
    ngrams: Ngrams, scores: np.ndarray, groups: np.ndarray, embeddings: np.ndarray
) -> tuple[Student, np.ndarray] | None:
    """The mean of the students of all folds, and each text's logits from the one that lacked it.

    It is ``None`` if the texts share no words.

    Args:
        scores: ``(texts, labels)``, from the model.
        groups: ``(texts,)``. Near copies have the same number. They count as one text, and are
            held out together.
        embeddings: ``(vocabulary, width)``. Through them, it knows words that the texts lack.
    """
    texts, labels = scores.shape
    if not len(keys := _common(ngrams, groups, _MAX_WEIGHTS // labels)):
        return None

    def features(has: np.ndarray, columns: np.ndarray, width: int) -> csr_array:
        rows = ngrams.rows[has]
        return csr_array((ngrams.scales[rows], (rows, columns)), (texts, width), np.float32)

    fits = len(embeddings) * labels <= _MAX_WEIGHTS
    embeddings = embeddings - embeddings.mean(0) if fits else np.zeros((0, 0), np.float32)
    is_token = ngrams.keys < len(embeddings)
    dense = features(is_token, ngrams.keys[is_token], len(embeddings)) @ embeddings
    projection = _balancing(dense)
    dense = dense @ projection
    bias = np.full((texts, 1), _BIAS_FEATURE, np.float32)
    sparse = hstack([features(*ngrams.find(keys), len(keys)), bias], format="csr")
    targets = softmax(np.log(scores.clip(min=1e-30)) / _TEMPERATURE, axis=1).astype(np.float32)

    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    held_out, fitted, split = np.zeros(scores.shape), [], sparse.shape[1]
    for fold in track(np.unique(folds), "Distilling", _FOLDS):
        out = folds == fold
        fitted.append(weights := _TEMPERATURE * _fit(sparse[~out], dense[~out], targets[~out]))
        held_out[out] = sparse[out] @ weights[:split] + dense[out] @ weights[split:]
    mean = np.mean(fitted, axis=0)
    student = Student(
        keys=keys,
        weights=mean[: len(keys)].astype(np.float16),
        token_weights=(embeddings @ (projection @ mean[split:])).astype(np.float16),
        bias=_BIAS_FEATURE * mean[len(keys)],
        longest=np.array(ngrams.lengths.max()),
        slope=np.ones(()),
    )
    return student, held_out


def _common(ngrams: Ngrams, groups: np.ndarray, most: int) -> np.ndarray:
    """The sorted keys that enough groups have, or the ``most`` that are commonest."""
    in_groups, _ = np.unique([ngrams.keys, groups[ngrams.rows]], axis=1)
    keys, counts = np.unique(in_groups, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:most]
    return np.sort(keys[commonest[counts[commonest] >= MIN_TEXTS_WITH_NGRAM]])


def _balancing(dense: np.ndarray) -> np.ndarray:
    """A matrix that half whitens the rows, to a length of about 2. The fit converges faster."""
    _, sizes, directions = np.linalg.svd(dense / len(dense) ** 0.5, full_matrices=False)
    sizes = sizes.clip(min=1e-3 * sizes.max(initial=0) + 1e-12)
    return np.asarray(2 * directions.T / np.sqrt(sizes * sizes.sum()), np.float32)


def _fit(sparse: csr_array, dense: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """``(features, labels)``: logistic regression. scikit-learn's takes no soft targets."""
    split, shape = sparse.shape[1], (sparse.shape[1] + dense.shape[1], targets.shape[1])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(shape).astype(np.float32)
        logs = log_softmax(sparse @ weights[:split] + dense @ weights[split:], axis=1)
        errors = np.exp(logs) - targets
        gradient = np.concatenate([sparse.T @ errors, dense.T @ errors]).ravel()
        cross_entropy = -(targets * logs).sum(dtype=np.float64)
        return cross_entropy + _PENALTY / 2 * flat @ flat, gradient + _PENALTY * flat

    options = {"maxiter": _STEPS, "maxcor": 5}
    found = minimize(loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x, np.float32).reshape(shape)
