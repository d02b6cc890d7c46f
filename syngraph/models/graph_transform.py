"""A PyG transform as a step of a model's featurizer, and as a record in its manifest."""

import logging
from collections import UserList
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import Compose

from syngraph import transforms
from syngraph.data.featurizer import Graph
from syngraph.errors import InputError
from syngraph.storage.manifest import TransformRecord
from syngraph.tree import Tree
from syngraph.utils.formatting import ellipsize, quote_list

log = logging.getLogger(__name__)

Transform = Callable[[Data], Data]


def to_data(graph: Graph, tree: Tree) -> Data:
    """What a user's transform or model sees of a text, but for its features."""
    shown = ("edge_index", "edge_type", "tag", "target_mask")
    tensors = {name: torch.from_numpy(graph[name]) for name in shown if name in graph}
    names = {"text": tree.text, "words": list(tree.words), "relations": list(tree.relations)}
    return Data(**tensors, **names, num_nodes=len(tree))


def apply_transform(transform: Transform, data: Data) -> Data:
    """The result has ``word_id``: each node's word, counted from 1, or 0 for an added node.

    PyG tells an attribute of edges by its length, and so on a short text would mangle the
    lists of names, or the label.
    """
    y, data.word_id = data.y, torch.arange(1, data.num_nodes + 1)
    data.words, data.relations = UserList(data.words), UserList(data.relations)
    data = transform(data)
    if isinstance(data, Data):
        if y is not None and isinstance(data.y, Tensor) and data.y.shape[:1] not in ((), (1,)):
            data.y = y
        for name in ("words", "relations"):
            if isinstance(names := data.get(name), UserList):
                ids = data.word_id.tolist() if "word_id" in data else range(1, len(names) + 1)
                data[name] = [names[at - 1] if at else "" for at in ids]
    return data


@dataclass
class GraphTransform:
    """A step of the featurizer.

    Attributes:
        word_tokens: Whether each token is a word, and so goes or comes with its node.
        notes_unread: Whether to say, once, that no layer reads the tensors that it adds.
    """

    transform: Transform
    word_tokens: bool
    notes_unread: bool

    def __call__(self, graph: Graph, tree: Tree) -> Graph:
        try:
            data = apply_transform(self.transform, to_data(graph, tree).clone())
            _check(data)
        except Exception as error:
            raise InputError(
                f"The transform {_name(self.transform)} failed on {ellipsize(tree.text, 40)!r}: "
                f"{str(error) or type(error).__name__}. It gets a text's Data without x."
            ) from error
        result = graph | {name: x.detach().numpy() for name, x in data if _has_rows(x)}
        if data.get("edge_type") is None or data.edge_type.shape != (data.num_edges,):
            result["edge_type"] = _known_types(result["edge_index"], graph)

        if self.notes_unread and (unread := result.keys() - {*graph, "x", "word_id"}):
            self.notes_unread = False
            log.warning(
                "This model's layers do not read the transform's %s. Have it write to x, as "
                "attr_name=None does, or give a context that takes them.",
                quote_list(sorted(unread)),
            )

        words = result["word_id"]
        # VirtualNode's edges get the graph's next free ids, which are other relations'.
        result["edge_type"] = result["edge_type"] * words[result["edge_index"]].all(0)
        result["word_count"] = np.array([len(words)])
        for name in graph.keys() & {"token_span", "target_mask"}:
            result[name] = np.pad(graph[name], [(1, 0), (0, 0)])[words]
        if self.word_tokens:
            result["token_id"] = np.pad(graph["token_id"], (1, 0))[words]
            result["token_count"] = result["word_count"]
        return result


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
        raise ValueError("it must keep data.word_id, which has each node's word from 1, or else 0")
    data.validate()


def _has_rows(value: object) -> bool:
    return isinstance(value, Tensor) and value.dim() > 0 and value.layout == torch.strided


def _known_types(edges: np.ndarray, original: Graph) -> np.ndarray:
    """Many transforms leave ``edge_type`` behind. An edge that is new has the unknown relation."""
    pairs = map(tuple, original["edge_index"].T.tolist())
    types = dict(zip(pairs, original["edge_type"], strict=True))
    return np.array([types.get(tuple(edge), 0) for edge in edges.T.tolist()], np.int64)
