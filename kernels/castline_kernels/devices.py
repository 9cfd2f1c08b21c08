"""Treats NumPy arrays on the host and torch tensors on a GPU alike. Only a tensor brings in torch."""

from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Placed = Any
"""A NumPy array or a torch tensor."""


def library_of(array: Placed) -> ModuleType:
    return np if isinstance(array, np.ndarray) else import_module("torch")


def to_host(array: Placed) -> NDArray[Any]:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def empty_beside(array: Placed, shape: tuple[int, ...], kind: str) -> Placed:
    """On the same device. `kind` names the type of its elements."""
    library = library_of(array)
    return library.empty(shape, dtype=getattr(library, kind), device=array.device)
