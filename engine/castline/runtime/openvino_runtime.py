"""Runs networks on the CPU with OpenVINO."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from castline.model.arrays import Floats
from castline.parallel import worker_count
from castline.runtime.openvino_compiling import compiled_bytes, openvino, options_for
from castline_kernels.devices import DeviceArray, to_host

COMPILED_SIZES = 10
# OpenVINO runs a network in the caller's thread only if no other thread shares it. Handing each picture to another
# thread costs a twentieth of the speed, so every worker gets its own copy while those take no more than this.
MAX_COPIED_BYTES = 100_000_000


class _Compiled:
    """A network for one size of picture, with a request for each thread that runs it."""

    def __init__(self, core: openvino.Core, graph: Path, exact: bool, shape: tuple[int, ...]) -> None:
        content, workers = compiled_bytes(core, graph, shape, exact), worker_count()
        streams = 1 if len(content) * workers <= MAX_COPIED_BYTES else workers
        load = partial(core.import_model, content, "CPU", options_for(streams, exact))
        network = load()
        self._next_network = load if streams < workers else lambda: network
        self.output_shape = tuple(network.output().shape)[1:]
        self._idle = [network.create_infer_request()]
        self._turns = threading.Semaphore(workers)

    @contextmanager
    def request(self) -> Iterator[Any]:
        with self._turns:
            try:
                request = self._idle.pop()
            except IndexError:
                request = self._next_network().create_infer_request()
            yield request
            self._idle.append(request)


class OpenVINONetwork:
    """Each call runs on one core, so the caller's threads decide how the cores are shared."""

    def __init__(self, graph: Path, *, exact: bool) -> None:
        compile_for = partial(_Compiled, openvino.Core(), graph, exact)
        self._compiled_for, self._compiling = lru_cache(COMPILED_SIZES)(compile_for), threading.Lock()

    def __call__(self, pixels: DeviceArray) -> Floats:
        with self._compiling:
            compiled = self._compiled_for(tuple(pixels.shape[1:]))
        pictures = np.require(to_host(pixels), requirements=["C", "W"])
        with compiled.request() as request:
            outputs = np.empty((len(pixels), *compiled.output_shape), np.float32)
            # One picture at a time stays in the core's cache, and makes results independent of batching.
            for picture, output in zip(pictures[:, None], outputs[:, None], strict=True):
                request.set_input_tensor(openvino.Tensor(picture, shared_memory=True))
                request.set_output_tensor(openvino.Tensor(output, shared_memory=True))
                request.infer(share_outputs=True)
        return outputs
