"""A user's own modules as a context or a head. They are written as for any PyG model."""

import inspect
from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import Sequential

from syngraph.nn.plain_heads import LogitHead
from syngraph.nn.states import States

_OFFERED = ("edge_index", "edge_type", "batch")


def wanted_arguments(module: nn.Module) -> list[str]:
    """Which of ``edge_index``, ``edge_type`` and ``batch`` a module takes after ``x``."""
    names: Collection[str] = inspect.signature(module.forward).parameters
    if isinstance(module, Sequential):  # Its forward takes *args.
        names = module.signature.param_dict
    return [name for name in _OFFERED if name in names]


class OwnContext(nn.Module):
    """``module(x, ...)`` maps ``(words, width)`` to ``(words, any width)``."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, states: States, graphs: Batch) -> States:
        rows, words = _call(self.module, states, graphs), int(states.counts().sum())
        if not isinstance(rows, Tensor) or rows.dim() != 2 or len(rows) != words:
            raise ValueError(f"it must give one row a word, and gave {_described(rows)}")
        return States.from_rows(rows, states.counts())


class OwnHead(LogitHead):
    """``module(x, batch)`` maps ``(words, width)`` to ``(texts, labels)`` of logits.

    Its ``loss(logits, targets)``, if it has one, takes the place of cross-entropy.
    """

    def __init__(self, module: nn.Module, *, labels: int, multi_label: bool) -> None:
        super().__init__(multi_label=multi_label)
        self.module = module
        self.labels = labels

    def logits(self, states: States) -> Tensor:
        logits, shape = _call(self.module, states, None), (len(states.x), self.labels)
        if not isinstance(logits, Tensor) or logits.shape != shape:
            raise ValueError(
                f"it must give {shape}: a logit a label, and gave {_described(logits)}"
            )
        return logits

    def loss(self, states: States, targets: Tensor) -> Tensor:
        if own_loss := getattr(self.module, "loss", None):
            losses = own_loss(self.logits(states), targets)
            if not isinstance(losses, Tensor) or losses.shape != targets.shape[:1]:
                raise ValueError(
                    f"its loss must give one value a text, as reduction='none' does, and gave "
                    f"{_described(losses)}"
                )
            return losses
        return super().loss(states, targets)


def _call(module: nn.Module, states: States, graphs: Batch | None) -> object:
    slots = states.slots()
    given = {"batch": slots // states.mask.size(1)}
    if graphs is not None:
        given |= {"edge_index": graphs.edge_index, "edge_type": graphs.edge_type}
    arguments = {name: given[name] for name in wanted_arguments(module) if name in given}
    with torch.autocast(states.x.device.type, enabled=False):  # Not every layer runs in bf16.
        return module(states.x.flatten(0, 1).index_select(0, slots), **arguments)


def _described(value: object) -> str:
    return str(tuple(value.shape)) if isinstance(value, Tensor) else f"a {type(value).__name__}"
