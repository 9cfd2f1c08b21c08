"""Compiles a `Spread` function into a kernel that gives each item a GPU thread."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from cuda.core import Linker, LinkerOptions, ObjectCode
from numba import cuda
from numba.cuda.typing.typeof import typeof
from numba.extending import register_jitable

# Numba's CUDA target, up to 0.30, names this alias as it starts, and NumPy 2.5 has removed it.
vars(np).setdefault("row_stack", np.vstack)

Layout = tuple[str, int]
"""An array's type of element and its number of axes."""


@cache
def kernel_for(work: Callable[..., None]) -> Callable[..., None]:
    register_jitable(work)

    def kernel(count: int, arrays: tuple[Any, ...]) -> None:
        item = cuda.grid(1)
        work((item, min(item + 1, count)), *arrays)

    return kernel


def to_ptx(work: Callable[..., None], layouts: tuple[Layout, ...], capability: tuple[int, int]) -> str:
    examples = 0, tuple(np.empty((1,) * axes, kind) for kind, axes in layouts)
    ptx: str = cuda.compile_ptx(kernel_for(work), tuple(map(typeof, examples)), cc=capability)[0]
    return ptx


def to_cubin(ptx: str, capability: tuple[int, int]) -> bytes:
    """A driver refuses PTX from a compiler newer than itself, but runs the machine code."""
    options = LinkerOptions(arch="sm_{}{}".format(*capability))
    return bytes(Linker(ObjectCode.from_ptx(ptx.encode()), options=options).link("cubin").code)
