"""A user's modules as a context or a head. They are written as for any PyG model."""

import copy
import inspect
import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import Sequential

from syngraph.config import Config, CustomConfig
from syngraph.errors import InputError
from syngraph.models.heads import CrossEntropyHead
from syngraph.models.network import HiddenStates

log = logging.getLogger(__name__)

ContextFactory = Callable[[int], nn.Module]
"""It gets the number of relations, which only the parsed training texts tell."""

_SOME_RELATIONS = 2


@dataclass(frozen=True)
class CustomModules:
    """What a user gives in place of a preset's context or head. Only copies are trained."""

    context: nn.Module | ContextFactory | None = None
    head: nn.Module | None = None

    def __post_init__(self) -> None:
        for slot, module in vars(self).items():
            is_factory = slot == "context" and callable(module) and not isinstance(module, type)
            if not (is_factory or isinstance(module, nn.Module | None)):
                raise InputError(f"The {slot} must be a torch module, not {module!r}.")

    def build(self, relations: int) -> tuple[nn.Module | None, nn.Module | None]:
        """A context and a head to train."""
        context, head = copy.deepcopy((self._context(relations), self.head))
        for layer in context.modules() if context is not None else ():
            if (
                isinstance(known := getattr(layer, "num_relations", None), int)
                and known < relations
            ):
                log.warning(
                    "The context's %s has num_relations=%d, but edge_type takes %d values. To get "
                    "that number, pass a function: context=lambda num_relations: ...",
                    *(type(layer).__name__, known, relations),
                )
        return context, head

    def _context(self, relations: int) -> nn.Module | None:
        if isinstance(self.context, nn.Module | None):
            return self.context
        try:
            context = self.context(relations)
        except TypeError as error:
            raise InputError(
                f"A function for context must take the number of relations: {error}"
            ) from error
        if not isinstance(context, nn.Module):
            raise InputError(f"A function for context must return a torch module, not {context!r}.")
        return context

    def changes(self) -> dict[str, object]:
        """The settings that record them."""
        changes: dict[str, object] = {}
        with torch.random.fork_rng(devices=[]):  # Only its class and its arguments matter here.
            context = self._context(_SOME_RELATIONS)
        for slot, module in (("context", context), ("head", self.head)):
            if module is not None:
                changes |= {f"{slot}.kind": "own", f"{slot}.module": type(module).__qualname__}
        if context is not None:
            changes["context.syntax"] = "edge_index" in _graph_arguments(context)
        return changes

    def check(self, config: Config) -> None:
        for slot, module in vars(self).items():
            wanted = getattr(config, slot)
            if isinstance(wanted, CustomConfig) and module is None:
                raise InputError(
                    f"This model's {slot} is a module of your own ({wanted.module}), and no code "
                    f"is stored with a model. Pass it from Python: syngraph.load(path, {slot}=...)."
                )
            if module is not None and not isinstance(wanted, CustomConfig):
                raise InputError(f"This model has a {slot} of syngraph's. Leave {slot}= out.")
        if differences := config.changed(self.changes()).differences_from(config):
            trained = {key: config.by_key()[key] for key in differences}
            log.warning("The model was trained with %s, and this is %s.", trained, differences)


NO_CUSTOM_MODULES = CustomModules()


class CustomContext(nn.Module):
    """``module(x, ...)`` maps ``(words, width)`` to ``(words, any width)``."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def update(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        withheld = ("x", "y", "weight", "bio_tag", "has_label", "window_token_count")
        offered = {name: value for name, value in graphs if name not in withheld}
        rows = _call(self.module, hidden, offered)
        counts = hidden.cpu_mask.sum(1)
        if not isinstance(rows, Tensor) or rows.dim() != 2 or len(rows) != counts.sum():
            raise ValueError(f"it must give one row a word, and gave {_describe(rows)}")
        return replace(HiddenStates.pad(rows, counts), unmarked=hidden.unmarked)


class CustomHead(CrossEntropyHead):
    """``module(x, batch)`` maps ``(words, width)`` to ``(texts, labels)`` of logits.

    It may also take ``target_mask``. Its ``loss(logits, targets)``, if it has one, takes the place
    of cross-entropy.
    """

    def __init__(self, module: nn.Module, labels: int, *, multi_label: bool) -> None:
        super().__init__(multi_label=multi_label)
        self.module = module
        self.labels = labels

    def forward(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        offered = {name: value for name, value in graphs if name == "target_mask"}
        logits, shape = _call(self.module, hidden, offered), (len(hidden.x), self.labels)
        if not isinstance(logits, Tensor) or logits.shape != shape:
            raise ValueError(f"it must give {shape}: a logit a label, and gave {_describe(logits)}")
        return logits

    def logits(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        logits: Tensor = self(hidden, graphs)
        return logits

    def loss(self, hidden: HiddenStates, graphs: Batch, targets: Tensor) -> Tensor:
        if not (custom_loss := getattr(self.module, "loss", None)):
            return super().loss(hidden, graphs, targets)
        losses = custom_loss(self(hidden, graphs), targets)
        if not isinstance(losses, Tensor) or losses.shape != targets.shape[:1]:
            raise ValueError(
                f"its loss must give one value a text, as reduction='none' does, and gave "
                f"{_describe(losses)}"
            )
        return losses


def _graph_arguments(module: nn.Module) -> Collection[str]:
    if isinstance(module, Sequential):  # Its forward takes *args.
        return list(module.signature.param_dict)
    return inspect.signature(module.forward).parameters


def _call(module: nn.Module, hidden: HiddenStates, offered: dict[str, Tensor]) -> object:
    """With ``x`` in PyG's layout, and by name whichever other arguments it takes."""
    rows, wanted = hidden.row_index(), _graph_arguments(module)
    offered["batch"] = rows // hidden.mask.size(1)
    arguments = {name: value for name, value in offered.items() if name in wanted}
    with torch.autocast(hidden.x.device.type, enabled=False):  # Not every layer runs in bf16.
        return module(hidden.x.flatten(0, 1).index_select(0, rows), **arguments)


def _describe(value: object) -> str:
    return str(tuple(value.shape)) if isinstance(value, Tensor) else f"a {type(value).__name__}"
