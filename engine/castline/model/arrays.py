"""The array types in use, and the vector helpers that several parts share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Faces:
    embeddings: Floats
    """Unit vectors."""
    strengths: Floats
    """How well the embedder could read each face; about 1 for a clear portrait."""
    crops: Sequence[bytes] = field(default=(), kw_only=True, repr=False)
    """Each face's aligned JPEG, empty where it has none. Faces that nothing will look at may leave the list out."""

    def take(self, rows: list[int]) -> "Faces":
        crops = [self.crops[row] for row in rows] if self.crops else ()
        return Faces(self.embeddings[rows], self.strengths[rows], crops=crops)


def unit(vectors: Floats) -> Floats:
    result: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return result


def expand_ranges(begins: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every number in each half-open range, with the position of its range."""
    counts = np.maximum(ends - begins, 0)
    numbers = np.arange(counts.sum()) + np.repeat(begins - (np.cumsum(counts) - counts), counts)
    return np.repeat(np.arange(len(counts)), counts), numbers


def overlap_of(first: Floats, second: Floats) -> Floats:
    """The intersection over the union of boxes, whose last axis is (left, top, right, bottom). They broadcast."""
    low, high = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    shared = (high - low).clip(0).prod(-1)
    areas = (first[..., 2:] - first[..., :2]).prod(-1) + (second[..., 2:] - second[..., :2]).prod(-1)
    overlap: Floats = shared / np.maximum(areas - shared, 1e-9)
    return overlap


def run_starts(lengths: list[int]) -> Ints:
    """Where each run starts when they are laid end to end."""
    return np.cumsum([0, *lengths[:-1]])
