"""The faces that a detector found in one picture, or in several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from castline.model.arrays import Bools, Floats, Ints

# The sides of the cells that both families of detector predict for, in pixels.
STRIDES = (8, 16, 32)


@dataclass(frozen=True, slots=True)
class Detections:
    boxes: Floats
    """Rows of (left, top, right, bottom)."""
    landmarks: Floats
    """(faces, 5, 2): the eyes, the nose and the corners of the mouth, each as (x, y)."""
    scores: Floats
    patches: Floats
    """A row of a few pixels from each face. The rows are empty until those have been cut out."""
    appearances: Floats
    """Likewise, the colours of each one's clothes and of the picture."""
    bodies: Floats
    """The person detector's score for the body below each, or NaN where it was not asked."""

    @classmethod
    def of_rows(cls, rows: Floats) -> "Detections":
        """Each row is a box, five landmarks and a score."""
        unasked = np.full(len(rows), np.nan, np.float32)
        return cls(rows[:, :4], rows[:, 4:14].reshape(-1, 5, 2), rows[:, 14], rows[:, :0], rows[:, :0], unasked)

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        return cls(*map(np.concatenate, zip(*(part._columns() for part in parts), strict=True)))

    def _columns(self) -> tuple[Floats, ...]:
        return self.boxes, self.landmarks, self.scores, self.patches, self.appearances, self.bodies

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: slice | Ints | Bools | list[int]) -> "Detections":
        return Detections(*(column[rows] for column in self._columns()))

    def split(self, counts: Sequence[int]) -> list["Detections"]:
        ends = np.cumsum(counts, dtype=int).tolist()
        return [self[end - count : end] for count, end in zip(counts, ends, strict=True)]

    def moved(self, scale: ArrayLike, *, origin: ArrayLike = 0) -> "Detections":
        """Measured from `origin`, then scaled. Each is a number or (x, y)."""
        boxes, landmarks = (
            np.multiply(np.subtract(points, origin), scale).astype(np.float32)
            for points in (self.boxes.reshape(-1, 2, 2), self.landmarks)
        )
        return Detections(boxes.reshape(-1, 4), landmarks, *self._columns()[2:])

    @property
    def heights(self) -> Floats:
        heights: Floats = self.boxes[:, 3] - self.boxes[:, 1]
        return heights
