"""A PyG transform as a step of a model's featurizer, and as a record in its manifest."""

import logging
from collections import UserList, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import Compose

from syngraph import transforms
from syngraph.data.featurizer import Graph
from syngraph.errors import InputError, reason
from syngraph.storage.manifest import TransformRecord
from syngraph.tree import Tree
from syngraph.utils.formatting import ellipsize, quote_list

log = logging.getLogger(__name__)

Transform = Callable[[Data], Data]
Edge = tuple[int, int]


@dataclass(frozen=True)
class Names:
    """Not a ``Sequence``, which PyG would take for an attribute of as many nodes or edges."""

    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: Any) -> Any:
        return self.names[index]

    def __add__(self, more: Sequence[str]) -> "Names":
        return Names((*self.names, *more))

    def __str__(self) -> str:
        return f"[{len(self)}]"  # As a Data shows its lists.


def to_data(graph: Graph, tree: Tree, relations: Sequence[str]) -> Data:
    """What a user's transform or model sees of a text, but for its features."""
    shown = ("edge_index", "edge_type", "tag", "target_mask")
    tensors = {name: torch.from_numpy(graph[name]) for name in shown if name in graph}
    names = {"text": tree.text, "words": list(tree.words), "relations": list(tree.relations)}
    return Data(**tensors, **names, relation_names=Names(tuple(relations)), num_nodes=len(tree))


def apply_transform(transform: Transform, data: Data, *, stepwise: bool = True) -> Any:
    """Each edge of the result has its right ``edge_type``, whatever the transform did to that.

    The result has ``word_id``: each node's word, counted from 1, or 0 for an added node. Without
    ``stepwise``, only the last result is repaired, and only if it has too few types or too many.
    """
    data.word_id = torch.arange(1, data.num_nodes + 1)
    # PyG tells an attribute of edges by its length, and on a short text would mangle these.
    data.words, data.relations = UserList(data.words), UserList(data.relations)
    for step in _steps(transform) if stepwise else [transform]:
        data = _apply_step(step, data, stepwise) if _has_word_ids(data) else step(data)
    if isinstance(data, Data):
        for name in ("words", "relations"):
            if isinstance(names := data.get(name), UserList):
                ids = data.word_id.tolist() if "word_id" in data else range(1, len(names) + 1)
                data[name] = [names[at - 1] if at else "" for at in ids]
    return data


def relations_after(transform: Transform | None, relations: Sequence[str]) -> list[str]:
    """The name of each ``edge_type``, with those that our transforms add."""
    names = list(relations)
    for step in _steps(transform) if transform else ():
        names += getattr(step, "_added_relations", lambda _: [])(names)
    return names


