"""A model's start: its prototypes, and what they make of each training row without it."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from syngraph.data.collate import Featurizer
from syngraph.inference.calibration import Calibration
from syngraph.models.encoder import EncoderFeatures
from syngraph.models.prototypes import Prototypes
from syngraph.training.closed_form import Evidence, solve
from syngraph.training.resolve import Plan
from syngraph.training.sampling import row_weights
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

_USUAL_SCALE, _ROWS_WORTH_OF_USUAL = 10.0, 10


class Start(NamedTuple):
    """What solving leaves for training.

    Attributes:
        logits: Each training row's, by the prototypes of the other folds.
        evidence: All that helps, with the rows that were set aside too.
    """

    logits: Tensor
    evidence: Evidence


def start(
    prototypes: Prototypes, features: EncoderFeatures, plan: Plan, folds: Sequence[int]
) -> Start:
    """Solve for the prototypes, without the validation rows."""
    everything, fold = _gather(prototypes, features, plan), torch.tensor(folds, dtype=torch.long)
    evidence = everything.keeping(torch.arange(len(plan.train)))
    labels = evidence.labels
    logits, likeness = _held_out(prototypes, evidence.without_unlabelled(), fold)
    if count := len(evidence.unlabelled):
        with_them = _held_out(prototypes, evidence, fold)
        if _is_clearly_worse(with_them[0], logits, labels):
            log.info("The unlabelled texts are left out, since they mislead on the labelled ones.")
            evidence, everything = evidence.without_unlabelled(), everything.without_unlabelled()
        else:
            log.info("Learning from %s too.", plural(count, "unlabelled text"))
            logits, likeness = with_them

    prototypes.place(*solve(evidence, prototypes.per_label))
    prototypes.scale.fill_(scale := _scale(logits, labels))
    if len(labels):
        truth, weighting = [row.labels for row in plan.train], plan.config.training.class_weight
        weights = torch.tensor(row_weights(truth, weighting))
        prototypes.log_prior = (labels.bincount(weights, len(evidence.names)) + 1).log()
    if len(known := likeness if len(labels) else prototypes.likeness(evidence.unlabelled)):
        prototypes.rank_against(known)
    return Start(scale * logits + prototypes.log_prior, everything)


def _gather(prototypes: Prototypes, features: EncoderFeatures, plan: Plan) -> Evidence:
    """It centres the prototypes on the texts. Names are unlike any text, and have their own."""
    featurizer = Featurizer(features.tokenizer, plan.config.parsing)
    numbers = {label: at for at, label in enumerate(plan.corpus.labels)}
    labelled = [*plan.train, *(x for x in plan.val if plan.set_aside and x.labels[0] in numbers)]
    examples = featurizer.truncate([*plan.names, *labelled, *plan.unlabelled, *plan.background])
    with plan.runtime.autocast(), plan.runtime.ranks.local_main_first():
        summaries = features.summaries([tokens.ids for tokens in featurizer.tokenize(examples)])
    names, texts = summaries[: len(plan.names)], summaries[len(plan.names) :]
    prototypes.cpu().centre = texts.mean(0)
    sizes = [len(labelled), len(plan.unlabelled), len(plan.background)]
    rows, unlabelled, _ = prototypes.directions(texts).split(sizes)
    labels = torch.tensor([numbers[row.labels[0]] for row in labelled], dtype=torch.long)
    return Evidence(rows, labels, normalize(names - names.mean(0)), unlabelled)


def _held_out(prototypes: Prototypes, evidence: Evidence, folds: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's similarities and likeness."""
    similarities, likeness = torch.zeros(len(folds), len(evidence.names)), torch.zeros(len(folds))
    for held in (folds == fold for fold in folds.unique()):
        prototypes.place(*solve(evidence.keeping(~held), prototypes.per_label))
        similarities[held] = prototypes.similarities(evidence.rows[held])
        likeness[held] = prototypes.likeness(evidence.rows[held])
    return similarities, likeness


def _scale(similarities: Tensor, labels: Tensor) -> float:
    """The likeliest, drawn towards the usual one as far as the rows are few."""
    if not len(labels):
        return _USUAL_SCALE
    raw, truth = (
        (_USUAL_SCALE * similarities).softmax(1),
        one_hot(labels, similarities.size(1)).bool(),
    )
    slope = Calibration.fit(raw.double().numpy(), truth.numpy(), multi_label=False).slope
    return float(_USUAL_SCALE * slope ** (len(labels) / (len(labels) + _ROWS_WORTH_OF_USUAL)))


def _is_clearly_worse(similarities: Tensor, others: Tensor, labels: Tensor) -> bool:
    """By two standard errors of the log loss."""
    ours, theirs = (
        cross_entropy(_scale(x, labels) * x, labels, reduction="none")
        for x in (similarities, others)
    )
    excess = ours - theirs
    return len(labels) > 1 and bool(excess.mean() > 2 * excess.std() / len(labels) ** 0.5)
