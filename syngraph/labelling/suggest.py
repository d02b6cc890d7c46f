"""Which rows to label next: those that a model is unsure of, and that are unlike each other.

The choice is Zhdanov's (2019): k-means over the most unsure, and the row nearest each centre.
"""

import logging
from collections.abc import Collection, Sequence
from heapq import nsmallest

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from syngraph.data.checks import row_digest
from syngraph.data.example import Example, is_blank
from syngraph.inference.predictor import Predictor
from syngraph.tasks.base import EMBEDDING
from syngraph.tasks.prediction import Prediction

log = logging.getLogger(__name__)

_MOST_SCORED, _MOST_CLUSTERED = 20_000, 3_000
_LEAST_TO_CHOOSE_FROM = 10  # Times the rows that are asked for.
_ROWS_A_LABEL_TO_HALVE = 2


def suggest(
    predictor: Predictor, examples: Sequence[Example], labelled: Collection[str], top: int
) -> list[Prediction]:
    """The most unsure come first. ``labelled`` has the digests of the model's own rows."""
    pool = list(predictor.predict(_open_rows(examples, labelled, max(top, _MOST_SCORED))))
    unsure = sorted(
        (x for x in pool if x.scores and x.example.parsed.words),
        key=lambda x: _margin(predictor, x),
    )
    if len(unsure) <= top:
        return unsure
    # A model with few rows needs typical ones. Borderline rows alone would be all that it knew.
    rows_a_label = len(labelled) / len(predictor.info.labels)
    count = len(unsure) / (1 + rows_a_label / _ROWS_A_LABEL_TO_HALVE)
    least = _LEAST_TO_CHOOSE_FROM * top
    candidates = unsure[: max(least, int(count))]
    candidates = candidates[:: -(-len(candidates) // max(least, _MOST_CLUSTERED))]
    graphs = predictor.task.encode([found.example for found in candidates], predictor.featurizer)
    vectors = np.stack([found[EMBEDDING] for found in predictor.backend.run(graphs, [EMBEDDING])])
    return [candidates[at] for at in spread_out(vectors, top)]


def spread_out(vectors: np.ndarray, count: int) -> list[int]:
    """The positions of ``count`` rows, each the nearest that is left to a centre of k-means."""
    points = normalize(vectors - vectors.mean(0))
    clusters = min(count, len(np.unique(points, axis=0)))
    distances = KMeans(clusters, n_init=1, random_state=0).fit_transform(points)
    chosen = []
    for centre in np.arange(count) % clusters:
        chosen.append(nearest := int(distances[:, centre].argmin()))
        distances[nearest] = np.inf
    return sorted(chosen)


def _open_rows(examples: Sequence[Example], labelled: Collection[str], most: int) -> list[Example]:
    """The first copy of each that has no label, here or in the model's own rows."""
    first: dict[str, int] = {}
    known = set(labelled)
    for at, example in enumerate(examples):
        if example.labels:
            known.add(row_digest(example))
        elif not (is_blank(example.text) or example.has_blank_target):
            first.setdefault(row_digest(example), at)
    if len(digests := first.keys() - known) > most:
        log.info("To save time, choosing from %s of the %s rows.", f"{most:,}", f"{len(digests):,}")
    # By text, so that a later round takes nearly the same ones, and finds them cached.
    return [examples[at] for at in sorted(first[digest] for digest in nsmallest(most, digests))]


def _margin(predictor: Predictor, found: Prediction) -> float:
    """How far its scores are from giving other labels."""
    best, *others = sorted(found.scores.values(), reverse=True)
    if predictor.info.multi_label:
        return min(
            best - others[0], *(abs(x - predictor.task.labels.default_threshold) for x in others)
        )
    return best - others[0]
