"""Every model is three slots in a row: features, context and head."""

from dataclasses import replace
from typing import Protocol

from torch import Tensor, nn
from torch.nn.functional import logsigmoid, one_hot
from torch_geometric.data import Batch

from syngraph.features.choice import Features
from syngraph.nn.states import States


class Context(Protocol):
    def __call__(self, states: States, graphs: Batch) -> States:
        """States of the same positions, which have seen their neighbours or their tree."""


class Head(Protocol):
    competing: bool
    """Whether its scores are the softmax of its logits, and not the sigmoid of each."""

    def logits(self, states: States) -> Tensor:
        """``(texts, labels)``"""

    def __call__(self, states: States) -> Tensor:
        """``(texts, labels)``: a score for each label, from 0 to 1."""

    def loss(self, states: States, targets: Tensor) -> Tensor:
        """``(texts,)``, given ``(texts, labels)`` of 0s and 1s."""


class NoContext(nn.Module):
    def forward(self, states: States, graphs: Batch) -> States:
        return states


class Network(nn.Module):
    """A batch of graphs in, ``(texts, labels)`` of scores out."""

    def __init__(self, features: Features, context: Context, head: Head, *, labels: int) -> None:
        super().__init__()
        self.features = features
        self.context = context
        self.head = head
        self.labels = labels

    def forward(self, graphs: Batch) -> Tensor:
        return self.head(self._states(graphs))

    def loss(self, graphs: Batch) -> Tensor:
        """``(texts,)``"""
        targets = one_hot(graphs.y, self.labels) if graphs.y.dim() == 1 else graphs.y
        return self.head.loss(self._states(graphs), targets.float())

    def log_odds(self, graphs: Batch, *, label: int, multi_label: bool, slope: float) -> Tensor:
        """``(texts,)``: those of one label's score. They still move where that rounds to 1.

        ``slope`` is the calibration's. Its intercept would cancel in any difference.
        """
        logits = self.head.logits(self._states(graphs)).float()
        if multi_label:
            return slope * logits[:, label]
        logs = slope * (logits if self.head.competing else logsigmoid(logits))
        others = [other for other in range(self.labels) if other != label]
        return logs[:, label] - logs[:, others].logsumexp(1)

    def trained_state(self) -> dict[str, Tensor]:
        """All that training can change, which leaves out frozen features."""
        return {
            name: tensor.detach()
            for name, tensor in self.state_dict(keep_vars=True).items()
            if tensor.requires_grad or not name.startswith("features.")
        }

    def _states(self, graphs: Batch) -> States:
        states = self.context(self.features(graphs), graphs)
        return replace(states, tokens=self.features.tokens(graphs))