@contextmanager
def naming_failure(transform: Transform, text: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(
            f"The transform {_name(transform)} failed on {ellipsize(text, 40)!r}: "
            f"{reason(error).rstrip('.')}.{advice}"
        ) from error


def _steps(transform: Transform) -> list[Transform]:
    if type(transform) is not Compose:
        return [transform]
    return [step for part in cast(Compose, transform).transforms for step in _steps(part)]


def _apply_step(step: Transform, data: Data, stepwise: bool) -> Any:
    known: dict[Edge, list[int]] = defaultdict(list)
    for edge, kind in zip(_edges(data, by_word=stepwise), data.edge_type.tolist(), strict=True):
        known[edge].append(kind)
    types, count = data.edge_type, len(data.get("relation_names", ()))
    added_nodes = (data.word_id == 0).sum()
    # PyG's own transforms leave the types behind, or sum them as if they were weights.
    is_pygs = stepwise and type(step).__module__.startswith("torch_geometric.")
    data = step(data)
    if not isinstance(data, Data) or data.edge_index is None:
        return data
    new_names = data.get("relation_names", [])[count:]
    if any(name.startswith("rev_") for name in new_names) and not hasattr(step, "_added_relations"):
        raise ValueError("its relations can be counted only if AddReverseEdges is in a Compose")
    if is_pygs:
        _check(data)
    elif len(data.get("word_id", ())) != data.num_nodes:
        return data

    given = data.get("edge_type")
    fits = given is not None and given.shape == (data.num_edges,)
    if is_pygs or not fits:
        fresh = given.tolist() if fits and given is not types else [0] * data.num_edges
        pairs = zip(_edges(data, by_word=stepwise), fresh, strict=True)
        # Parallel edges take their types in order.
        kinds = [(x.pop(0) if len(x := known.get(e, [new])) > 1 else x[0]) for e, new in pairs]
        data.edge_type = data.edge_index.new_tensor(kinds)
    if (data.word_id == 0).sum() > added_nodes:
        # VirtualNode's edges get the graph's next free ids, which are other relations'.
        data.edge_type = data.edge_type * data.word_id[data.edge_index].all(0)
    return data


def _has_word_ids(data: object) -> bool:
    if not isinstance(data, Data) or data.edge_index is None or "edge_type" not in data:
        return False
    return bool(len(data.get("word_id", ())) == data.num_nodes)


def _edges(data: Data, *, by_word: bool) -> Iterator[Edge]:
    ends = data.word_id[data.edge_index] if by_word else data.edge_index
    return zip(*ends.tolist(), strict=True)


@dataclass
class GraphTransform:
    """A step of the featurizer.

    Attributes:
        word_tokens: Whether each token is a word, and so goes or comes with its node.
        notes_unread: Whether to say, once, that no layer reads the tensors that it adds.
        relations: The name of each ``edge_type`` before the transform.
        stepwise: As for :func:`apply_transform`. The network then also gets any added relations.
    """

    transform: Transform
    word_tokens: bool
    notes_unread: bool
    relations: Sequence[str]
    stepwise: bool = True
    _widths: dict[str, tuple[int, ...]] = field(default_factory=dict, init=False)

    @property
    def num_relations(self) -> int:
        """How many values ``edge_type`` takes after it."""
        return len(relations_after(self.transform if self.stepwise else None, self.relations))

    def __call__(self, graph: Graph, tree: Tree) -> Graph:
        with naming_failure(self.transform, tree.text, " It gets a text's Data without x."):
            data = to_data(graph, tree, self.relations).clone()
            data = apply_transform(self.transform, data, stepwise=self.stepwise)
            _check(data)
            result = graph | {name: x.detach().numpy() for name, x in data if _has_rows(x)}
            self._check_widths({name: result[name] for name in result.keys() - graph.keys()})

        if self.notes_unread and (unread := result.keys() - {*graph, "x", "word_id"}):
            self.notes_unread = False
            log.warning(
                "This model's layers do not read the transform's %s. Have it write to x, as "
                "attr_name=None does, or give a context that takes them.",
                quote_list(sorted(unread)),
            )

        words = result["word_id"]
        result["word_count"] = np.array([len(words)])
        for name in graph.keys() & {"token_span", "target_mask"}:
            result[name] = np.pad(graph[name], [(1, 0), (0, 0)])[words]
        if self.word_tokens:
            result["token_id"] = np.pad(graph["token_id"], (1, 0))[words]
            result["token_count"] = result["word_count"]
        return result

    def _check_widths(self, added: Graph) -> None:
        """Texts are batched, so a positional encoding must be as wide on a short one as on any."""
        for name, array in added.items():
            width = array.shape[:-1] if name.endswith("index") else array.shape[1:]
            if width != (usual := self._widths.setdefault(name, width)):
                raise ValueError(f"each row of {name} has shape {width}, and elsewhere {usual}")


def record_transform(transform: Transform | None) -> list[TransformRecord]:
    """Ours with their arguments, and any other by its name."""
    if transform is None:
        return []
    if not callable(transform) or isinstance(transform, type):
        raise InputError(
            f"transform must be a PyG transform such as RandomTree(), not {transform!r}."
        )
    steps = transform.transforms if isinstance(transform, Compose) else [transform]
    if all(type(step) is getattr(transforms, _name(step), None) for step in steps):
        return [TransformRecord(name=_name(step), arguments=vars(step)) for step in steps]
    return [TransformRecord(name=_name(step)) for step in steps]


def restore_transform(
    records: Sequence[TransformRecord], given: Transform | None
) -> Transform | None:
    names = ", ".join(record.name for record in records)
    if record_transform(given):
        if not records:
            raise InputError("This model was trained without a transform. Leave transform= out.")
        if record_transform(given) != records:
            log.warning("The model was trained with another transform: %s.", names)
        return given
    if any(record.arguments is None for record in records):
        raise InputError(
            f"This model has a custom transform ({names}), and no code is stored with a "
            "model. Pass it from Python: syngraph.load(path, transform=...)."
        )
    if unknown := {record.name for record in records} - set(transforms.__all__):
        raise InputError(f"This syngraph lacks the transform {quote_list(unknown)}. Upgrade it.")
    steps = [getattr(transforms, x.name)(**x.arguments or {}) for x in records]
    return Compose(steps) if len(steps) > 1 else next(iter(steps), None)


def _name(transform: Transform) -> str:
    return getattr(transform, "__name__", type(transform).__name__)


def _check(data: object) -> None:
    if not isinstance(data, Data) or data.edge_index is None:
        raise ValueError("it must give a Data that has an edge_index")
    if len(data.get("word_id", ())) != data.num_nodes:
        raise ValueError(
            "its nodes must be words or added nodes, with each one's word in data.word_id, counted "
            "from 1, or else 0"
        )
    data.validate()


def _has_rows(value: object) -> bool:
    return isinstance(value, Tensor) and value.dim() > 0 and value.layout == torch.strided
