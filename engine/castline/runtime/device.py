"""Chooses the device, and the runtime that runs networks on it. The CPU does without torch, which is slow to import."""

import ctypes
import logging
import sys
from collections.abc import Callable
from pathlib import Path

from castline import runtime
from castline.choices import check_device
from castline.errors import ModelError
from castline.model.arrays import Floats
from castline_kernels.devices import CPU, Device, DeviceArray

log = logging.getLogger(__name__)

Network = Callable[[DeviceArray], Floats]
"""RGB bytes (batch, height, width, 3) to floats in memory. Safe to call from several threads."""


def may_use_gpu(wanted: str) -> bool:
    """Quick, since it asks only for a driver, where `choose_device` tries the GPU itself."""
    if wanted != "auto":
        return wanted != "cpu"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def choose_device(wanted: str) -> Device:
    """`wanted` is a value of `--device`. Only `auto` falls back to the CPU."""
    check_device(wanted)
    if not may_use_gpu(wanted):
        return CPU
    device = Device(int(wanted.partition(":")[2] or 0))
    if not (cause := runtime.cuda.why_unusable(device)):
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
