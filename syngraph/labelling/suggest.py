"""Which rows to label next: those that a model is unsure of, and that are unlike each other.

The choice is Zhdanov's (2019): k-means over the most unsure, and the row nearest each centre.
"""

import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from heapq import nsmallest
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from syngraph.data.checks import row_digest
from syngraph.data.example import Example, is_blank
from syngraph.inference.predictor import Predictor
from syngraph.parsing.sentences import sentence_at
from syngraph.tasks.base import EMBEDDING
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.prediction import Prediction
from syngraph.tasks.span_metrics import scored_facts

log = logging.getLogger(__name__)

_MOST_SCORED, _MOST_CLUSTERED = 20_000, 3_000
_LEAST_TO_CHOOSE_FROM = 10  # Times the rows that are asked for.
_ROWS_A_LABEL_TO_HALVE = 2


def suggest(
    predictor: Predictor, examples: Sequence[Example], labelled: Collection[str], top: int
) -> list[Any]:
    """The most unsure come first. ``labelled`` has the digests of the model's own rows."""
    rows = _open_rows(examples, labelled, max(top, _MOST_SCORED))
    if predictor.info.task.extracts:
        documents, instances = _unsure_documents(predictor, rows)
        chosen = [documents[at] for at in _varied(predictor, instances, len(labelled), top)]
        return list(predictor.predict(chosen))
    found = (x for x in predictor.predict(rows) if x.scores and x.example.parsed.words)
    unsure = sorted(found, key=lambda x: _margin(predictor, x))
    instances = [each.example for each in unsure]
    return [unsure[at] for at in _varied(predictor, instances, len(labelled), top)]


def _varied(predictor: Predictor, unsure: Sequence[Example], labelled: int, top: int) -> list[int]:
    """The positions of ``top`` of these instances, which have the most unsure first."""
    if len(unsure) <= top:
        return list(range(len(unsure)))
    # A model with few rows needs typical ones. Borderline rows alone would be all that it knew.
    rows_a_label = labelled / len(predictor.info.labels)
    count = len(unsure) / (1 + rows_a_label / _ROWS_A_LABEL_TO_HALVE)
    least = _LEAST_TO_CHOOSE_FROM * top
    candidates = range(min(len(unsure), max(least, int(count))))
    candidates = candidates[:: -(-len(candidates) // max(least, _MOST_CLUSTERED))]
    graphs = predictor.task.encode([unsure[at] for at in candidates], predictor.featurizer)
    vectors = np.stack([found[EMBEDDING] for found in predictor.backend.run(graphs, [EMBEDDING])])
    return [candidates[at] for at in spread_out(vectors, top)]


def _unsure_documents(
    predictor: Predictor, rows: Sequence[Example]
) -> tuple[list[Example], list[Example]]:
    """The documents, and the sentence of each that the extractor is most unsure of.

    They are ranked by the mistakes to expect, over the square root of the words to read.
    """

    def doubts(found: ExtractedDocument) -> list[tuple[float, int]]:
        return [(min(x, 1 - x), fact.spans[0].start) for fact, x in scored_facts(found).items()]

    def doubt(found: ExtractedDocument) -> float:
        return sum(x for x, _ in doubts(found)) / math.sqrt(len(found.example.parsed))

    def least_sure_sentence(found: ExtractedDocument) -> Example:
        _, start = max(doubts(found), default=(0, found.example.parsed.spans[0][0]))
        return found.example.within(sentence_at(found.text, start))

    candidates = replace(predictor, threshold=0.0).predict(rows)
    unsure = sorted((x for x in candidates if x.example.parsed.words), key=doubt, reverse=True)
    return [x.example.with_tree(None) for x in unsure], list(map(least_sure_sentence, unsure))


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
        if example.is_labelled:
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
