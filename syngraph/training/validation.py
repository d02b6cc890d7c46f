"""What the validation rows decide once the weights are fixed: calibration, and thresholds."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import precision_recall_curve

from syngraph.config import Config
from syngraph.data.example import LabelSets
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.label_space import Calibration, LabelSpace
from syngraph.tasks.metrics import compute_metric
from syngraph.training.caveats import no_better, unmeasured
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

_MIN_ROWS_TO_CALIBRATE = 50
_MIN_MULTI_LABEL_ROWS, _MIN_ROWS_OF_LABEL = 20, 10
# Or a model that is sure of every row would have to give some a second label.
_MIN_THRESHOLD = 0.01


def validate(
    info: ModelInfo, logits: np.ndarray, truth: LabelSets, count: int, rows: str
) -> list[str]:
    """Score and calibrate on the first ``count`` rows, which were held out, and give any notes.

    Any further rows were trained on. ``rows`` is what the notes call the held-out ones.
    """
    held_out, metric = truth[:count], info.settings.training.metric
    notes = unmeasured(info.labels, held_out, rows) if count else []
    if not covers_several_labels(held_out):
        if count:
            notes.append(f"There is no validation score, because {rows} all have the same label.")
        return notes + no_better(metric, truth, chosen_labels(info, logits), "its training rows")
    calibrate(info, logits[:count], held_out)
    info.val_score = validation_score(info, logits[:count], held_out)
    return notes + no_better(metric, held_out, chosen_labels(info, logits[:count]), rows)


def covers_several_labels(truth: LabelSets) -> bool:
    """A score on one label would reward a model for giving it to every text."""
    return len(set(map(frozenset, truth))) > 1


def calibrate(info: ModelInfo, logits: np.ndarray, labels: LabelSets) -> None:
    """Record both in ``info``, from the validation rows' ``logits`` and true ``labels``."""
    settings, raw = info.settings.labels, info.label_space().raw_scores(logits)
    truth = _indicators(labels, info.labels)
    known = truth.any(1)
    if settings.calibrate and known.sum() >= _MIN_ROWS_TO_CALIBRATE:
        info.calibration = Calibration.fit(raw[known], truth[known], multi_label=info.multi_label)
    elif settings.calibrate:
        needed = plural(_MIN_ROWS_TO_CALIBRATE, "labelled row" if info.folds else "validation row")
        log.warning("The scores are not calibrated, because calibration needs %s.", needed)

    decoder = info.label_space()
    tuned = tune_thresholds(decoder, decoder.scores(raw), labels, info.settings)
    if tuned and known.any():
        info.thresholds = tuned
        log.info("Tuned a threshold for %s.", plural(len(tuned), "label"))


def validation_score(info: ModelInfo, logits: np.ndarray, labels: LabelSets) -> float:
    return compute_metric(info.settings.training.metric, labels, chosen_labels(info, logits))


def chosen_labels(info: ModelInfo, logits: np.ndarray) -> LabelSets:
    decoder = info.label_space()
    return decoder.choose(decoder.scores(decoder.raw_scores(logits)))


def tune_thresholds(
    decoder: LabelSpace, scores: np.ndarray, labels: LabelSets, config: Config
) -> dict[str, float]:
    """For the labels that these rows can decide. The others keep the decoder's default."""
    if not decoder.multi_label or decoder.threshold is not None:
        return {}
    lowered: dict[str, float] = {}
    single = scores[[len(row) == 1 for row in labels]]
    if config.labels.extra_share and len(single) >= _MIN_ROWS_TO_CALIBRATE:
        lowest = _lowest_threshold(single, float(config.labels.extra_share))
        lowered = dict.fromkeys(decoder.names, lowest) if lowest < decoder.default_threshold else {}

    truth = _indicators(labels, decoder.names)
    if (truth.sum(1) > 1).sum() < _MIN_MULTI_LABEL_ROWS:
        return lowered
    # A text gets its top label whatever the threshold, as if that scored 1.
    effective = np.where(scores == scores.max(1, keepdims=True), 1.0, scores)
    best = zip(decoder.names, map(_best_threshold, effective.T, truth.T), strict=True)
    tuned = lowered | {name: threshold for name, threshold in best if threshold is not None}

    def score(thresholds: dict[str, float]) -> float:
        predicted = replace(decoder, tuned=thresholds).choose(scores)
        return compute_metric(config.training.metric, labels, predicted)

    return max(tuned, lowered, key=score)


def _lowest_threshold(scores: np.ndarray, share: float) -> float:
    """That which gives a second label to ``share`` of these rows, each of which has one.

    Such rows cannot show what a threshold misses, only what it costs. So the cost is fixed.
    """
    runners_up = np.sort(scores, axis=1)[:, -2]
    return max(float(np.quantile(runners_up, 1 - share, method="higher")), _MIN_THRESHOLD)


def _best_threshold(scores: np.ndarray, truth: np.ndarray) -> float | None:
    """For one label's F1: midway between the last row to take and the first to leave."""
    if (truth & (scores < 1)).sum() < _MIN_ROWS_OF_LABEL:
        return None
    precision, recall, least_taken = precision_recall_curve(truth, scores)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    taken = least_taken[f1[:-1].argmax()]
    return float(taken + scores[scores < taken].max(initial=0)) / 2


def _indicators(labels: LabelSets, names: Sequence[str]) -> np.ndarray:
    rows = [[name in row for name in names] for row in labels]
    return np.array(rows, dtype=bool).reshape(len(labels), len(names))
