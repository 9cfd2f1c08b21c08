"""The device that work runs on, and helpers that treat NumPy arrays and torch tensors alike."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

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
    """A NumPy array or a torch tensor: what the two have in common."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def device(self) -> Any: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> Any: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...
    def reshape(self, shape: tuple[int, ...], /) -> Any: ...
    def swapaxes(self, first: int, second: int, /) -> Self: ...


def library_of(array: DeviceArray) -> ModuleType:
    """Only a tensor brings in torch."""
    return np if isinstance(array, np.ndarray) else import_module("torch")


def to_host(array: DeviceArray) -> Array:
    return array if isinstance(array, np.ndarray) else np.asarray(library_of(array).asarray(array, device="cpu"))


def empty_beside(array: DeviceArray, shape: tuple[int, ...], kind: str) -> DeviceArray:
    """On the same device. `kind` names the type of its elements."""
    library = library_of(array)
    empty: DeviceArray = library.empty(shape, dtype=getattr(library, kind), device=array.device)
    return empty
