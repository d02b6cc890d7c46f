"""Training on some rows to predict others."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from syngraph.config import EncoderConfig
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.data.splits import assign_folds
from syngraph.errors import InputError
from syngraph.models.features.encoder import FrozenEncoder
from syngraph.storage.manifest import Epoch
from syngraph.tasks.extraction import by_sentence
from syngraph.training.fit import fit
from syngraph.training.resolve import Plan
from syngraph.utils.formatting import quote_list


@dataclass(frozen=True)
class TrialResult:
    """A prediction for each test row, and the score on the validation rows."""

    predictions: list[Any]
    val_score: float | None
    history: Sequence[Epoch] = ()


def fold_positions(rows: Sequence[Example], folds: int, seed: int, basic: bool) -> list[list[int]]:
    assigned = assign_folds(rows, folds, seed=seed, basic=basic)
    return [[at for at, each in enumerate(assigned) if each == fold] for fold in range(folds)]


def unlearnable(rows: Sequence[Example], held_out: Iterable[Sequence[int]]) -> list[str]:
    """A note on any label that only one fold has: it is never trained on when it is scored."""
    folds = Counter(x for fold in held_out for x in {x for at in fold for x in rows[at].all_labels})
    lone = sorted(label for label, count in folds.items() if count == 1)
    note = f"Some labels could not be measured: only one fold has {quote_list(lone, most=100)}."
    return [note] if lone else []


def fold_corpus(corpus: Corpus, rows: Sequence[Example], held_out: Collection[int]) -> Corpus:
    """``rows`` at the positions ``held_out`` as the test split, and the others to train on."""
    held_out = set(held_out)
    train = [row for at, row in enumerate(rows) if at not in held_out]
    if len(labels := {label for row in train for label in row.labels}) < 2 and not corpus.has_spans:
        raise InputError(
            f"When one fold is held out, all other rows have the label {quote_list(labels)}. Each "
            "label needs several different texts, in several groups."
        )
    return replace(corpus, splits={"train": train, "test": [rows[at] for at in sorted(held_out)]})


def run_trial(plan: Plan, folder: Path | None = None) -> TrialResult:
    """Checkpoints go into ``folder``, and training goes on from one that is there."""
    model = fit(plan, folder=folder, resume=True, warns=False)
    predictor = model.predictor(plan.runtime, cache="write")
    predictions = list(predictor.predict_parsed(plan.corpus.splits["test"]))
    return TrialResult(predictions, model.info.val_score, model.history)


def encode_ahead(plan: Plan) -> None:
    """Cache a frozen encoder's states for all trials, or the first would pay for the rest."""
    features = plan.config.features
    if isinstance(features, EncoderConfig) and not features.finetune:
        examples: Iterable[Example] = chain(*plan.corpus.splits.values())
        if plan.corpus.has_spans:
            examples = chain.from_iterable(map(by_sentence, examples))
        FrozenEncoder(features, examples, plan.config.parsing, plan.runtime)
