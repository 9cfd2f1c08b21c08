"""Launches `Spread` functions on a GPU.

Numba compiles each once, and CuPy loads and launches the stored machine code. That spares every later process
Numba's CUDA compiler, and every launch Numba's dispatcher.
"""

import hashlib
import math
import re
import threading
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cupy
import torch
from filelock import FileLock
from platformdirs import user_cache_path

import castline_kernels
from castline_kernels import cuda_queue
from castline_kernels.devices import Device, Memory

BLOCK_THREADS = 128

_loading = threading.Lock()


def launch(work: Callable[..., None], device: Device, count: int, arrays: Sequence[Any]) -> None:
    placed = [each if isinstance(each, Memory) else cuda_queue.upload(device, each) for each in arrays]
    layouts, fields = zip(*map(described, placed), strict=True)
    with cupy.cuda.Device(device.gpu):
        with _loading:
            kernel, stream = _loaded(work, layouts, device)
        arguments = count, *(field for each in fields for field in each)
        kernel((-(-count // BLOCK_THREADS),), (BLOCK_THREADS,), arguments, stream=stream)


def described(array: torch.Tensor | Memory) -> tuple[tuple[str, int], tuple[int, ...]]:
    """Its layout, and the 64-bit parameters that a Numba kernel takes for it."""
    if isinstance(array, Memory):
        return ("uint8", 1), (0, 0, array.size, 1, array.address, array.size, 1)
    assert array.is_contiguous()
    shape, size = array.shape, array.element_size()
    strides = (math.prod(shape[axis + 1 :]) * size for axis in range(len(shape)))
    layout = str(array.dtype).removeprefix("torch."), len(shape)
    return layout, (0, 0, array.numel(), size, array.data_ptr(), *shape, *strides)


@cache
def _loaded(work: Callable[..., None], layouts: tuple[tuple[str, int], ...], device: Device) -> tuple[Any, Any]:
    path, name = compiled(work, layouts, torch.cuda.get_device_capability(device.gpu))
    stream = cupy.cuda.Stream.from_external(cuda_queue.stream_of(device))
    return cupy.RawModule(path=str(path)).get_function(name), stream


def compiled(
    work: Callable[..., None], layouts: tuple[tuple[str, int], ...], capability: tuple[int, int]
) -> tuple[Path, str]:
    """The file of machine code, and the kernel's name in it."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    key = hashlib.sha256(repr((sources, layouts, capability, version("numba-cuda"))).encode()).hexdigest()[:16]
    path = user_cache_path("castline", appauthor=False) / "kernels" / f"{work.__name__}-{key}.cubin"
    named = path.with_suffix(".name")
    with FileLock(path.with_suffix(".lock")):
        if not (named.exists() and named.read_text()):  # It is written last.
            ptx = castline_kernels.cuda_compiling.to_ptx(work, layouts, capability)
            path.write_bytes(castline_kernels.cuda_compiling.to_cubin(ptx, capability))
            named.write_text(re.findall(r"\.entry\s+([\w$]+)", ptx)[0])
        return path, named.read_text()
