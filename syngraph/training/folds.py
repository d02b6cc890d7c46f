"""With too few rows to set some aside, folds of them decide whether training helps."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from sklearn.metrics import log_loss

from syngraph.data.collate import Graph
from syngraph.inference.calibration import Calibration
from syngraph.inference.model_info import ModelInfo
from syngraph.models.model import Model
from syngraph.training.resolve import Plan
from syngraph.training.tracking import NO_TRACKER
from syngraph.training.trainer import Trainer
from syngraph.utils.formatting import plural
from syngraph.utils.progress import quiet

log = logging.getLogger(__name__)

FOLDS = 5


def cross_validate(
    model: Model, plan: Plan, graphs: Sequence[Graph], folds: Sequence[int]
) -> tuple[np.ndarray | None, bool]:
    """Each row's logits when it was held out, and whether they come from training.

    If they do not, the prototypes did better alone. The model stays as it was.
    """
    if (count := len(set(folds))) < 2:
        log.warning("The rows are all of one group, or near copies, so nothing can be measured.")
        return None, False
    log.info("Cross-validating on the %s, in %d folds.", plural(len(graphs), "row"), count)
    untrained = copy.deepcopy(model.network.trainable_state())
    at_start = np.concatenate([graph["start_logit"] for graph in graphs]).astype(np.float64)
    trained = np.zeros_like(at_start)
    for fold in range(count):
        held = np.equal(folds, fold)
        twin = replace(model, info=model.info.model_copy(), history=[])
        trainer = Trainer(twin, plan, list(compress(graphs, ~held)), [])
        with quiet():
            trainer.run(None, NO_TRACKER)
        trained[held] = trainer.logits(list(compress(graphs, held)))
        model.network.load_state_dict(untrained, strict=False)

    labels = np.concatenate([graph["y"] for graph in graphs])
    gain = _log_loss(model.info, at_start, labels) - _log_loss(model.info, trained, labels)
    helps = plan.runtime.ranks.broadcast(gain > 0)
    return trained if helps else at_start, helps


def _log_loss(info: ModelInfo, logits: np.ndarray, labels: np.ndarray) -> float:
    """Once calibrated. On a few rows it tells more than accuracy does."""
    raw, truth = info.decoder().raw_scores(logits), np.eye(logits.shape[1], dtype=bool)[labels]
    scores = Calibration.fit(raw, truth, multi_label=False).scores(raw, multi_label=False)
    return float(log_loss(truth, scores))
