"""One core's time for each default network in each CPU runtime."""

import os
import timeit

import numpy as np
import torch

from castline.runtime.openvino_runtime import OpenVINONetwork
from castline.runtime.packs import load_pack
from castline.runtime.torch_runtime import TorchNetwork
from common import print_table


def onnx_runtime(graph):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    return lambda pixels: session.run(None, {"pixels": pixels})


def milliseconds(network, shape) -> str:
    pixels = np.random.default_rng(0).integers(256, size=(1, *shape, 3), dtype=np.uint8)
    return f"{min(timeit.repeat(lambda: network(pixels), number=20, repeat=5)) / 20 * 1000:.1f}"


if __name__ == "__main__":
    torch.set_num_threads(1)
    pack = load_pack()
    runtimes = {
        "OpenVINO, auto": lambda graph: OpenVINONetwork(graph, exact=False),
        "OpenVINO, float32": lambda graph: OpenVINONetwork(graph, exact=True),
        "ONNX Runtime": onnx_runtime,
        "torch": lambda graph: TorchNetwork(graph),
    }
    jobs = (pack.detector.graph, (384, 640)), (pack.embedder.graph, (112, 112))
    rows = [[name, *(milliseconds(load(graph), shape) for graph, shape in jobs)] for name, load in runtimes.items()]
    print_table(["ms", "Detector, 640x384", "Embedder, a face"], rows)
