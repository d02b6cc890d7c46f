"""Training an extractor, and choosing its calibration and its thresholds."""

import logging
from collections.abc import Sequence
from itertools import islice

import numpy as np

from syngraph.data.example import Example
from syngraph.models.backend import TorchBackend
from syngraph.models.model import Model
from syngraph.storage.manifest import Epoch
from syngraph.tasks.base import SPANS
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.label_space import Calibration
from syngraph.tasks.span_metrics import FACTS
from syngraph.training.checkpoint import Checkpoint
from syngraph.training.graphs import note_unread, with_cached_states
from syngraph.training.resolve import Plan
from syngraph.training.tracking import Tracker
from syngraph.training.trainer import Trainer

log = logging.getLogger(__name__)

_LEAST_TO_CALIBRATE = 30  # True spans, or true relations.
_LEAST_TO_CHOOSE_EPOCH = 100  # Sentences. With fewer, the last epoch is the better guess.


def train_extractor(
    model: Model, plan: Plan, checkpoint: Checkpoint | None, tracker: Tracker
) -> list[str]:
    """Leave the model trained and calibrated, and give the notes that qualify its score."""
    trainer, info = ExtractionTrainer(model, plan), model.info
    notes = trainer.task.unlearnable(plan.train)
    trainer.run(checkpoint, tracker)
    if plan.val:
        if info.settings.labels.calibrate:
            _calibrate(model, plan.val, trainer.answers(threshold=0.0))
        info.val_score = trainer.score()
    return notes + trainer.notes


class ExtractionTrainer(Trainer):
    """It trains on sentences, and chooses the epoch by the F1 of the validation documents."""

    def __init__(self, model: Model, plan: Plan) -> None:
        self.task = task = model.info.extraction()
        featurizer = model.featurizer
        train = featurizer.truncate(x for row in plan.train for x in task.instances(row))
        self._sentences = [featurizer.truncate(task.instances(row)) for row in plan.val]
        val = [each for own in self._sentences for each in own]
        note_unread(model, [*train, *val])
        train, val = ([x for x in part if x.parsed.words] for part in (train, val))
        weight = {"weight": np.ones(1, np.float32)}
        graphs = [graph | weight for graph in task.training_graphs(train, featurizer)]
        graphs = with_cached_states(graphs + task.encode(val, featurizer), model, plan.runtime)
        self._held_out = graphs[len(train) :]
        choosing = self._held_out if len(val) >= _LEAST_TO_CHOOSE_EPOCH else []
        super().__init__(model, plan, graphs[: len(train)], choosing)

    def answers(self, threshold: float | None = None) -> list[ExtractedDocument]:
        """For the validation documents."""
        task = self.model.info.extraction(threshold)
        backend = TorchBackend(self.model.network, self.model.info.settings, self.runtime)
        found = iter(backend.run(self._held_out, task.outputs))
        sentences = [each for own in self._sentences for each in own]
        decoded = task.decode(sentences, [next(found) if x.parsed.words else {} for x in sentences])
        return [
            task.merge(document, list(islice(decoded, len(own))))
            for document, own in zip(self.plan.val, self._sentences, strict=True)
        ]

    def score(self) -> float:
        metrics = self.task.score(self.plan.val, self.answers())
        return metrics.of(self.task.record.main_kind).f1(self.settings.metric)

    def _validated(self, epoch: Epoch) -> Epoch:
        epoch.val_score = self.score() if self.val else None
        return epoch


def _calibrate(model: Model, truth: Sequence[Example], found: Sequence[ExtractedDocument]) -> None:
    """From every candidate that the validation documents have, with its raw score."""
    info = model.info
    for kind, facts in FACTS.items():
        true = [set(facts(document)) for document in truth]
        raw = np.array([x.score for document in found for x in getattr(document, kind)])
        right = np.array([x in own for own, y in zip(true, found, strict=True) for x in facts(y)])
        if right.sum() < _LEAST_TO_CALIBRATE:
            if kind == SPANS or info.task.relation_labels:
                log.warning("The validation rows have too few %s to calibrate their scores.", kind)
            continue
        calibration = Calibration.fit(raw[:, None], right[:, None], multi_label=True)
        info.span_calibrations[kind] = calibration
        info.thresholds[kind] = best_threshold(raw, right, sum(map(len, true)))


def best_threshold(scores: np.ndarray, right: np.ndarray, wanted: int) -> float:
    """Half of the best F1, which is the best threshold of calibrated scores (Lipton et al. 2014).

    It varies far less between samples than the point at which that F1 is reached.
    """
    hits = right[np.argsort(-scores, kind="stable")].cumsum()
    return float((hits / (wanted + np.arange(1, len(hits) + 1))).max())
