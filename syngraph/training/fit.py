"""From a plan to a trained model."""

import logging
from collections.abc import Sequence
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from syngraph.data.checks import note_unknown_labels, row_digest
from syngraph.data.example import Example, parse_examples
from syngraph.data.featurizer import Graph, edge_relations, names_by_id
from syngraph.errors import InputError, TrainingError
from syngraph.models.build import build_features
from syngraph.models.custom import NO_CUSTOM_MODULES, CustomModules
from syngraph.models.graph_transform import Transform, record_transform
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime, library_versions, seeded
from syngraph.parsing.parser import WORDS_ONLY
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.registry import task_for_rows
from syngraph.training.checkpoint import Checkpoint
from syngraph.training.few_shot import train_on_prototypes
from syngraph.training.resolve import Plan
from syngraph.training.sampling import count_joined, joined_rows, row_weights
from syngraph.training.tracking import NO_TRACKER, Tracker
from syngraph.training.trainer import Trainer
from syngraph.training.validation import validate
from syngraph.utils.folder_format import json_digest
from syngraph.utils.formatting import plural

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
        task=task_for_rows(corpus.num_targets).learn(train, config),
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


def featurize(model: Model, plan: Plan) -> tuple[list[Graph], list[Graph]]:
    """The training graphs, each with its ``y`` and its ``weight``, and the validation graphs."""
    info, config, featurizer = model.info, plan.config, model.featurizer
    task = info.build_task()
    train, val = (
        featurizer.truncate(each for row in rows for each in task.instances(row))
        for rows in (plan.train, plan.val)
    )
    info.note_truncated(sum(example.parsed.cut for example in (*train, *val)))
    unreadable = featurizer.tokenizer.unreadable([example.parsed for example in (*train, *val)])
    info.notes += info.note_unreadable(sum(unreadable), "training text")
    note_unknown_labels((example.labels for example in val), info.labels)
    if config.reads_trees and info.parsing.parser == WORDS_ONLY:
        log.warning("These texts have no trees, so the syntax layers see no edges.")
    if count := count_joined(config, len(train)):
        log.info(
            "Joined %s of texts to teach the model that a text can have several labels.",
            plural(count, "pair"),
        )
        train += featurizer.truncate(joined_rows(train, count, words=config.parsing.max_words))

    graphs = task.training_graphs(train, featurizer)
    count, weights = (
        len(graphs),
        row_weights([x.labels for x in train], config.training.class_weight),
    )
    for graph, weight in zip(graphs, chain(weights, repeat(1)), strict=False):
        graph["weight"] = np.array([weight], np.float32)
    graphs = _with_cached_states(graphs + task.graphs(val, featurizer), model, plan.runtime)
    return graphs[:count], graphs[count:]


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


def _with_cached_states(graphs: list[Graph], model: Model, runtime: Runtime) -> list[Graph]:
    features, ranks = model.network.to(runtime.device).features, runtime.ranks
    with runtime.autocast():
        if ranks.size > 1:  # Each encodes a share, and finds the rest in a cache that they share.
            features.with_cached_states(ranks.shard(graphs), "write")
            ranks.barrier()
        with ranks.local_main_first():
            return list(features.with_cached_states(graphs, "write"))
