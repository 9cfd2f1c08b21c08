"""Rewrites published ONNX files into one form that every runtime takes.

Each rewritten network reads RGB bytes of shape (batch, height, width, 3) and has one output. An embedder
gives (batch, dimensions). A detector takes any size that divides by 32 and gives (batch, anchors, values),
anchors running through strides 8, 16 and 32, with scores still as logits. The person detector takes 352 x 352
and gives (batch, 6, 22, 22): the chance of an object, its box, and the chance that it is a person.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from castline.errors import ModelError
from castline.model.detections import STRIDES

# The newest that onnx2torch converts for all of these operators.
OPSET = 13
YUNET_HEADS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}
SCRFD_HEAD_WIDTHS = (1, 4, 10)
FASTESTDET_SHAPES = [3, 352, 352], [[85, 22, 22]]


def rewrite(path: Path) -> tuple[str, bytes] | None:
    """The model's family and its rewritten file, or None for a network that does another job."""
    try:
        graph = Graph(onnx.load(path))
    except (DecodeError, ValueError):
        raise ModelError(f"{path}: not an ONNX model; it may be an unfinished download") from None
    yunet_outputs = [f"{head}_{stride}" for head in YUNET_HEADS for stride in STRIDES]
    output_widths = [shape[-1] for shape in graph.output_shapes if shape]
    if set(graph.outputs) == set(yunet_outputs):
        family = "yunet"
        graph.read_bgr()
        graph.read_pixel_pairs()
        graph.join_heads(yunet_outputs, tuple(YUNET_HEADS.values()))
    elif output_widths == [width for width in SCRFD_HEAD_WIDTHS for _ in STRIDES]:
        family = "scrfd"
        graph.normalize_input(127.5, 128)
        graph.join_heads(graph.outputs, SCRFD_HEAD_WIDTHS)
    elif graph.input_shape[1:] == [3, 112, 112] and list(map(len, graph.output_shapes)) == [2]:
        # Networks exported from MXNet, as SFace was, scale their own input.
        if not {"Sub", "Mul"} <= {node.op_type for node in graph.nodes[:8]}:
            graph.normalize_input(127.5, 127.5)
        family = "sface" if output_widths == [128] else "arcface"
    elif (graph.input_shape[1:], [shape[1:] for shape in graph.output_shapes]) == FASTESTDET_SHAPES:
        family = "fastestdet"
        graph.read_bgr(1 / 255)
        graph.read_pixel_pairs()
        graph.pick_shuffled_channels()
        start, end, axis = (graph.constant(np.array([number])) for number in (0, 6, 1))
        graph.outputs = [graph.append("Slice", [graph.outputs[0], start, end, axis])]
    else:
        return None
    graph.read_bytes()
    return family, graph.serialize()


def _shape(value: onnx.ValueInfoProto) -> list[int]:
    return [axis.dim_value for axis in value.type.tensor_type.shape.dim]


def options_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {option.name: helper.get_attribute_value(option) for option in node.attribute}


class Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.opset = min([OPSET, *(entry.version for entry in model.opset_import if not entry.domain)])
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self.nodes = [node for node in model.graph.node if not self._fold(node)]
        self.outputs = [value.name for value in model.graph.output]
        self.output_shapes = [_shape(value) for value in model.graph.output]
        used = {name for node in self.nodes for name in node.input} - self.constants.keys()
        picture, *_ = (value for value in model.graph.input if value.name in used)
        self.input, self.input_shape = picture.name, _shape(picture)
        self.scaling: list[tuple[str, float]] = []
        self.reads_pairs = False

    def _fold(self, node: onnx.NodeProto) -> bool:
        """Turn a node that only unpacks weights into a constant."""
        if not all(name in self.constants for name in node.input):
            return False
        values = [self.constants[name] for name in node.input]
        options = options_of(node)
        if node.op_type == "Constant" and "value" in options:
            folded = numpy_helper.to_array(options["value"])
        elif node.op_type == "Reshape":
            folded = values[0].reshape(values[1])
        elif node.op_type == "DequantizeLinear" and "block_size" in options:
            quantized, scale, zero = values
            block_of = np.arange(quantized.shape[options["axis"]]) // options["block_size"]
            scale, zero = (array.take(block_of, options["axis"]) for array in (scale, zero))
            folded = (quantized.astype(np.float32) - zero) * scale
        else:
            return False
        self.constants[node.output[0]] = folded
        return True

    def constant(self, value: NDArray[Any]) -> str:
        name = f"castline_constant_{len(self.constants)}"
        self.constants[name] = value
        return name

    def append(self, operator: str, inputs: list[str], **options: Any) -> str:
        name = f"castline_node_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **options))
        return name

    def read_bgr(self, scale: float = 1) -> None:
        """Swapping and scaling the first layer's weights costs nothing per frame."""
        for node in self.nodes:
            if self.input in node.input:
                self.constants[node.input[1]] = self.constants[node.input[1]][:, ::-1] * np.float32(scale)

    def read_pixel_pairs(self) -> None:
        """Give a first layer of stride 2 each two pixels as one of six channels, which vector units read faster."""
        first, *others = (node for node in self.nodes if self.input in node.input)
        options, weights = options_of(first), self.constants[first.input[1]]
        if others or (weights.shape[2:], options.get("strides"), options.get("pads")) != ((3, 3), [2, 2], [1] * 4):
            return
        # The three columns become the second pixel of one pair and both of the next.
        columns = np.pad(weights, [(0, 0)] * 3 + [(1, 0)]).reshape(-1, 3, 3, 2, 2)
        self.constants[first.input[1]] = columns.transpose(0, 4, 1, 2, 3).reshape(-1, 6, 3, 2)
        options |= {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 1, 1, 0]}
        first.CopyFrom(helper.make_node("Conv", first.input, first.output, **options))
        self.reads_pairs = True

    def pick_shuffled_channels(self) -> None:
        """ShuffleNet splits even channels from odd by reshaping, which is slow and fixes the batch size."""
        makers = {node.output[0]: node for node in self.nodes}
        for node in self.nodes:
            if node.op_type == "Gather" and (regrouping := makers[node.input[0]]).op_type == "Reshape":
                planes = makers[makers[regrouping.input[0]].input[0]].input[0]
                channels = np.eye(2 * self.constants[regrouping.input[1]][2], dtype=np.float32)
                weights = self.constant(channels[self.constants[node.input[1]].item() :: 2, :, None, None])
                node.CopyFrom(helper.make_node("Conv", [planes, weights], node.output, kernel_shape=[1, 1]))

    def normalize_input(self, mean: float, spread: float) -> None:
        self.scaling = [("Sub", mean), ("Mul", 1 / spread)]

    def join_heads(self, outputs: list[str], widths: tuple[int, ...]) -> None:
        """Replace the outputs (one for each head and stride) and whatever fixes the batch or picture size."""
        makers = {node.output[0]: node for node in self.nodes}
        for node in self.nodes:
            if node.op_type == "Resize":  # These feature pyramids only ever double.
                doubling = [np.zeros(0, np.float32), np.array([1, 1, 2, 2], np.float32)]
                node.input[1:] = list(map(self.constant, doubling))
        levels = []
        for level in range(len(STRIDES)):
            heads = []
            for name in outputs[level :: len(STRIDES)]:
                while makers[name].op_type in ("Sigmoid", "Reshape", "Transpose"):
                    name = makers[name].input[0]
                heads.append(name)
            if as_one := self._as_one_branch([makers[name] for name in heads], makers):
                levels.append(self._as_rows(as_one, sum(widths)))
            else:
                levels.append(self.append("Concat", list(map(self._as_rows, heads, widths)), axis=2))
        self.outputs = [self.append("Concat", levels, axis=1)]

    def _as_rows(self, planes: str, width: int) -> str:
        channels_last = self.append("Transpose", [planes], perm=[0, 2, 3, 1])
        return self.append("Reshape", [channels_last, self.constant(np.array([0, -1, width]))])

    def _as_one_branch(self, ends: list[onnx.NodeProto], makers: dict[str, onnx.NodeProto]) -> str | None:
        """YuNet's heads are each a 1x1 convolution and a depthwise one. Stacked, they cost little more than one."""
        starts = [makers.get(node.input[0], node) for node in ends]
        if {node.op_type for node in starts + ends} != {"Conv"} or len({node.input[0] for node in starts}) > 1:
            return None
        name = starts[0].input[0]
        for layer in (starts, ends):
            weights, biases = (np.concatenate([self.constants[node.input[part]] for node in layer]) for part in (1, 2))
            options = options_of(layer[0]) | {"group": len(weights) if layer is ends else 1}
            name = self.append("Conv", [name, self.constant(weights), self.constant(biases)], **options)
        return name

    def read_bytes(self) -> None:
        """Take RGB bytes with channels last. Call after the other changes to the input."""
        nodes = [
            helper.make_node("Cast", ["pixels"], ["castline_input_0"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Transpose", ["castline_input_0"], ["castline_input_1"], perm=[0, 3, 1, 2]),
        ]
        if self.reads_pairs:
            nodes[0].input[0] = "castline_pairs"
            shape = self.constant(np.array([0, 0, -1, 6]))
            nodes.insert(0, helper.make_node("Reshape", ["pixels", shape], ["castline_pairs"]))
        for operator, operand in self.scaling:
            inputs = [nodes[-1].output[0], self.constant(np.array(operand, np.float32))]
            nodes.append(helper.make_node(operator, inputs, [f"castline_input_{len(nodes)}"]))
        nodes[-1].output[0] = self.input
        self.nodes[:0] = nodes

    def serialize(self) -> bytes:
        needed, kept = set(self.outputs), list[onnx.NodeProto]()
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                if node.op_type == "Dropout":
                    node = helper.make_node("Identity", node.input[:1], node.output[:1])
                node.name = f"node_{len(kept)}"  # The names that onnx2torch makes up can clash with given ones.
                kept.append(node)
                needed.update(node.input)
        graph = helper.make_graph(
            kept[::-1],
            "castline",
            [helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, ["batch", "height", "width", 3])],
            [helper.make_tensor_value_info(self.outputs[0], onnx.TensorProto.FLOAT, None)],
            [numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in needed],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=7)
        return bytes(model.SerializeToString())
