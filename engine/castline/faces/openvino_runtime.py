"""Runs networks on the CPU with OpenVINO."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from castline.errors import ModelError
from castline.files import write_atomically
from castline.imports import hiding
from castline.parallel import worker_count

# Importing OpenVINO's model converter reports to an analytics service. OpenVINO loads without it.
with hiding("openvino.tools.ovc"):
    import openvino

COMPILED_SIZES = 4
# OpenVINO runs a network in the caller's thread only if no other thread shares it. Handing each picture to another
# thread costs a twentieth of the speed, so every worker gets its own copy while those take no more than this.
MAX_COPIED_BYTES = 64_000_000


def _in_integers(graph: Path) -> Path:
    """The network's 8-bit form, if it has one and this processor multiplies bytes without overflow."""
    if not torch.cpu._is_vnni_supported():
        return graph
    cached = graph.with_name(f"int8-{graph.name}")
    if not cached.exists():
        from castline.faces.quantize import quantize

        try:
            write_atomically(cached, quantize(graph) or b"")
        except OSError as error:
            raise ModelError(f"{cached}: {error.strerror}") from None
    return cached if cached.stat().st_size else graph


class _Compiled:
    """A network for one size of picture, with a request for each thread that runs it."""

    def __init__(self, core: openvino.Core, graph: Path, exact: bool, shape: tuple[int, ...]) -> None:
        self._core, self._is_copied = core, graph.stat().st_size * worker_count() <= MAX_COPIED_BYTES
        streams = 1 if self._is_copied else worker_count()
        self._options: dict[str, Any] = {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": streams}
        self._options |= {"ENABLE_CPU_PINNING": False} | ({"INFERENCE_PRECISION_HINT": "f32"} if exact else {})
        model = core.read_model(graph)  # Read again for each size, since a kept copy doubles the weights.
        model.reshape([1, *shape])
        self._network = core.compile_model(model, "CPU", self._options)
        self._exported = self._network.export_model().getvalue() if self._is_copied else b""
        self.output_shape = tuple(self._network.output().shape)[1:]
        self._idle = [self._network.create_infer_request()]
        self._turns = threading.Semaphore(worker_count())

    @contextmanager
    def request(self) -> Iterator[Any]:
        with self._turns:
            try:
                request = self._idle.pop()
            except IndexError:
                copy = self._is_copied and self._core.import_model(self._exported, "CPU", self._options)
                request = (copy or self._network).create_infer_request()
            yield request
            self._idle.append(request)


class OpenVINONetwork:
    """Each call runs on one core, so the caller's threads decide how the cores are shared."""

    def __init__(self, graph: Path, *, exact: bool) -> None:
        compile_for = partial(_Compiled, openvino.Core(), graph if exact else _in_integers(graph), exact)
        self._compiled_for, self._compiling = lru_cache(COMPILED_SIZES)(compile_for), threading.Lock()

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        with self._compiling:
            compiled = self._compiled_for(tuple(pixels.shape[1:]))
        with compiled.request() as request:
            outputs = np.empty((len(pixels), *compiled.output_shape), np.float32)
            # One picture at a time stays in the core's cache, and makes results independent of batching.
            for picture, output in zip(pixels.contiguous().numpy()[:, None], outputs[:, None], strict=True):
                request.set_input_tensor(openvino.Tensor(picture, shared_memory=True))
                request.set_output_tensor(openvino.Tensor(output, shared_memory=True))
                request.infer(share_outputs=True)
        return torch.from_numpy(outputs)
