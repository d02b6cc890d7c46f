"""The graphs that training reads, with the cached states of a frozen encoder."""

import logging
from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np

from syngraph.data.checks import note_unknown_labels
from syngraph.data.example import Example
from syngraph.data.featurizer import Graph
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import WORDS_ONLY
from syngraph.training.resolve import Plan
from syngraph.training.sampling import count_joined, joined_rows, row_weights
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)


def featurize(model: Model, plan: Plan) -> tuple[list[Graph], list[Graph]]:
    """The training graphs, each with its ``y`` and its ``weight``, and the validation graphs."""
    info, config, featurizer = model.info, plan.config, model.featurizer
    task = info.classification()
    train, val = (
        featurizer.truncate(each for row in rows for each in task.instances(row))
        for rows in (plan.train, plan.val)
    )
    note_unread(model, [*train, *val])
    note_unknown_labels((example.labels for example in val), info.labels)
    if count := count_joined(config, len(train)):
        log.info(
            "Joined %s of texts to teach the model that a text can have several labels.",
            plural(count, "pair"),
        )
        train += featurizer.truncate(joined_rows(train, count, words=config.parsing.max_words))

    graphs = task.training_graphs(train, featurizer)
    count = len(graphs)
    weights = row_weights([x.labels for x in train], config.training.class_weight)
    for graph, weight in zip(graphs, chain(weights, repeat(1)), strict=False):
        graph["weight"] = np.array([weight], np.float32)
    graphs = with_cached_states(graphs + task.graphs(val, featurizer), model, plan.runtime)
    return graphs[:count], graphs[count:]


def note_unread(model: Model, instances: Sequence[Example]) -> None:
    """Warn of what the network will not see."""
    info = model.info
    info.note_truncated(len({(x.row, x.text) for x in instances if x.parsed.cut}))
    unreadable = model.featurizer.tokenizer.unreadable([each.parsed for each in instances])
    info.notes += info.note_unreadable(sum(unreadable), "training text")
    if info.settings.reads_trees and info.parsing.parser == WORDS_ONLY:
        log.warning("These texts have no trees, so the syntax layers see no edges.")


def with_cached_states(graphs: list[Graph], model: Model, runtime: Runtime) -> list[Graph]:
    features, ranks = model.network.to(runtime.device).features, runtime.ranks
    with runtime.autocast():
        if ranks.size > 1:  # Each encodes a share, and finds the rest in a cache that they share.
            features.with_cached_states(ranks.shard(graphs), "write")
            ranks.barrier()
        with ranks.local_main_first():
            return list(features.with_cached_states(graphs, "write"))
