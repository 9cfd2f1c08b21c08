"""Chooses the device, and the runtime that runs networks on it. The CPU does without torch, which is slow to import."""

import ctypes
import logging
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from castline.choices import check_device
from castline.errors import ModelError
from castline_kernels.devices import Placed

log = logging.getLogger(__name__)

Network = Callable[[Placed], Placed]
"""RGB bytes (batch, height, width, 3) to floats on the network's device. Safe to call from several threads."""


def may_use_gpu(device: str) -> bool:
    """Quick, since it asks only for a driver, where `choose_gpu` tries the GPU itself."""
    if device != "auto":
        return device != "cpu"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def choose_gpu(device: str) -> int | None:
    """Its index, or None for the CPU."""
    check_device(device)
    if not may_use_gpu(device):
        return None
    import torch

    index = int(device.partition(":")[2] or 0)
    if not torch.cuda.is_available():
        if device == "auto":
            return None
        cause = "no NVIDIA driver or GPU answers" if torch.version.cuda else "this torch is built without CUDA"
        raise ModelError(f"cannot use {device}: {cause}")
    if index >= torch.cuda.device_count():
        raise ModelError(f"cannot use {device}: there are {torch.cuda.device_count()} GPUs")
    try:
        torch.ones(1, device=f"cuda:{index}").add(1).item()
        if not import_module("numba.cuda").is_available():
            raise ImportError("Numba finds no CUDA compiler; install Castline's [cuda] extra")
    except (RuntimeError, ImportError) as error:
        cause = str(error).splitlines()[0]
        if device != "auto":
            raise ModelError(f"cannot use {device}: {cause}") from None
        log.warning("not using the GPU: %s", cause)
        return None
    return index


def device_name(gpu: int | None) -> str:
    """As torch and `--device` write it."""
    return "cpu" if gpu is None else f"cuda:{gpu}"


def describe(gpu: int | None) -> str:
    return "the CPU" if gpu is None else f"cuda:{gpu} ({import_module('torch').cuda.get_device_name(gpu)})"


def load_network(graph: Path, device: str, *, exact: bool) -> Network:
    """`exact` computes in float32 even where the hardware has a faster type."""
    if device == "cpu":
        from castline.faces.openvino_runtime import OpenVINONetwork

        return OpenVINONetwork(graph, exact=exact)
    from castline.faces.torch_runtime import TorchNetwork

    return TorchNetwork(graph, device, exact=exact)
