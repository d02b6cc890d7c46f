"""A network together with all that is needed to use it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from pydantic import BaseModel
from torch_geometric.data import Data

from syngraph.config import Config
from syngraph.corpus.reading import ReadOptions
from syngraph.graphs.batching import graph_loader, sorted_batches
from syngraph.graphs.encoding import GraphEncoder
from syngraph.model import Network
from syngraph.parsing.parser import ParsedWith
from syngraph.parsing.passages import cut_tree
from syngraph.runtime import Runtime
from syngraph.tree import Tree

BATCH_SIZE = 128

LabelValue = str | int | float | bool


class Epoch(BaseModel):
    """A line of the history. ``train_seconds`` leaves validation out."""

    epoch: int
    steps: int
    loss: float
    val_score: float | None
    train_seconds: float


class ModelInfo(BaseModel):
    """The manifest of a model.

    Attributes:
        label_values: What each label was in Python, where it was not a string.
        parsing: How the training text was parsed. ``settings.parsing`` may cut further.
        rows: How many rows each split had.
        val_score: That of ``best_epoch``, whose weights the model has.
    """

    preset: str
    settings: Config
    seed: int
    labels: list[str]
    label_values: list[LabelValue] | None = None
    relations: list[str]
    reading: ReadOptions
    parsing: ParsedWith
    data_hash: str
    rows: dict[str, int]
    epochs: int = 0
    best_epoch: int = 0
    val_score: float | None = None
    versions: dict[str, str]

    @property
    def multi_label(self) -> bool:
        return self.settings.labels.multi_label


@dataclass
class TrainedModel:
    info: ModelInfo
    network: Network
    history: list[Epoch] = field(default_factory=list)

    @cached_property
    def encoder(self) -> GraphEncoder:
        info = self.info
        return GraphEncoder(
            labels=info.labels, relations=info.relations, multi_label=info.multi_label
        )

    def graphs(self, trees: Sequence[Tree]) -> list[Data]:
        trees = [cut_tree(tree, self.info.settings.parsing) for tree in trees]
        attached = self.network.features.attach(trees)
        return [self.encoder.graph(tree, **own) for tree, own in zip(trees, attached, strict=True)]

    @torch.no_grad()
    def scores(
        self, graphs: Sequence[Data], runtime: Runtime, *, batch_size: int = BATCH_SIZE
    ) -> np.ndarray:
        """``(graphs, labels)``. A single-label model's scores sum to 1."""
        self.network.to(runtime.device).eval()
        batches = sorted_batches(
            [graph.num_nodes for graph in graphs],
            texts=batch_size,
            words=self.info.settings.training.batch_words,
        )
        scores = np.zeros((len(graphs), len(self.info.labels)))
        for positions, batch in zip(batches, graph_loader(graphs, batches), strict=True):
            with runtime.autocast(training=False):
                scores[positions] = self.network(batch.to(runtime.device)).float().cpu().numpy()
        if not self.info.multi_label:
            scores += 1e-12  # Where no capsule is active at all, the labels share equally.
            scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def chosen_labels(self, scores: np.ndarray) -> tuple[str, ...]:
        """For one text: the top label, then any others above the threshold if multi-label."""
        top, *rest = np.argsort(-scores, kind="stable")
        threshold = self.info.settings.labels.threshold if self.info.multi_label else np.inf
        chosen = [top, *(index for index in rest if scores[index] > threshold)]
        return tuple(self.info.labels[index] for index in chosen)
