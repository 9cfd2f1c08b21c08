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

    @classmethod
    def of_rows(cls, rows: Floats) -> "Detections":
        """Each row is a box, five landmarks and a score."""
        return cls(rows[:, :4], rows[:, 4:14].reshape(-1, 5, 2), rows[:, 14], rows[:, :0])

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        columns = zip(*((part.boxes, part.landmarks, part.scores, part.patches) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: slice | Ints | Bools | list[int]) -> "Detections":
        return Detections(self.boxes[rows], self.landmarks[rows], self.scores[rows], self.patches[rows])

    def split(self, counts: Sequence[int]) -> list["Detections"]:
        ends = np.cumsum(counts, dtype=int).tolist()
        return [self[end - count : end] for count, end in zip(counts, ends, strict=True)]

    def moved(self, scale: ArrayLike, *, origin: ArrayLike = 0) -> "Detections":
        """Measured from `origin`, then scaled. Each is a number or (x, y)."""
        boxes, landmarks = (
            np.multiply(np.subtract(points, origin), scale).astype(np.float32)
            for points in (self.boxes.reshape(-1, 2, 2), self.landmarks)
        )
        return Detections(boxes.reshape(-1, 4), landmarks, self.scores, self.patches)

    @property
    def heights(self) -> Floats:
        heights: Floats = self.boxes[:, 3] - self.boxes[:, 1]
        return heights
