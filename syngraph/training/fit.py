"""Setting a model up for its data, and training it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from syngraph.config import Config, Training
from syngraph.corpus.checks import note_unknown_labels
from syngraph.corpus.example import ParsedExample
from syngraph.corpus.splits import hold_out
from syngraph.disk.digests import json_digest
from syngraph.features.vector_sources import LEARNED, resolve_vectors
from syngraph.features.word_table import build_word_vectors
from syngraph.graphs.encoding import edge_relations, relation_names
from syngraph.model import build_network
from syngraph.parsing.corpora import ParsedCorpus, note_cut_texts
from syngraph.parsing.passages import cut_tree
from syngraph.runtime import Runtime, library_versions, seeded
from syngraph.trained.model import Epoch, ModelInfo, TrainedModel
from syngraph.trained.store import write_history
from syngraph.training.loop import run_epochs
from syngraph.wording import counted

log = logging.getLogger(__name__)

_FEWEST_TO_SPLIT, _FEWEST_TO_VALIDATE = 100, 20

Rows = list[ParsedExample]


def fit(
    corpus: ParsedCorpus,
    config: Config,
    runtime: Runtime,
    *,
    preset: str,
    history_folder: Path | None = None,
) -> TrainedModel:
    """Train on the ``train`` split and stop on ``val``. The ``test`` split is never read."""
    train, val = training_rows(corpus, config)
    with seeded(config.training.seed, runtime.device):
        model = untrained_model(corpus, train, val, config, preset=preset)
        note_unknown_labels((example.labels for example in val), model.info.labels)
        for epoch in run_epochs(model, train, val, runtime):
            log.info("%s", _summary(epoch))
            if history_folder is not None:
                write_history(history_folder, model.history)
    return model


def training_rows(corpus: ParsedCorpus, config: Config) -> tuple[Rows, Rows]:
    """The rows to train on and to validate on, cut to the model's limit."""
    train, val = (
        [replace(e, tree=cut_tree(e.tree, config.parsing)) for e in corpus.splits.get(name, [])]
        for name in ("train", "val")
    )
    note_cut_texts(sum(example.tree.cut for example in (*train, *val)), config.parsing)
    return (train, val) if val else _set_aside(train, config.training)


def untrained_model(
    corpus: ParsedCorpus, train: Rows, val: Rows, config: Config, *, preset: str
) -> TrainedModel:
    vectors = resolve_vectors(config.features.vectors, corpus.parsing.lang)
    if vectors == LEARNED != config.features.vectors:
        log.warning("Learning word vectors from scratch. Pretrained --vectors do much better.")
    several = any(len(example.labels) > 1 for example in (*train, *val))
    config = config.changed({"features.vectors": vectors, "labels.multi_label": several or None})
    if several:
        log.info("Some rows have several labels, so the model is multi-label.")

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
    features = build_word_vectors(trees, config.features)
    return TrainedModel(info, build_network(config, features, labels=len(info.labels)))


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


def _summary(epoch: Epoch) -> str:
    score = "" if epoch.val_score is None else f", validation accuracy {epoch.val_score:.1%}"
    return f"Epoch {epoch.epoch}: loss {epoch.loss:.4f}{score} ({epoch.train_seconds:.1f} s)"
