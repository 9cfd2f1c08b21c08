"""Gives each item of a `Spread` function a GPU thread."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import config, cuda
from numba.extending import register_jitable

from castline_kernels.devices import DeviceArray, library_of

BLOCK_THREADS = 128


@cache
def kernel_for(work: Callable[..., None]) -> Any:
    config.CUDA_LOW_OCCUPANCY_WARNINGS = False
    register_jitable(work)

    @cuda.jit
    def kernel(count: int, arguments: tuple[Any, ...]) -> None:
        item = cuda.grid(1)
        work((item, min(item + 1, count)), *arguments)

    return kernel


def launch(work: Callable[..., None], count: int, arguments: tuple[Any, ...]) -> None:
    torch, device = library_of(arguments[0]), arguments[0].device

    # Both libraries use CUDA's default stream, so the order holds, and torch cannot reuse an upload's memory too soon.
    def placed(array: DeviceArray) -> Any:
        return cuda.as_cuda_array(torch.as_tensor(array, device=device))

    with cuda.gpus[device.index]:
        on_card = tuple(each if np.isscalar(each) else placed(each) for each in arguments)
        kernel_for(work)[-(-count // BLOCK_THREADS), BLOCK_THREADS](count, on_card)
