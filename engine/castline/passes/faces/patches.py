"""A few pixels of each face: enough to notice, without the embedder, that it may now be another's."""

import numpy as np

from castline.model.arrays import Floats, Ints, unit
from castline_kernels.crops import mean_cells
from castline_kernels.devices import DeviceArray, device_of, empty_on, to_host

SIDE = 8
# The hair and collar differ between people more than the face does at this size.
BOX_SHARE = 1.4


def cut_patches(pictures: DeviceArray, picture_of: Ints, boxes: Floats) -> Floats:
    """A unit vector for each face, whatever its brightness and contrast."""
    low, high = boxes[:, :2], boxes[:, 2:]
    margin = (high - low) * ((BOX_SHARE - 1) / 2)
    cells = sampled_cells(pictures, picture_of, np.hstack([low - margin, high + margin]), SIDE)
    cells = cells.reshape(len(boxes), SIDE**2, 3)
    return unit((cells - cells.mean(1, keepdims=True)).reshape(len(boxes), SIDE**2 * 3))


def sampled_cells(pictures: DeviceArray, picture_of: Ints, boxes: Floats, side: int) -> Floats:
    """The colours of a grid over each box, of shape (boxes, side, side, 3)."""
    cells = empty_on(device_of(pictures), (len(boxes), side, side, 3), "float32")
    mean_cells(len(boxes) * side**2, pictures, picture_of, boxes, cells)
    return to_host(cells)
