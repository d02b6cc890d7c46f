"""Training on top of prototypes: the network learns what their out-of-fold logits get wrong."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import torch
from sklearn.metrics import log_loss

from syngraph.data.featurizer import Featurizer, Graph
from syngraph.data.splits import assign_folds
from syngraph.models.features.encoder import EncoderFeatures, encoder_input
from syngraph.models.model import Model
from syngraph.models.prototypes import SupportSet
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.label_space import Calibration
from syngraph.training.checkpoint import Checkpoint
from syngraph.training.resolve import Plan
from syngraph.training.sampling import row_weights
from syngraph.training.tracking import NO_TRACKER, Tracker
from syngraph.training.trainer import Trainer
from syngraph.training.validation import validate
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.progress import quiet

log = logging.getLogger(__name__)

_FOLDS = 5
# At full strength the prototypes leave the capsules only noise, which those then overfit.
_PROTOTYPE_SHARE = 0.4


def train_on_prototypes(
    model: Model,
    plan: Plan,
    train: list[Graph],
    val: list[Graph],
    checkpoint: Checkpoint | None,
    tracker: Tracker,
) -> list[str]:
    """Leave the model trained and calibrated, and give the notes that qualify its score."""
    info, prototypes = model.info, model.classifier.prototypes
    assert prototypes is not None
    folds = assign_folds(plan.train, _FOLDS, seed=plan.config.training.seed, exactly=False)
    weights = row_weights([row.labels for row in plan.train], plan.config.training.class_weight)
    support, background = _support_set(model, plan)
    out_of_fold = prototypes.fit(support, folds, torch.tensor(weights), background).numpy()
    prototypes.rescale(_PROTOTYPE_SHARE)
    model.network.to(plan.runtime.device)
    for graph, logits in zip(train, out_of_fold, strict=True):
        graph["prototype_logit"] = _PROTOTYPE_SHARE * logits[None]

    may_help = bool(train)
    if scarce := list(compress(info.labels, prototypes.scarce)):
        log.info(
            "Few or no rows have %s, so the model is a few-shot classifier. Further training "
            "would favour the other labels.",
            quote_list(scarce),
        )
        may_help = False
    if plan.cross_validates and len(set(folds)) < 2:
        log.warning("The rows are all of one group, or near duplicates, so there is no score.")
        may_help = False
    elif plan.cross_validates:
        trained = _cross_validate(model, plan, train, folds) if may_help else None
        may_help, info.folds = trained is not None, len(set(folds))
        model.held_out = out_of_fold.astype(np.float64) if trained is None else trained

    trainer = Trainer(model, plan, train, val)
    if may_help:
        trainer.run(checkpoint, tracker, may_keep_start=plan.recorded.training.epochs == "auto")
    if not info.best_epoch:
        prototypes.rescale(1 / _PROTOTYPE_SHARE)
    if model.held_out is not None:
        truth = [row.labels for row in plan.train]
        return validate(info, model.held_out, truth, len(truth), "the folds") + trainer.notes
    if not train and not val:
        return [
            "The model was not evaluated: it learned from the labels' names, with no labelled "
            "row. Label some rows that suggest picks, and train on them too."
        ]

    logits, labels = trainer.validate()
    if plan.held_out_val:  # Those rows have been scored, so the prototypes may now learn from them.
        model.held_out = logits[: len(val)]
        prototypes.refit(support)
        prototypes.to(plan.runtime.device)
    return validate(info, logits, labels, len(val), "the validation rows") + trainer.notes


def _support_set(model: Model, plan: Plan) -> tuple[SupportSet, torch.Tensor]:
    """The support set, with any held-out rows after the training rows, and the background."""
    features = model.network.features
    assert isinstance(features, EncoderFeatures)
    featurizer = Featurizer(features.tokenizer, plan.config.parsing)
    numbers = {label: at for at, label in enumerate(plan.corpus.labels)}
    labelled = [*plan.train, *(x for x in plan.val if plan.held_out_val and x.labels[0] in numbers)]
    parts = plan.names, labelled, plan.unlabelled, plan.background
    examples = featurizer.truncate(example for part in parts for example in part)
    with plan.runtime.autocast(), plan.runtime.ranks.local_main_first():
        texts = [encoder_input(x.ids, x.windows) for x in featurizer.tokenize(examples)]
        vectors = features.summaries(texts)
    names, rows, unlabelled, background = vectors.split(list(map(len, parts)))
    labels = torch.tensor([numbers[row.labels[0]] for row in labelled], dtype=torch.long)
    return SupportSet(rows, labels, names, unlabelled), background


def _cross_validate(
    model: Model, plan: Plan, graphs: Sequence[Graph], folds: Sequence[int]
) -> np.ndarray | None:
    """Each row's logits when it was held out, or ``None`` if the prototypes do better alone.

    The model stays as it was.
    """
    count = len(set(folds))
    log.info("Cross-validating on the %s, in %d folds.", plural(len(graphs), "row"), count)
    untrained = copy.deepcopy(model.network.trainable_state())
    alone = np.concatenate([graph["prototype_logit"] for graph in graphs]).astype(np.float64)
    trained = np.zeros_like(alone)
    for fold in range(count):
        held = np.equal(folds, fold)
        twin = replace(model, info=model.info.model_copy(), history=[])
        trainer = Trainer(twin, plan, list(compress(graphs, ~held)), [])
        with quiet():
            trainer.run(None, NO_TRACKER)
        trained[held] = trainer.logits(list(compress(graphs, held)))
        model.network.load_state_dict(untrained, strict=False)

    labels = np.concatenate([graph["y"] for graph in graphs])
    gain = _log_loss(model.info, alone, labels) - _log_loss(model.info, trained, labels)
    return trained if plan.runtime.ranks.broadcast(gain > 0) else None


def _log_loss(info: ModelInfo, logits: np.ndarray, labels: np.ndarray) -> float:
    """Once calibrated. On a few rows it tells more than accuracy does."""
    raw, truth = info.label_space().raw_scores(logits), np.eye(logits.shape[1], dtype=bool)[labels]
    scores = Calibration.fit(raw, truth, multi_label=False).scores(raw, multi_label=False)
    return float(log_loss(truth, scores))
