"""An ONNX graph with the weights of its features in 8 bits.

ONNX Runtime's own dynamic quantization gives a whole batch one scale, and so lets a text's
neighbours change its scores. Here each token has its own, as does each output of a layer.
"""

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.helper import make_node

_RUNTIME_OPERATORS = "com.microsoft"
_LEAST = 1e-12
# The integer that stands for 0. GELU's output is never under -0.17, so it needs few below that.
_ZERO, _GELU_ZERO, _GELU_FLOOR = 128, 32, 0.17
_CONSTANTS: dict[str, np.ndarray | np.generic] = {
    "int8/last": np.array([-1]),
    "int8/one": np.float32(1),
    "int8/up": np.float32(1 / 127),
    "int8/down": np.float32(-1 / 127),
    "int8/least": np.float32(_LEAST),
    "int8/zero": np.uint8(_ZERO),
    "int8/gelu/up": np.float32(1 / (255 - _GELU_ZERO)),
    "int8/gelu/least": np.float32(_GELU_FLOOR / _GELU_ZERO),
    "int8/gelu/zero": np.uint8(_GELU_ZERO),
}


def quantize(model: onnx.ModelProto) -> None:
    """The context and the head are small, and stay as they are."""
    graph = model.graph
    weights = {x.name: x for x in graph.initializer if len(x.dims) == 2 and x.data_type == x.FLOAT}
    from_gelu = {node.output[0] for node in graph.node if node.op_type == "Gelu"}
    arrays = dict(_CONSTANTS)
    nodes: list[NodeProto] = []
    quantized: set[str] = set()  # Attention's three products share an input.
    for node in graph.node:
        if not node.name.startswith("/features/"):
            nodes.append(node)
        elif node.op_type == "MatMul" and (name := node.input[1]) in weights:
            arrays[f"{name}/int8"], arrays[f"{name}/step"] = rounded_columns(weights[name])
            x, out = node.input[0], node.output[0]
            if x not in quantized:
                nodes += _by_token(x, x in from_gelu)
                quantized.add(x)
            nodes += _product(x, name, out, x in from_gelu)
        elif node.op_type == "Gather" and (name := node.input[0]) in weights:
            arrays[f"{name}/rows"], arrays[f"{name}/scale"] = _rounded_rows(weights[name])
            nodes += _look_up(*node.input, *node.output)
        elif node.op_type == "Gelu":
            # This form is within 0.0005, which is less than the rounding that follows. ONNX Runtime
            # fuses it with the bias before it.
            nodes.append(make_node("Gelu", node.input, node.output, approximate="tanh"))
        else:
            nodes.append(node)

    used = {name for node in nodes for name in node.input}
    added = (numpy_helper.from_array(np.asarray(array), name) for name, array in arrays.items())
    kept = [x for x in (*graph.initializer, *added) if x.name in used]
    model.graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(onnx.helper.make_opsetid(_RUNTIME_OPERATORS, 1))


def _rounded_rows(table: TensorProto) -> tuple[np.ndarray, np.ndarray]:
    """Integers, and the step of each row that they are multiples of."""
    array = numpy_helper.to_array(table)
    steps = np.abs(array).max(1, keepdims=True).clip(min=_LEAST) / 127
    return (array / steps).round().astype(np.int8), steps


def rounded_columns(weight: TensorProto) -> tuple[np.ndarray, np.ndarray]:
    """Likewise for each column.

    Without VNNI, x86 adds the products of two neighbouring weights in 16 bits. So their sum must
    stay within 128 too, even if both round up.
    """
    array = numpy_helper.to_array(weight)
    sizes = np.abs(np.concatenate([array, array[1:] + array[:-1]]))
    steps = sizes.max(0).clip(min=_LEAST) / 127
    return (array / steps).round().astype(np.int8), steps


def _by_token(x: str, from_gelu: bool) -> list[NodeProto]:
    """``x/int8``, and the ``x/step`` of each token. Only the reductions and the rounding read x."""
    kind = _kind(from_gelu)
    nodes = [
        make_node("ReduceMax", [x, "int8/last"], [f"{x}/max"]),
        make_node("Mul", [f"{x}/max", f"{kind}/up"], [f"{x}/up"]),
    ]
    bounds = [f"{x}/up", f"{kind}/least"]
    if not from_gelu:
        bounds.append(f"{x}/down")
        nodes += [
            make_node("ReduceMin", [x, "int8/last"], [f"{x}/min"]),
            make_node("Mul", [f"{x}/min", "int8/down"], [f"{x}/down"]),
        ]
    # QuantizeLinear takes steps along one axis only, so the tokens of all texts go in a row.
    steps, zeros = f"{x}/steps", f"{x}/zeros"
    return [
        *nodes,
        make_node("Max", bounds, [f"{x}/step"]),
        make_node("Reshape", [f"{x}/step", "int8/last"], [steps]),
        make_node("Shape", [steps], [f"{x}/tokens"]),
        make_node("Expand", [f"{kind}/zero", f"{x}/tokens"], [zeros]),
        make_node("Flatten", [x], [f"{x}/flat"], axis=-1),
        make_node("QuantizeLinear", [f"{x}/flat", steps, zeros], [f"{x}/flat/int8"], axis=0),
        make_node("Shape", [x], [f"{x}/shape"]),
        make_node("Reshape", [f"{x}/flat/int8", f"{x}/shape"], [f"{x}/int8"]),
    ]


def _product(x: str, weight: str, out: str, from_gelu: bool) -> list[NodeProto]:
    inputs = f"{x}/int8", f"{weight}/int8", "int8/one", f"{weight}/step", f"{_kind(from_gelu)}/zero"
    return [
        make_node("MatMulIntegerToFloat", inputs, [f"{out}/unscaled"], domain=_RUNTIME_OPERATORS),
        make_node("Mul", [f"{out}/unscaled", f"{x}/step"], [out]),
    ]


def _kind(from_gelu: bool) -> str:
    return "int8/gelu" if from_gelu else "int8"


def _look_up(table: str, ids: str, out: str) -> list[NodeProto]:
    return [
        make_node("Gather", [f"{table}/rows", ids], [f"{out}/rows"]),
        make_node("Cast", [f"{out}/rows"], [f"{out}/float"], to=TensorProto.FLOAT),
        make_node("Gather", [f"{table}/scale", ids], [f"{out}/row_scale"]),
        make_node("Mul", [f"{out}/float", f"{out}/row_scale"], [out]),
    ]
