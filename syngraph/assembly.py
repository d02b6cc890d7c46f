"""From settings, and any modules of the user's own, to a network."""

import copy
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import torch
from torch import nn
from torch_geometric.data import Batch, Data

from syngraph import config
from syngraph.errors import InputError
from syngraph.features.choice import Features
from syngraph.model import Network, NoContext
from syngraph.nn.attention import SelfAttention
from syngraph.nn.class_capsules import ClassCapsules
from syngraph.nn.fusion import FusedContext
from syngraph.nn.lexicon import Lexicon
from syngraph.nn.own import OwnContext, OwnHead, wanted_arguments
from syngraph.nn.plain_heads import CnnHead, LinearHead
from syngraph.nn.recurrent import RecurrentContext
from syngraph.nn.routed_head import RoutedCapsuleHead
from syngraph.nn.states import States, Tokens
from syngraph.nn.syntax import SyntaxConvolution
from syngraph.nn.typed_syntax import TypedSyntax

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OwnModules:
    """What a user gives in place of a preset's context or head. Only copies are trained."""

    context: nn.Module | None = None
    head: nn.Module | None = None

    def __post_init__(self) -> None:
        for slot, module in vars(self).items():
            if not isinstance(module, nn.Module | None):
                raise InputError(f"The {slot} must be a torch module, not {module!r}.")

    def changes(self) -> dict[str, object]:
        """The settings that record them."""
        changes: dict[str, object] = {}
        for slot, module in vars(self).items():
            if module is not None:
                changes |= {f"{slot}.kind": "own", f"{slot}.module": type(module).__qualname__}
        if self.context is not None:
            changes["context.syntax"] = "edge_index" in wanted_arguments(self.context)
        return changes

    def check(self, settings: config.Config) -> None:
        for slot, module in vars(self).items():
            wanted = getattr(settings, slot)
            if isinstance(wanted, config.OwnModule) and module is None:
                raise InputError(
                    f"This model's {slot} is a module of your own ({wanted.module}), and no code "
                    f"is stored with a model. Pass it from Python: syngraph.load(path, {slot}=...)."
                )
            if module is not None and not isinstance(wanted, config.OwnModule):
                raise InputError(f"This model has a {slot} of syngraph's. Leave {slot}= out.")
        if differences := settings.changed(self.changes()).differences_from(settings):
            trained = {key: settings.by_key()[key] for key in differences}
            log.warning("The model was trained with %s, and this is %s.", trained, differences)


NO_MODULES = OwnModules()


def build_network(
    settings: config.Config,
    features: Features,
    *,
    labels: int,
    relations: int,
    own: OwnModules = NO_MODULES,
) -> Network:
    """``relations`` is how many values ``edge_type`` takes."""
    own.check(settings)
    own = copy.deepcopy(own)
    context = _context(settings.context, features.width, relations, own.context)
    # A trial run shows what the head will get, and lets lazy modules take their shapes.
    states, graphs = _sample(features, relations)
    with _trying(context, own.context, states):
        seen: States = context(states, graphs)
    # Attention starts as a small change to the features, but a sample can overstate it.
    fused = isinstance(context, FusedContext)
    length = features.typical_length if fused else float(seen.x.norm(dim=-1).mean())

    head = _head(settings, seen.x.size(-1), labels, length, features.vocabulary, own.head)
    network = Network(features, context, head, labels=labels)  # type: ignore[arg-type]
    with _trying(head, own.head, seen):
        network.head.loss(replace(seen, tokens=states.tokens), torch.eye(2, labels))
    return network


def _context(
    settings: config.Context, width: int, relations: int, own: nn.Module | None
) -> nn.Module:
    match settings:
        case config.FusedContext():
            return _fused_context(settings, width)
        case config.TypedSyntaxContext():
            return TypedSyntax(width=width, relations=relations if settings.syntax else None)
        case config.RecurrentContext():
            return RecurrentContext(input_width=width, **settings.model_dump(exclude={"kind"}))
        case config.NoContext():
            return NoContext()
        case config.OwnContext():
            assert own is not None
            return OwnContext(own)


def _fused_context(settings: config.FusedContext, width: int) -> FusedContext:
    attention = syntax = None
    if settings.attention:
        attention = SelfAttention(width=width, heads=settings.heads)
    if settings.syntax:
        syntax = SyntaxConvolution(
            width=width, direction=settings.direction, self_loops=settings.self_loops
        )
    return FusedContext(attention=attention, syntax=syntax, positions=settings.positions)


def _head(
    settings: config.Config,
    width: int,
    labels: int,
    input_length: float,
    vocabulary: int,
    own: nn.Module | None,
) -> nn.Module:
    arguments = settings.head.model_dump(exclude={"kind"})
    arguments.update(width=width, labels=labels)
    multi_label = settings.labels.multi_label
    match settings.head:
        case config.RoutedHead():
            return RoutedCapsuleHead(input_length=input_length, **arguments)
        case config.ClassCapsuleHead(lexicon=wanted):
            arguments["lexicon"] = Lexicon(vocabulary=vocabulary, labels=labels) if wanted else None
            return ClassCapsules(multi_label=multi_label, **arguments)
        case config.CnnHead():
            return CnnHead(multi_label=multi_label, **arguments)
        case config.LinearHead():
            return LinearHead(multi_label=multi_label, **arguments)
        case config.OwnModule():
            assert own is not None
            return OwnHead(own, labels=labels, multi_label=multi_label)


def _sample(features: Features, relations: int) -> tuple[States, Batch]:
    """Two texts of four words each, which use the last relation."""
    edges = torch.tensor([[0, 0, 2], [1, 2, 3]])
    graph = Data(edge_index=edges, edge_type=torch.full((3,), relations - 1), num_nodes=4)
    x = torch.randn(2, 4, features.width, generator=torch.Generator().manual_seed(0))
    x = x * features.typical_length / features.width**0.5
    tokens = Tokens(torch.zeros(8, dtype=torch.long), torch.tensor([4, 4]))
    return States(x, torch.ones(2, 4).bool(), tokens=tokens), Batch.from_data_list([graph, graph])


@contextmanager
def _trying(module: nn.Module, own: nn.Module | None, states: States) -> Iterator[None]:
    module.cpu().eval()
    try:
        with torch.no_grad():
            yield
    except Exception as error:
        if own is None:
            raise
        shape = tuple(states.x[states.mask].shape)
        raise InputError(
            f"{type(own).__qualname__} failed on a sample of two texts, with x of shape {shape}: "
            f"{error}"
        ) from error
