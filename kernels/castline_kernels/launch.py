"""Runs the tracking kernels on the CPU or on a GPU. Both compile the same functions."""

from collections.abc import Callable
from typing import TypeVar

from numba import njit

import castline_kernels
from castline_kernels.association import associate_samples
from castline_kernels.devices import Device
from castline_kernels.linking import link_samples

Arrays = TypeVar("Arrays")
"""An array, or a named tuple of arrays."""


class OnCpu:
    link: Callable[..., None] = staticmethod(njit(cache=True, nogil=True)(link_samples))
    associate: Callable[..., None] = staticmethod(njit(cache=True, nogil=True)(associate_samples))

    def put(self, arrays: Arrays) -> Arrays:
        """To where the kernels run."""
        return arrays

    def get(self, arrays: Arrays) -> Arrays:
        """Back to NumPy."""
        return arrays


def tracking_kernels(device: Device) -> OnCpu:
    return castline_kernels.cuda_launch.OnGpu(device) if device.is_gpu else OnCpu()
