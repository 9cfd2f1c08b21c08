"""Runs networks with torch: the runtime for CUDA, and on the CPU the reference that a GPU is checked against."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnx2torch
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from castline.errors import ModelError
from castline.model.arrays import Floats
from castline_kernels import cuda_queue
from castline_kernels.devices import Device, DeviceArray, to_host

log = logging.getLogger(__name__)

# A batch is padded to one of these, so that few graphs are needed.
BATCH_SIZES = (1, 4, 16, 64)
# Larger pictures go in smaller batches, which bounds a graph's memory.
BATCH_PIXELS = 4_200_000
MAX_GRAPHS = 32

_capturing = threading.Lock()


def prepared(graph: Path, device: str, *, half: bool) -> nn.Module:
    """With batch norms folded into the convolutions, and the weights cast and laid out once."""
    model = onnx.load(graph)
    for node in model.graph.node:
        if half and node.op_type == "Cast" and node.attribute[0].i == onnx.TensorProto.FLOAT:
            node.attribute[0].i = onnx.TensorProto.FLOAT16
    module = onnx2torch.convert(model).eval().requires_grad_(False)
    _fold_batch_norms(module)
    # Shapes and scales are read by Python. On the GPU each read would wait for it, and spoil a graph.
    constants = getattr(module, "initializers", nn.Module())
    for_python = {
        name: value
        for name, value in constants.named_buffers()
        if not value.is_floating_point() or value.shape in ((0,), (4,))
    }
    module.to(device, torch.float16 if half else torch.float32, memory_format=torch.channels_last)
    for name, value in for_python.items():
        setattr(constants, name, value)
    ready: nn.Module = module
    return ready


def _fold_batch_norms(module: torch.fx.GraphModule) -> None:
    layers = dict(module.named_modules())
    for node in list(module.graph.nodes):
        if isinstance(norm := layers.get(node.target), nn.BatchNorm2d):
            (before,) = node.args
            if isinstance(convolution := layers.get(before.target), nn.Conv2d) and len(before.users) == 1:
                module.add_submodule(before.target, fuse_conv_bn_eval(convolution, norm))
                node.replace_all_uses_with(before)
                module.graph.erase_node(node)
    module.recompile()


class TorchNetwork:
    """On the CPU, in float32."""

    def __init__(self, graph: Path) -> None:
        self._module = prepared(graph, "cpu", half=False)

    def __call__(self, pixels: DeviceArray) -> Floats:
        with torch.no_grad():
            return np.asarray(self._module(torch.tensor(to_host(pixels))))


class _Recording(NamedTuple):
    source: Tensor
    run: Callable[[], Tensor]
    """Queues the network on `source`. Its result lasts until the next run."""


class CudaNetwork:
    """Replays each batch as a CUDA graph, since launching its kernels one by one takes longer than running them."""

    def __init__(self, graph: Path, device: Device, *, exact: bool) -> None:
        self._device = device
        self._sizes: tuple[int, ...] = BATCH_SIZES
        self._module = prepared(graph, str(device), half=not exact)
        torch.cuda.synchronize(device.gpu)
        self._recordings: OrderedDict[tuple[int, ...], _Recording] = OrderedDict()
        # The graphs share their working memory, so each result is copied out before the next replay is queued.
        self._pool, self._queueing = torch.cuda.graph_pool_handle(), threading.Lock()
        # A recording on the usual stream would swallow what other threads queue. The priority keeps the two apart.
        self._aside = torch.cuda.Stream(device.gpu, priority=-1)

    def __call__(self, pixels: DeviceArray) -> Floats:
        rest, downloads = cuda_queue.upload(self._device, pixels), []
        with self._queueing, cuda_queue.queueing(self._device):
            while len(rest):
                source, run = self._recording_for(rest.shape)
                part, rest = rest[: len(source)], rest[len(source) :]
                source[: len(part)] = part
                downloads.append(cuda_queue.Download(run()[: len(part)]))
        parts = [download.wait() for download in downloads]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def _recording_for(self, wanted: tuple[int, ...]) -> _Recording:
        while True:
            shape = (batch_size(wanted, self._sizes), *wanted[1:])
            try:
                self._recordings[shape] = self._recordings.get(shape) or self._record(shape)
            except torch.OutOfMemoryError:
                if shape[0] == 1:
                    raise ModelError("the GPU has too little free memory for even one picture") from None
                self._sizes = self._sizes[: self._sizes.index(shape[0])]
                log.warning("the GPU is out of memory; going on with batches of %d", self._sizes[-1])
                continue
            self._recordings.move_to_end(shape)
            if len(self._recordings) > MAX_GRAPHS:
                self._recordings.popitem(last=False)
            return self._recordings[shape]

    def _record(self, shape: tuple[int, ...]) -> _Recording:
        source, graph = torch.zeros(shape, dtype=torch.uint8, device=str(self._device)), torch.cuda.CUDAGraph()

        def forward() -> Tensor:
            result: Tensor = self._module(source).float()
            return result

        self._aside.wait_stream(torch.cuda.current_stream())
        with _capturing, torch.cuda.stream(self._aside):
            forward()  # Libraries set themselves up on a first run, which cannot be recorded.
            self._aside.synchronize()
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                try:
                    result = forward()
                finally:
                    graph.capture_end()
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:  # Another library's work on the card can spoil a recording.
                log.warning("going on without a CUDA graph: %s", str(error).splitlines()[0])
                return _Recording(source, forward)

        def replay() -> Tensor:
            graph.replay()
            return result

        return _Recording(source, replay)


def batch_size(shape: tuple[int, ...], sizes: tuple[int, ...] = BATCH_SIZES) -> int:
    """The least that holds these pictures, or else the largest that their size allows."""
    count, height, width, _ = shape
    allowed = [size for size in sizes if size == 1 or size * height * width <= BATCH_PIXELS]
    return next((size for size in allowed if size >= count), allowed[-1])
