"""Puts most of a MobileNet embedder, such as SFace, into 8-bit integers, with no sample faces.

Batch normalization records each channel's mean and spread, which give its range. PReLU commutes with scaling, so each
channel's scale folds into the weights on both sides, and all activations share a step of 1. The first quarter stays in
floats: it is bound by memory, so integers gain nothing there, and it loses the most by rounding.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from castline.runtime.graphs import Graph, options_of

LAYER = ["Conv", "BatchNormalization", "PRelu"]
HEAD = ["BatchNormalization", "Identity", "Flatten", "Gemm", "BatchNormalization"]
# Activations have long tails. Fewer deviations clip them; more round them coarsely.
RANGE_DEVIATIONS = 10

Array = NDArray[Any]


def quantize(path: Path) -> bytes | None:
    """Takes a rewritten network. None if it is of another shape."""
    graph = _Quantizer(onnx.load(path))
    operators = [node.op_type for node in graph.nodes]
    layers = operators.count("Conv")
    first = len(operators) - len(HEAD) - len(LAYER) * layers
    if first < 0 or operators[first:] != LAYER * layers + HEAD:
        return None
    start = first + len(LAYER) * max(layers // 4 - 1, 0)
    deep, graph.nodes = graph.nodes[start:], graph.nodes[:start]
    name, steps = deep[0].input[0], None
    for at in range(0, len(deep) - len(HEAD), len(LAYER)):
        name, steps = graph.add_layer(name, steps, *deep[at : at + len(LAYER)])
    assert steps is not None
    graph.outputs = [graph.add_head(name, steps, *deep[-len(HEAD) :])]
    return graph.serialize()


class _Quantizer(Graph):
    def _affine(self, norm: onnx.NodeProto) -> tuple[Array, Array, Array]:
        """A normalization's factor and shift, and the spread of what it gives."""
        gain, centre, mean, variance = (self.constants[name] for name in norm.input[1:])
        factor = gain / np.sqrt(variance + options_of(norm).get("epsilon", 1e-5))
        return factor, centre - mean * factor, np.abs(factor) * np.sqrt(variance)

    def _floats(self, values: Array) -> str:
        return self.constant(values.astype(np.float32))

    def _integers(self, weights: Array) -> str:
        steps = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True).clip(1e-12) / 127
        rounded = self.constant(np.rint(weights / steps).astype(np.int8))
        return self.append("DequantizeLinear", [rounded, self._floats(steps.ravel())], axis=0)

    def add_layer(
        self, name: str, steps_in: Array | None, conv: onnx.NodeProto, norm: onnx.NodeProto, prelu: onnx.NodeProto
    ) -> tuple[str, Array]:
        """Gives its output, and what one step of each channel stands for. Without `steps_in`, it takes floats."""
        factor, shift, spread = self._affine(norm)
        ends = self.constants[norm.input[2]] + np.outer([-RANGE_DEVIATIONS, RANGE_DEVIATIONS], spread)
        steps = np.abs(np.where(ends > 0, ends, ends * self.constants[prelu.input[1]].ravel())).max(0).clip(1e-4) / 127
        weights, options = self.constants[conv.input[1]] * (factor / steps)[:, None, None, None], options_of(conv)
        if steps_in is None:
            stored = self._floats(weights)
        else:
            is_depthwise = options.get("group", 1) > 1
            stored = self._integers(weights * steps_in.reshape((-1, 1, 1, 1) if is_depthwise else (1, -1, 1, 1)))
        bias = self.constants[conv.input[2]] if len(conv.input) > 2 else 0
        name = self.append("Conv", [name, stored, self._floats((bias * factor + shift) / steps)], **options)
        name = self.append("PRelu", [name, prelu.input[1]])
        unit = [self._floats(np.array(1)), self.constant(np.array(0, np.int8))]
        return self.append("DequantizeLinear", [self.append("QuantizeLinear", [name, *unit]), *unit]), steps

    def add_head(self, name: str, steps: Array, *nodes: onnx.NodeProto) -> str:
        before, _, _, gemm, after = nodes
        (factor_in, shift_in, _), (factor, shift, _) = self._affine(before), self._affine(after)
        weights, bias = (self.constants[part] for part in gemm.input[1:])
        weights = (weights if options_of(gemm).get("transB") else weights.T).reshape(len(bias), len(steps), -1)
        bias = (bias + weights.sum(2) @ shift_in) * factor + shift
        weights = (weights * np.outer(factor, factor_in * steps)[..., None]).reshape(len(bias), -1)
        return self.append(
            "Gemm", [self.append("Flatten", [name]), self._integers(weights), self._floats(bias)], transB=1
        )
