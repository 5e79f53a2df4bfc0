"""DINOv2-small (Oquab et al. 2023) as an ONNX graph, built from its published weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from dossel.arrays import Floats
from dossel.networks.vision import PATCH, TAPPED, WIDTH

_HEADS = 6
_RUNTIME = "com.microsoft"


class _Graph:
    """Collects nodes; an operand is the name of an earlier result, or a constant array."""

    def __init__(self, weights: Mapping[str, Floats], quantised: bool) -> None:
        self.weights, self.quantised = weights, quantised
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *operands: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self.constants.append(numpy_helper.from_array(operand, f"c{len(self.constants)}"))
            names.append(operand if isinstance(operand, str) else self.constants[-1].name)
        result = f"r{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def norm(self, x: str, name: str) -> str:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.add("LayerNormalization", x, scale, shift, epsilon=1e-6)

    def linear(self, x: str, name: str, gain: Floats | None = None, exact: bool = False) -> str:
        bias = self.weights[f"{name}.bias"]
        weight = self.weights[f"{name}.weight"].reshape(len(bias), -1)
        if gain is not None:
            weight, bias = weight * gain[:, None], bias * gain
        if exact or not self.quantised:
            return self.add("Add", self.add("MatMul", x, weight.T), bias)
        # Seven bits, not eight: processors without VNNI saturate on products of full bytes.
        scale = np.abs(weight).max(1) / 63 + np.float32(1e-12)
        steps = np.rint(weight.T / scale).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", x, steps, scale, "", bias, domain=_RUNTIME)

    def block(self, x: str, layer: str) -> str:
        normed = self.norm(x, f"{layer}.norm1")
        parts = (f"{layer}.attention.attention.{part}" for part in ("query", "key", "value"))
        projected = [self.linear(normed, part) for part in parts]
        mixed = self.add("MultiHeadAttention", *projected, domain=_RUNTIME, num_heads=_HEADS)
        gain = self.weights[f"{layer}.layer_scale1.lambda1"]
        x = self.add("Add", x, self.linear(mixed, f"{layer}.attention.output.dense", gain))
        hidden = self.linear(self.norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        hidden = self.add("Gelu", hidden, domain=_RUNTIME)
        gain = self.weights[f"{layer}.layer_scale2.lambda1"]
        return self.add("Add", x, self.linear(hidden, f"{layer}.mlp.fc2", gain))


def build_graph(weights: Mapping[str, Floats], quantised: bool) -> bytes:
    """The serialised network: `patches` and `places` in, the tapped layers' tokens out."""
    graph = _Graph(weights, quantised)
    x = graph.linear("patches", "embeddings.patch_embeddings.projection", exact=True)
    x = graph.add("Add", graph.add("Concat", weights["embeddings.cls_token"], x, axis=1), "places")
    taps = []
    for layer in range(max(TAPPED)):
        x = graph.block(x, f"encoder.layer.{layer}")
        if layer + 1 in TAPPED:
            taps.append(graph.norm(x, "layernorm"))
    tokens = graph.add("Concat", *taps, axis=2)

    def tensor(name: str, count: str, width: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, count, width])

    inputs = [tensor("patches", "patches", 3 * PATCH * PATCH), tensor("places", "tokens", WIDTH)]
    outputs = [tensor(tokens, "tokens", WIDTH * len(TAPPED))]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dinov2-small", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())
