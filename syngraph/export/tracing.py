"""A network as an ONNX graph, whose inputs are the arrays of ``collate``."""

import io
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.onnx.utils import register_custom_op_symbolic
from torch.overrides import TorchFunctionMode
from torch_geometric.data import Batch

from syngraph.data.batching import collate
from syngraph.data.featurizer import Graph
from syngraph.models.network import BaseNetwork
from syngraph.tasks.base import CANDIDATES, PAIR_LOGITS, SPAN_LOGITS, TAG_LOGITS

_OPSET = 20
_OUTPUT_AXES = {
    TAG_LOGITS: ("longest",),
    SPAN_LOGITS: ("longest",),
    CANDIDATES: ("spans",),
    PAIR_LOGITS: ("spans", "spans"),
}
_ROWS = {
    **dict.fromkeys(("word_count", "token_count"), "texts"),
    "token_id": "tokens",
    "window_token_count": "windows",
    "edge_type": "edges",
}


class _WithPlainInputs(nn.Module):
    def __init__(self, network: BaseNetwork, names: Sequence[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        graphs = Batch(**dict(zip(self.names, tensors, strict=True)))
        with _FasterForms():
            return tuple(self.network.outputs(graphs, self.network.output_names).values())


class _FasterForms(TorchFunctionMode):
    """Replaces the calls whose usual translation ONNX Runtime runs slowly."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is Tensor.index_copy_ and len(args) == 4 and args[1] == 0:
            x, _, index, rows = args
            return x.index_put_((index,), rows)  # By rows, and not one number at a time.
        if func is Tensor.scatter_add_ and len(args) == 4 and args[1] == 0:
            x, _, index, rows = args
            if index.dim() == 2 and index.stride(1) == 0:  # One index a row, as PyG gives it.
                added = _AddRows.apply(x, index[:, :1], rows)  # type: ignore[no-untyped-call]
                return x.copy_(added)
        mask = kwargs.get("attn_mask")
        if func is scaled_dot_product_attention and mask is not None and mask.dtype == torch.bool:
            # A boolean mask becomes minus infinity, and then a search for NaN in every layer.
            kwargs = kwargs | {"attn_mask": torch.where(mask, 0.0, torch.finfo().min)}
        return func(*args, **kwargs)


class _AddRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, index: Tensor, rows: Tensor) -> Tensor:
        return x.index_add(0, index[:, 0], rows)

    @staticmethod
    def symbolic(graph: Any, x: Any, index: Any, rows: Any) -> Any:
        return graph.op("ScatterND", x, index, rows, reduction_s="add")


def trace(network: BaseNetwork, sample: Sequence[Graph]) -> onnx.ModelProto:
    """It keeps only the inputs that the network reads.

    Whatever a layer takes out of a tensor as a Python number stays as it was for ``sample``,
    so the result must be checked on other texts.
    """
    batch, file = collate(sample), io.BytesIO()
    outputs = {
        x: dict(enumerate(["texts", *_OUTPUT_AXES.get(x, ())])) for x in network.output_names
    }
    axes = {name: {0: _ROWS.get(name, "words")} for name in batch} | {"edge_index": {1: "edges"}}
    register_custom_op_symbolic("aten::mT", _last_two_swapped, _OPSET)
    with warnings.catch_warnings(action="ignore"), _silenced(), torch.no_grad():
        torch.onnx.export(
            _WithPlainInputs(network, list(batch)).eval(),
            tuple(map(torch.from_numpy, batch.values())),
            file,  # type: ignore[arg-type]
            input_names=list(batch),
            output_names=list(outputs),
            dynamic_axes=axes | outputs,
            opset_version=_OPSET,
            # The newer exporter fails on packed sequences, and in transformers on sizes that come
            # from counts. Where it works, it takes twenty times as long.
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _last_two_swapped(graph: Any, x: Any) -> Any:
    return graph.op("Transpose", x, perm_i=[0, 2, 1])


@contextmanager
def _silenced() -> Iterator[None]:
    """The exporter's C++ prints warnings about recurrent layers, and on failure its whole graph."""
    originals = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for stream in originals:
                os.dup2(nowhere.fileno(), stream)
        yield
    finally:
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)
