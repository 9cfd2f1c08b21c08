"""Asks torch about a GPU."""

from importlib import import_module

import torch

from castline_kernels.devices import Device


def why_unusable(device: Device) -> str | None:
    if not torch.cuda.is_available():
        return "no NVIDIA driver or GPU answers" if torch.version.cuda else "this torch is built without CUDA"
    if (device.gpu or 0) >= torch.cuda.device_count():
        return f"there are {torch.cuda.device_count()} GPUs"
    try:
        torch.ones(1, device=str(device)).add(1).item()
        has_compiler = import_module("numba.cuda").is_available()
    except (RuntimeError, ImportError) as error:
        return str(error).splitlines()[0]
    return None if has_compiler else "Numba finds no CUDA compiler; install Castline's [cuda] extra"


def name_of(device: Device) -> str:
    return torch.cuda.get_device_name(device.gpu)


def synchronize(device: Device) -> None:
    torch.cuda.synchronize(device.gpu)


def peak_memory_mb(device: Device) -> float:
    return torch.cuda.max_memory_reserved(device.gpu) / 1e6
