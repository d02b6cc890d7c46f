"""From a plan to a trained model."""

import logging
from collections.abc import Sequence
from pathlib import Path

from syngraph.data.checks import row_digest
from syngraph.data.example import Example, parse_examples
from syngraph.data.featurizer import edge_relations, names_by_id
from syngraph.errors import InputError, TrainingError
from syngraph.models.build import build_features
from syngraph.models.custom import NO_CUSTOM_MODULES, CustomModules
from syngraph.models.graph_transform import Transform, record_transform
from syngraph.models.model import Model
from syngraph.models.runtime import library_versions, seeded
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.registry import task_for
from syngraph.training.checkpoint import Checkpoint
from syngraph.training.extraction import train_extractor
from syngraph.training.few_shot import train_on_prototypes
from syngraph.training.graphs import featurize
from syngraph.training.resolve import Plan
from syngraph.training.tracking import NO_TRACKER, Tracker
from syngraph.training.trainer import Trainer
from syngraph.training.validation import validate
from syngraph.utils.folder_format import json_digest

log = logging.getLogger(__name__)


def fit(
    plan: Plan,
    *,
    preset: str = "",
    custom: CustomModules = NO_CUSTOM_MODULES,
    transform: Transform | None = None,
    folder: Path | None = None,
    resume: bool = False,
    tracker: Tracker = NO_TRACKER,
    warns: bool = True,
) -> Model:
    """The ``test`` split is never read.

    Checkpoints go into ``folder``, and ``resume`` continues from one that is there.
    ``warns`` is whether what qualifies the validation score is said, as well as recorded.
    """
    with seeded(plan.config.training.seed, plan.runtime.device):
        model = build_model(plan, preset, custom, transform)
        if plan.runtime.ranks.broadcast(model.info.data_hash) != model.info.data_hash:
            raise InputError(
                "The data differs between the machines. Copy it from the first machine."
            )
        checkpoint = None if folder is None else Checkpoint(folder, model, resume=resume)
        tracker.log_settings(model.info.settings)
        try:
            caveats = _train(model, plan, checkpoint, tracker)
        except TrainingError:
            if checkpoint:  # It could only lead to the same end.
                checkpoint.discard()
            raise
    model.info.notes += caveats
    for note in caveats if warns else ():
        log.warning("%s", note)
    return model


def _train(model: Model, plan: Plan, checkpoint: Checkpoint | None, tracker: Tracker) -> list[str]:
    """Leave the model trained and calibrated, and give the notes that qualify its score."""
    if model.info.task.extracts:
        return train_extractor(model, plan, checkpoint, tracker)
    train, val = featurize(model, plan)
    if plan.config.has_prototypes:
        return train_on_prototypes(model, plan, train, val, checkpoint, tracker)
    trainer = Trainer(model, plan, train, val)
    trainer.run(checkpoint, tracker)
    logits, truth = trainer.validate()
    return validate(model.info, logits, truth, len(val), "the validation rows") + trainer.notes


def build_model(
    plan: Plan,
    preset: str = "",
    custom: CustomModules = NO_CUSTOM_MODULES,
    transform: Transform | None = None,
) -> Model:
    config, corpus = plan.config, plan.corpus
    # Words that are past the limit shape no vocabulary.
    train, val = _rows(plan)
    assert corpus.parsing is not None
    info = ModelInfo(
        preset=preset,
        settings=plan.recorded,
        seed=config.training.seed,
        labels=corpus.labels,
        relations=names_by_id(name for e in train for name in edge_relations(e.parsed)),
        tags=names_by_id(tag for e in train for tag in e.parsed.tags),
        transforms=record_transform(transform),
        stepwise_transform=transform is not None,
        task=task_for(corpus).learn(train, config),
        reading=corpus.reading,
        parsing=corpus.parsing,
        data_hash=data_hash(plan),
        rows={"train": len(train), "val": len(val)},
        unlabelled=len(plan.unlabelled),
        notes=list(plan.leaks),
        versions=library_versions(),
    )
    model = Model.build(info, build_features(config, train or plan.names), custom, transform)
    model.labelled = set(map(row_digest, (*plan.train, *plan.val)))
    info.parameters = sum(p.numel() for p in model.network.parameters() if p.requires_grad)
    return model


def data_hash(plan: Plan) -> str:
    return json_digest([*map(rows_digest, _rows(plan)), *other_evidence(plan)])


def other_evidence(plan: Plan) -> list[str]:
    """The texts besides its rows that a model learns from."""
    return [example.text for example in (*plan.names, *plan.unlabelled)]


def _rows(plan: Plan) -> list[list[Example]]:
    return [list(parse_examples(x, None, plan.config.parsing)) for x in (plan.train, plan.val)]


def rows_digest(examples: Sequence[Example]) -> str:
    return json_digest(
        [e.text, e.labels, e.parsed.heads, e.parsed.relations, *e.annotations] for e in examples
    )
