"""A few pixels of each face: enough to notice, without the embedder, that it may now be another's."""

import numpy as np

from castline.model.arrays import Floats, Ints, unit
from castline_kernels.crops import sum_cells
from castline_kernels.devices import DeviceArray, device_of, empty_on, to_host

SIDE = 8
# The hair and collar differ between people more than the face does at this size.
BOX_SHARE = 1.4


def cut_patches(pictures: DeviceArray, picture_of: Ints, boxes: Floats) -> Floats:
    """A unit vector for each face, whatever its brightness and contrast."""
    low, high = boxes[:, :2], boxes[:, 2:]
    margin = (high - low) * ((BOX_SHARE - 1) / 2)
    placed = empty_on(device_of(pictures), (len(boxes), SIDE, SIDE, 3), "float32")
    sum_cells(len(boxes), pictures, picture_of, np.hstack([low - margin, high + margin]), placed)
    cells = to_host(placed).reshape(len(boxes), SIDE**2, 3)
    return unit((cells - cells.mean(1, keepdims=True)).reshape(len(boxes), SIDE**2 * 3))
