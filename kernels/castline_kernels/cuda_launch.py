"""The tracking kernels on a GPU. Each sample depends on the last, so one thread walks a whole batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config, cuda

from castline_kernels.association import associate_samples
from castline_kernels.devices import Device
from castline_kernels.launch import Arrays, OnCpu
from castline_kernels.linking import link_samples

config.CUDA_LOW_OCCUPANCY_WARNINGS = False


@cuda.jit
def link(state: Any, samples: Any, embed_every_s: float, parents: Any, wanted: Any) -> None:
    link_samples(state, samples, embed_every_s, parents, wanted)


@cuda.jit
def associate(state: Any, work: Any, samples: Any, cues: Any, max_gap_s: float, track_ids: Any) -> None:
    associate_samples(state, work, samples, cues, max_gap_s, track_ids)


def _each(convert: Callable[[Any], Any], arrays: Any) -> Any:
    return type(arrays)(*map(convert, arrays)) if isinstance(arrays, tuple) else convert(arrays)


class OnGpu(OnCpu):
    def __init__(self, device: Device) -> None:
        self._index = device.gpu
        self.link, self.associate = self._launcher(link), self._launcher(associate)

    def _launcher(self, kernel: Any) -> Callable[..., None]:
        def launch(*arguments: Any) -> None:
            with cuda.gpus[self._index]:
                kernel[1, 1](*arguments)

        return launch

    def put(self, arrays: Arrays) -> Arrays:
        with cuda.gpus[self._index]:
            placed: Arrays = _each(lambda array: cuda.to_device(np.ascontiguousarray(array)), arrays)
        return placed

    def get(self, arrays: Arrays) -> Arrays:
        with cuda.gpus[self._index]:
            fetched: Arrays = _each(lambda array: array.copy_to_host(), arrays)
        return fetched
