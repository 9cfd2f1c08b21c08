"""A few pixels of each face: enough to notice, without the embedder, that it may now be another's."""

import numpy as np

from castline.arrays import Floats, Ints, unit
from castline_kernels.crops import sum_cells
from castline_kernels.devices import Placed, empty_beside, to_host

SIDE = 8
# The hair and collar differ between people more than the face does at this size.
BOX_SHARE = 1.4


def sketch(pictures: Placed, picture_of: Ints, faces: Floats) -> Floats:
    """A unit vector for each face, whatever its brightness and contrast."""
    low, high = faces[:, :2], faces[:, 2:4]
    margin = (high - low) * ((BOX_SHARE - 1) / 2)
    placed = empty_beside(pictures, (len(faces), SIDE, SIDE, 3), "float32")
    sum_cells(len(faces), pictures, picture_of, np.hstack([low - margin, high + margin]), placed)
    cells = to_host(placed).reshape(len(faces), SIDE**2, 3)
    return unit((cells - cells.mean(1, keepdims=True)).reshape(len(faces), SIDE**2 * 3))
