"""Finding wrong labels by comparing them with cross-validated predictions."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch.nn.functional import normalize, one_hot

from syngraph.config import Config, EncoderConfig
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.data.leakage import note_leaks
from syngraph.data.splits import assign_groups
from syngraph.evaluation.cross_validation import (
    encode_ahead,
    fold_corpus,
    fold_positions,
    run_trial,
    unlearnable,
)
from syngraph.inference.predictor import TRUNCATED
from syngraph.models.features.encoder import FrozenEncoder
from syngraph.models.prototypes.closed_form import discriminant_logits
from syngraph.models.runtime import Runtime
from syngraph.tasks.label_space import Calibration
from syngraph.tasks.prediction import Prediction
from syngraph.tasks.registry import task_for_rows
from syngraph.training.caveats import no_better
from syngraph.training.resolve import Plan, resolve
from syngraph.training.sampling import row_weights
from syngraph.utils.progress import quiet

log = logging.getLogger(__name__)

Folds = Sequence[Sequence[int]]


class LabelIssue(NamedTuple):
    """``score``, from 0 to 1, is how much the model doubts the example's labels."""

    example: Example
    suggested: tuple[str, ...]
    score: float
    note: str | None

    @property
    def row(self) -> int:
        return self.example.row

    @property
    def disputed(self) -> bool:
        return set(self.example.labels) != set(self.suggested)


def audit(corpus: Corpus, config: Config, runtime: Runtime, *, folds: int) -> list[LabelIssue]:
    """Every training row, with the worst first."""
    config = config.changed({"labels.extra_share": 0})  # It would dispute that share of sound rows.
    note_leaks(corpus)
    config = task_for_rows(corpus.num_targets).adapt(config)
    if is_closed := _has_closed_form(config, corpus):
        config = config.changed({"context.kind": "none"})  # So that nothing is parsed.
    plan = resolve(config, corpus, runtime, for_trials=True)
    rows = list(plan.train)
    held_out = fold_positions(rows, folds, config.training.seed, config.training.basic_splits)
    corpora = [fold_corpus(plan.corpus, rows, fold) for fold in held_out]
    predictions = _by_discriminant(plan, rows, held_out) if is_closed else _trained(plan, corpora)
    issues = [_issue(found, multi_label=plan.config.labels.multi_label) for found in predictions]
    truth, suggested = [each.example.labels for each in issues], [each.suggested for each in issues]
    group_of = dict(zip((row.row for row in rows), assign_groups(rows), strict=True))
    groups = [group_of[each.row] for each in issues]
    weak = no_better(plan.config.training.metric, truth, suggested, "the folds", groups=groups)
    for note in unlearnable(rows, held_out) + weak:
        log.warning("%s", note)
    return sorted(issues, key=lambda each: (not each.disputed, -each.score, each.row))


def _has_closed_form(config: Config, corpus: Corpus) -> bool:
    """A user who sets the number of epochs expects a network to be trained."""
    is_open = config.has_prototypes and config.training.epochs == "auto"
    return is_open and all(len(row.labels) == 1 for row in corpus.splits["train"])


def _trained(plan: Plan, corpora: Sequence[Corpus]) -> Iterator[Prediction]:
    encode_ahead(plan)
    for number, fold in enumerate(corpora, start=1):
        log.info("Fold %d of %d.", number, len(corpora))
        with quiet():
            predictions = run_trial(plan.for_trial(fold, plan.config.training.seed)).predictions
        yield from predictions


def _by_discriminant(plan: Plan, rows: Sequence[Example], held_out: Folds) -> Iterator[Prediction]:
    """Prototypes are not used, because wrong labels would form their own and support each other."""
    features, names = plan.config.features, plan.corpus.labels
    assert isinstance(features, EncoderConfig)
    encoder = FrozenEncoder(features, rows, plan.config.parsing, plan.runtime)
    means = torch.stack([encoder.means(at) for at in range(len(rows))])
    x = normalize(normalize(means - means.mean(0), dim=2).flatten(1))
    truth = one_hot(torch.tensor([names.index(row.labels[0]) for row in rows]), len(names))
    logits = torch.zeros(truth.shape)
    for fold in held_out:
        shares = truth.float().index_fill(0, torch.tensor(fold), 0)
        logits[fold] = discriminant_logits(x, shares, x[fold])

    weights = row_weights([row.labels for row in rows], plan.config.training.class_weight)
    log_prior = (torch.tensor(weights) @ truth.float()).log()
    raw = (logits + log_prior).double().softmax(1).numpy()
    calibration = Calibration.fit(raw, truth.bool().numpy(), multi_label=False)
    calibrated = calibration.scores(raw, multi_label=False)
    for row, scores in zip(encoder.featurizer.truncate(rows), calibrated, strict=True):
        named = dict(zip(names, scores.tolist(), strict=True))
        yield Prediction(
            row, (names[scores.argmax()],), named, note=TRUNCATED if row.parsed.cut else None
        )


def _issue(found: Prediction, *, multi_label: bool) -> LabelIssue:
    """Its score is the probability of its likeliest error: a wrong label, or a missing one."""
    row = found.example
    wrong = [1 - found.scores.get(label, 0.0) for label in row.labels]
    missing = [score for label, score in found.scores.items() if label not in row.labels]
    doubt = max(wrong + missing if multi_label else wrong)
    return LabelIssue(row.with_tree(None), found.labels, doubt, found.note)
