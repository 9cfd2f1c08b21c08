"""Asks torch about a GPU."""

from importlib import import_module
from importlib.metadata import version

import torch

from castline_kernels.devices import Device


def why_unusable(device: Device) -> str | None:
    if not torch.cuda.is_available():
        return "no NVIDIA driver or GPU answers" if torch.version.cuda else "this torch is built without CUDA"
    if (device.gpu or 0) >= torch.cuda.device_count():
        return f"there are {torch.cuda.device_count()} GPUs"
    try:
        torch.ones(1, device=str(device)).add(1).item()
    except RuntimeError as error:
        return str(error).splitlines()[0]
    return None


def name_of(device: Device) -> str:
    return torch.cuda.get_device_name(device.gpu)


def synchronize(device: Device) -> None:
    torch.cuda.synchronize(device.gpu)


def peak_memory_mb(device: Device) -> float:
    return torch.cuda.max_memory_reserved(device.gpu) / 1e6


def software_of(device: Device) -> tuple[str, ...]:
    """The card, the CUDA release that its driver offers, and the libraries that drive it."""
    cupy = import_module("cupy")
    driver = cupy.cuda.runtime.driverGetVersion()
    return name_of(device), str(driver), torch.__version__, cupy.__version__, version("numba-cuda")
