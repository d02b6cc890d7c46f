"""An ONNX graph with the weights of its features in 8 bits.

ONNX Runtime's own dynamic quantization gives a whole batch one scale, and so lets a text's
neighbours change its scores. Here each token has its own, as does each output of a layer.
"""

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.helper import make_node

_RUNTIME_OPERATORS = "com.microsoft"
# Without VNNI, x86 adds pairs of products in 16 bits, which larger weights would overflow.
_MAX_WEIGHT = 63
_CONSTANTS: dict[str, np.ndarray | np.generic] = {
    "int8/step": np.float32(1 / 127),
    "int8/zero": np.uint8(128),
    "int8/least": np.float32(1e-12),
    "int8/last": np.array([-1]),
}


def quantize(model: onnx.ModelProto) -> None:
    """The context and the head are small, and stay as they are."""
    graph = model.graph
    weights = {x.name: x for x in graph.initializer if len(x.dims) == 2 and x.data_type == x.FLOAT}
    arrays = dict(_CONSTANTS)
    nodes: list[NodeProto] = []
    quantized: set[str] = set()  # Attention's three products share an input.
    for node in graph.node:
        if not node.name.startswith("/features/"):
            nodes.append(node)
        elif node.op_type == "MatMul" and (name := node.input[1]) in weights:
            integers, scales = _rounded(weights[name], _MAX_WEIGHT, axis=0)
            arrays |= {f"{name}/int8": integers, f"{name}/step": scales[0]}
            if node.input[0] not in quantized:
                nodes += _by_token(node.input[0])
                quantized.add(node.input[0])
            nodes += _product(*node.input, *node.output)
        elif node.op_type == "Gather" and (name := node.input[0]) in weights:
            arrays[f"{name}/rows"], arrays[f"{name}/scale"] = _rounded(weights[name], 127, axis=1)
            nodes += _look_up(*node.input, *node.output)
        else:
            nodes.append(node)

    used = {name for node in nodes for name in node.input}
    added = (numpy_helper.from_array(np.asarray(array), name) for name, array in arrays.items())
    kept = [x for x in (*graph.initializer, *added) if x.name in used]
    model.graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(onnx.helper.make_opsetid(_RUNTIME_OPERATORS, 1))


def _rounded(weight: TensorProto, most: int, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Integers up to ``most``, and the scales that they are multiples of."""
    array = numpy_helper.to_array(weight)
    scales = np.abs(array).max(axis, keepdims=True).clip(min=1e-12) / most
    return (array / scales).round().astype(np.int8), scales


def _by_token(x: str) -> list[NodeProto]:
    return [
        make_node("Abs", [x], [f"{x}/abs"]),
        make_node("ReduceMax", [f"{x}/abs", "int8/last"], [f"{x}/max"]),
        make_node("Max", [f"{x}/max", "int8/least"], [f"{x}/scale"]),
        make_node("Div", [x, f"{x}/scale"], [f"{x}/unit"]),
        make_node("QuantizeLinear", [f"{x}/unit", "int8/step", "int8/zero"], [f"{x}/int8"]),
    ]


def _product(x: str, weight: str, out: str) -> list[NodeProto]:
    inputs = f"{x}/int8", f"{weight}/int8", "int8/step", f"{weight}/step", "int8/zero"
    return [
        make_node("MatMulIntegerToFloat", inputs, [f"{out}/unscaled"], domain=_RUNTIME_OPERATORS),
        make_node("Mul", [f"{out}/unscaled", f"{x}/scale"], [out]),
    ]


def _look_up(table: str, ids: str, out: str) -> list[NodeProto]:
    return [
        make_node("Gather", [f"{table}/rows", ids], [f"{out}/rows"]),
        make_node("Cast", [f"{out}/rows"], [f"{out}/float"], to=TensorProto.FLOAT),
        make_node("Gather", [f"{table}/scale", ids], [f"{out}/row_scale"]),
        make_node("Mul", [f"{out}/float", f"{out}/row_scale"], [out]),
    ]
