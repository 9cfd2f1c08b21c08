"""Random networks with the inputs, outputs and export habits of InsightFace's, whose weights tests cannot ship."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Builder:
    def __init__(self):
        self.nodes, self.weights, self.random = [], [], np.random.default_rng(0)

    def constant(self, value):
        self.weights.append(numpy_helper.from_array(np.asarray(value), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def noise(self, *shape, mean=0.0, spread=None):
        return self.constant(self.random.normal(mean, spread or np.prod(shape[1:]) ** -0.5, shape).astype(np.float32))

    def add(self, operator, *inputs, **options):
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **options))
        return name

    def convolve(self, source, inputs, outputs, stride, bias=0.0):
        weights = self.noise(outputs, inputs, 3, 3), self.noise(outputs, mean=bias, spread=0.01)
        return self.add("Conv", source, *weights, kernel_shape=[3, 3], strides=[stride] * 2, pads=[1] * 4)

    def save(self, path, input_shape, outputs):
        graph = helper.make_graph(
            self.nodes,
            "generated",
            [helper.make_tensor_value_info("input.1", TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in outputs],
            self.weights,
        )
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=6), path)
        return path


def arcface(path):
    net, layer, channels = Builder(), "input.1", 3
    for width in (8, 16, 16, 16):
        layer = net.add("PRelu", net.convolve(layer, channels, width, 2), net.noise(width, 1, 1, mean=0.2, spread=0.05))
        layer, channels = net.add("Add", layer, net.convolve(layer, width, width, 1)), width
    output = net.add("Gemm", net.add("Flatten", layer), net.noise(512, 16 * 49), net.noise(512, spread=0.01), transB=1)
    return net.save(path, ["None", 3, 112, 112], [(output, [1, 512])])


def scrfd(path):
    """Like the zoo's det_10g.onnx, its outputs have no batch axis."""
    net = Builder()
    layer, levels = net.convolve(net.convolve("input.1", 3, 8, 2), 8, 8, 2), []
    for _ in range(3):
        layer = net.add("Relu", net.convolve(layer, 8, 8, 2))
        levels.append(layer)
    outputs = []
    for width, bias in ((1, -0.8), (4, 2.0), (10, 0.0)):
        for level in levels:
            head = net.add("Transpose", net.convolve(level, 8, 2 * width, 1, bias), perm=[2, 3, 0, 1])
            head = net.add("Reshape", head, net.constant([-1, width]))
            outputs.append((net.add("Sigmoid", head) if width == 1 else head, ["anchors", width]))
    return net.save(path, [1, 3, "?", "?"], outputs)


def fastestdet(path, box):
    """It finds one person in every picture, in this box of shares."""
    net, output = Builder(), np.zeros((1, 85, 22, 22), np.float32)
    centre, size = np.add(box[:2], box[2:]) / 2 * 22, np.subtract(box[2:], box[:2])
    column, row = cell = centre.round().astype(int)
    output[0, :6, row, column] = 0.9, *np.arctanh(centre - cell), *np.log(size / (1 - size)), 0.9
    layer = net.convolve("input.1", 3, 4, 2)
    for width in (4, 4, 85):
        layer = net.convolve(layer, 4, width, 2)
    ignored = net.add("Mul", layer, net.constant(np.float32(0)))
    return net.save(path, [1, 3, 352, 352], [(net.add("Add", ignored, net.constant(output)), [1, 85, 22, 22])])
