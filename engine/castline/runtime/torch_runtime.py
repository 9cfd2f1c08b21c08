"""Runs networks with torch: the runtime for CUDA."""

import logging
import threading
from collections import OrderedDict
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import onnx
import onnx2torch
import torch
from torch import Tensor

from castline.errors import ModelError
from castline_kernels.devices import Device, DeviceArray, to_host

log = logging.getLogger(__name__)

MAX_BATCH = 256
# Up to this batch size, launching kernels costs more than running them, so a CUDA graph pays.
GRAPH_BATCH = 16
MAX_GRAPHS = 24

_capturing = threading.Lock()


class TorchNetwork:
    def __init__(self, graph: Path, device: Device, *, exact: bool) -> None:
        self._device = torch.device(str(device))
        self._module = onnx2torch.convert(onnx.load(graph)).eval()
        # Shapes and scales are read by Python. On the GPU each read would wait for it, and spoil a graph.
        constants = self._module.initializers if hasattr(self._module, "initializers") else torch.nn.Module()
        for_python = {
            name: value
            for name, value in constants.named_buffers()
            if not value.is_floating_point() or value.shape in ((0,), (4,))
        }
        self._module.to(self._device)
        for name, value in for_python.items():
            setattr(constants, name, value)
        self._may_capture = self._device.type == "cuda"
        self._half = self._device.type == "cuda" and not exact
        self._max_batch = MAX_BATCH
        self._graphs: OrderedDict[tuple[int, ...], tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = OrderedDict()
        self._waiting: list[tuple[Tensor, Future[Tensor]]] = []
        self._queueing, self._running = threading.Lock(), threading.Lock()

    def __call__(self, pixels: DeviceArray) -> Tensor:
        """Calls that arrive while the network is busy, from any video, run together as one batch."""
        pixels = self.upload(pixels)
        answer: Future[Tensor] = Future()
        with self._queueing:
            self._waiting.append((pixels, answer))
        with self._running:
            if not answer.done():
                with self._queueing:
                    alike = [call for call in self._waiting if call[0].shape[1:] == pixels.shape[1:]]
                    self._waiting = [call for call in self._waiting if call[0].shape[1:] != pixels.shape[1:]]
                inputs, answers = zip(*alike, strict=True)
                try:
                    outputs = self._in_parts(torch.cat(inputs)).split(list(map(len, inputs)))
                except BaseException as error:
                    for each in answers:
                        each.set_exception(error)
                else:
                    for each, output in zip(answers, outputs, strict=True):
                        each.set_result(output)
        return answer.result()

    def upload(self, pixels: DeviceArray) -> Tensor:
        tensor = (
            pixels
            if isinstance(pixels, Tensor)
            else torch.from_numpy(np.require(to_host(pixels), requirements=["C", "W"]))
        )
        # From pinned memory the copy overlaps other work.
        return tensor if tensor.device == self._device else tensor.pin_memory().to(self._device, non_blocking=True)

    def _in_parts(self, pixels: Tensor) -> Tensor:
        while True:
            try:
                return torch.cat([self._replay(part) for part in pixels.split(self._max_batch)])
            except torch.OutOfMemoryError:
                tried = min(self._max_batch, len(pixels))
                if tried == 1:
                    raise ModelError("the GPU has too little free memory for even one picture") from None
                self._max_batch = tried // 2
                self._graphs.clear()
                log.warning("the GPU is out of memory; going on with batches of %d", self._max_batch)

    def _replay(self, pixels: Tensor) -> Tensor:
        count = len(pixels)
        padded = 1 << (count - 1).bit_length()
        shape = (padded, *pixels.shape[1:])
        if self._may_capture and shape not in self._graphs and padded <= min(GRAPH_BATCH, self._max_batch):
            self._capture(pixels.new_zeros(shape))
        if shape not in self._graphs:
            return self.forward(pixels)
        graph, source, result = self._graphs[shape]
        source[:count] = pixels
        graph.replay()
        return result[:count].clone()

    def _capture(self, source: Tensor) -> None:
        self.forward(source)  # Libraries set themselves up on a first run, which cannot be captured.
        graph = torch.cuda.CUDAGraph()
        try:
            with (
                _capturing,
                torch.cuda.device(source.device),
                torch.cuda.stream(torch.cuda.current_stream()),  # Restores the stream after a failure too.
                torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"),
            ):
                result = self.forward(source)
        except RuntimeError as error:  # Another thread's work on the card can spoil a capture.
            self._may_capture = False
            log.warning("going on without new CUDA graphs: %s", str(error).splitlines()[0])
            return
        self._graphs[tuple(source.shape)] = graph, source, result
        if len(self._graphs) > MAX_GRAPHS:
            self._graphs.popitem(last=False)

    def forward(self, pixels: Tensor) -> Tensor:
        with torch.no_grad(), torch.autocast("cuda", torch.float16, enabled=self._half, cache_enabled=False):
            output: Tensor = self._module(pixels)
        return output.float()
