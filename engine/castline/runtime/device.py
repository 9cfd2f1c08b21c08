"""Chooses the device, and the runtime that runs networks on it. The CPU does without torch, which is slow to import."""

import ctypes
import logging
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from castline import runtime
from castline.choices import check_device
from castline.errors import ModelError
from castline.model.arrays import Floats
from castline_kernels.devices import CPU, Device, DeviceArray

log = logging.getLogger(__name__)

Network = Callable[[DeviceArray], Floats]
"""RGB bytes (batch, height, width, 3) to floats in memory. Safe to call from several threads."""


def gpu_memory(wanted: str) -> int:
    """In bytes, of the card that this value of `--device` would use, or 0. It asks only the driver, which is quick."""
    if wanted == "cpu" or not has_cuda_extra():
        return 0
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    size = ctypes.c_size_t()
    return 0 if driver.cuInit(0) or driver.cuDeviceTotalMem_v2(ctypes.byref(size), _index_in(wanted)) else size.value


def has_cuda_extra() -> bool:
    return bool(find_spec("cupy") and find_spec("numba_cuda"))


def _index_in(wanted: str) -> int:
    return int(wanted.partition(":")[2] or 0)


def choose_device(wanted: str) -> Device:
    """`wanted` is a value of `--device`. Only `auto` falls back to the CPU."""
    check_device(wanted)
    if wanted == "cpu" or (wanted == "auto" and not gpu_memory(wanted)):
        return CPU
    device = Device(_index_in(wanted))
    cause = runtime.cuda.why_unusable(device) if has_cuda_extra() else "Castline's [cuda] extra is not installed"
    if not cause:
        return device
    if wanted != "auto":
        raise ModelError(f"cannot use {wanted}: {cause}")
    log.warning("not using the GPU: %s", cause)
    return CPU


def describe(device: Device) -> str:
    return f"{device} ({runtime.cuda.name_of(device)})" if device.is_gpu else "the CPU"


def load_network(graph: Path, device: Device, *, exact: bool) -> Network:
    """`exact` computes in float32 even where the hardware has a faster type."""
    if device.is_gpu:
        return runtime.torch_runtime.CudaNetwork(graph, device, exact=exact)
    return runtime.openvino_runtime.OpenVINONetwork(graph, exact=exact)
