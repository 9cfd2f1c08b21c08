"""The device that work runs on, and helpers that treat arrays in memory and on a GPU alike."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import castline_kernels

Array = NDArray[Any]
"""As a kernel sees it. On a GPU, Numba passes a device array that is indexed in the same way."""


@dataclass(frozen=True)
class Device:
    gpu: int | None = None
    """CUDA's index for it, or None for the CPU."""

    @property
    def is_gpu(self) -> bool:
        return self.gpu is not None

    def __str__(self) -> str:
        """As torch and `--device` write it."""
        return f"cuda:{self.gpu}" if self.is_gpu else "cpu"


CPU = Device()


class DeviceArray(Protocol):
    """A NumPy array, or a torch tensor on a GPU. Only kernels and networks may read or write a tensor."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def device(self) -> Any: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> Any: ...
    def reshape(self, shape: tuple[int, ...], /) -> Any: ...


@dataclass(frozen=True, slots=True)
class Memory:
    """Bytes that another library owns, such as a decoder's frames. A kernel sees them as an array."""

    device: Device
    address: int
    size: int

    @property
    def __array_interface__(self) -> dict[str, object]:
        return {"version": 3, "typestr": "|u1", "shape": (self.size,), "data": (self.address, False)}


def device_of(array: DeviceArray | Memory) -> Device:
    if isinstance(array, np.ndarray):
        return CPU
    return array.device if isinstance(array, Memory) else Device(array.device.index)


def empty_on(device: Device, shape: tuple[int, ...], kind: str) -> DeviceArray:
    """`kind` names the type of its elements."""
    return castline_kernels.cuda_queue.empty(device, shape, kind) if device.is_gpu else np.empty(shape, kind)


def to_host(array: Any) -> Array:
    return array if isinstance(array, np.ndarray) else castline_kernels.cuda_queue.Download(array).wait()
