"""Setting a model up for its data, and training it."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from syngraph.assembly import NO_MODULES, OwnModules, build_network
from syngraph.config import Config, Training
from syngraph.corpus.checks import note_unknown_labels
from syngraph.corpus.example import ParsedExample
from syngraph.corpus.splits import hold_out
from syngraph.cutting import cut_tree
from syngraph.disk.digests import json_digest
from syngraph.features.choice import build_features, resolve_features
from syngraph.graphs.encoding import edge_relations, relation_names
from syngraph.parsing.corpora import ParsedCorpus
from syngraph.parsing.parser import WORDS_ONLY
from syngraph.runtime import Runtime, library_versions, seeded
from syngraph.trained.model import Epoch, ModelInfo, TrainedModel
from syngraph.trained.store import write_history
from syngraph.training.loop import planned_epochs, run_epochs
from syngraph.training.settling import for_labels
from syngraph.wording import counted

log = logging.getLogger(__name__)

_FEWEST_TO_SPLIT, _FEWEST_TO_VALIDATE = 100, 20
_MOST_LINES = 20

Rows = list[ParsedExample]


def fit(
    corpus: ParsedCorpus,
    config: Config,
    runtime: Runtime,
    *,
    preset: str,
    own: OwnModules = NO_MODULES,
    history_folder: Path | None = None,
) -> tuple[TrainedModel, Rows]:
    """Train on the ``train`` split, and give the model with the rows that it was validated on.

    The ``test`` split is never read.
    """
    with seeded(config.training.seed, runtime.device):
        model, train, val = set_up(corpus, config, preset=preset, own=own)
        settings = model.info.settings.training
        every = math.ceil(planned_epochs(settings, len(train), validated=bool(val)) / _MOST_LINES)
        for epoch in run_epochs(model, train, val, runtime):
            if epoch.epoch % every == 0:
                log.info("%s", _summary(epoch, settings.metric))
            if history_folder is not None:
                write_history(history_folder, model.history)
    return model, val


def set_up(
    corpus: ParsedCorpus, config: Config, *, preset: str, own: OwnModules = NO_MODULES
) -> tuple[TrainedModel, Rows, Rows]:
    """An untrained model, and the rows to train and to validate on, cut to its limits."""
    train, val = (
        [replace(e, tree=cut_tree(e.tree, config.parsing)) for e in corpus.splits.get(name, [])]
        for name in ("train", "val")
    )
    if not val:
        train, val = _set_aside(train, config.training)
    config = for_labels(config, [e.labels for e in train], [e.labels for e in val])
    model = _untrained_model(corpus, train, val, resolve_features(config), preset, own)

    train, val = (_shortened(rows, model) for rows in (train, val))
    model.note_cut_texts(sum(example.tree.cut for example in (*train, *val)))
    note_unknown_labels((example.labels for example in val), model.info.labels)
    if config.reads_trees and corpus.parsing.parser == WORDS_ONLY:
        log.warning("These texts have no trees, so the syntax layers see no edges.")
    return model, train, val


def _untrained_model(
    corpus: ParsedCorpus, train: Rows, val: Rows, config: Config, preset: str, own: OwnModules
) -> TrainedModel:
    trees = [example.tree for example in train]
    info = ModelInfo(
        preset=preset,
        settings=config,
        seed=config.training.seed,
        labels=sorted({label for example in train for label in example.labels}),
        relations=relation_names(name for tree in trees for name in edge_relations(tree)),
        reading=corpus.reading,
        parsing=corpus.parsing,
        data_hash=json_digest(map(_digest, (train, val))),
        rows={"train": len(train), "val": len(val)},
        versions=library_versions(),
    )
    features = build_features(config, trees)
    labels, relations = len(info.labels), len(info.relations)
    network = build_network(config, features, labels=labels, relations=relations, own=own)
    info.parameters = sum(p.numel() for p in network.parameters() if p.requires_grad)
    return TrainedModel(info, network)


def _shortened(rows: Rows, model: TrainedModel) -> Rows:
    trees = model.shortened(example.tree for example in rows)
    return [replace(example, tree=tree) for example, tree in zip(rows, trees, strict=True)]


def _set_aside(rows: Rows, settings: Training) -> tuple[Rows, Rows]:
    if settings.validation_share == 0:
        return rows, []
    if len(rows) < _FEWEST_TO_SPLIT:
        log.warning(
            "%s are too few to validate on, so training takes a fixed number of steps.",
            counted(len(rows), "row"),
        )
        return rows, []
    wanted = max(round(settings.validation_share * len(rows)), _FEWEST_TO_VALIDATE)
    train, val = hold_out(rows, rows=wanted, seed=settings.seed)
    if val:
        log.info("Set %s of %s aside for validation.", f"{len(val):,}", counted(len(rows), "row"))
    else:
        log.warning(
            "No group can be spared for validation: training takes a fixed number of steps."
        )
    return train, val


def _digest(examples: Sequence[ParsedExample]) -> str:
    return json_digest([e.text, e.labels, e.tree.heads, e.tree.relations] for e in examples)


def _summary(epoch: Epoch, metric: str) -> str:
    score = "" if epoch.val_score is None else f", validation {metric} {epoch.val_score:.1%}"
    return f"Epoch {epoch.epoch}: loss {epoch.loss:.4f}{score} ({epoch.train_seconds:.1f} s)"
