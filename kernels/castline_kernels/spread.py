"""Runs one function as a loop on the CPU, or spread over a GPU's threads."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

import castline_kernels
from castline_kernels.devices import to_host


class Spread:
    """Decorates `work(items, ...)`, which handles the independent items in `range(*items)`.

    Call it with their count in place of `items`. It runs where its first array lies, and its outputs must be there.
    """

    def __init__(self, work: Callable[..., None]) -> None:
        self.work = work
        self._on_cpu = njit(cache=True, nogil=True, error_model="numpy")(work)

    def __call__(self, count: int, *arguments: Any) -> None:
        if not count:
            return
        if getattr(arguments[0], "is_cuda", False):
            castline_kernels.cuda_spread.launch(self.work, count, arguments)
        else:
            self._on_cpu((0, count), *(each if np.isscalar(each) else to_host(each) for each in arguments))
