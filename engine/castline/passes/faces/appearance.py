"""Describes a person by the colours of their clothes and hair, and the scene by those of the whole picture."""

import math

import numpy as np

from castline.model.arrays import Floats, Ints
from castline.model.tracks import CLOTHES_BINS, HAIR_BINS, SCENE_BINS
from castline.passes.faces.patches import sampled_cells
from castline_kernels.colours import count_colours
from castline_kernels.devices import DeviceArray

SIDE = 10
# In heights of the face, from the middle of its lower edge: left, top, right and bottom.
TORSO = -1.0, 0.3, 1.0, 2.1
HAIR = -0.35, -1.25, 0.35, -0.85
# The edges of those boxes are often the wall behind.
COLUMN_WEIGHTS = np.exp(-(np.linspace(-1.4, 1.4, SIDE) ** 2) / 2)


def appearances(pictures: DeviceArray, size: tuple[int, int], picture_of: Ints, boxes: Floats) -> Floats:
    """For each face, those three histograms end to end. Each sums to the share of its box that is in the picture."""
    chins, heights = np.column_stack([boxes[:, ::2].mean(1), boxes[:, 3]] * 2), boxes[:, 3] - boxes[:, 1]
    shown, picture_at = np.unique(picture_of, return_inverse=True)
    wholes = np.tile([0, 0, *size], (len(shown), 1))
    regions = np.vstack([chins + np.outer(heights, TORSO), chins + np.outer(heights, HAIR), wholes], dtype=np.float32)
    cells = sampled_cells(pictures, np.concatenate([picture_of, picture_of, shown]), regions, SIDE)
    steps = (np.arange(SIDE) + 0.5) / SIDE
    places = regions[:, :2, None] * (1 - steps) + regions[:, 2:, None] * steps
    across, down = ((places >= 0) & (places < np.array(size)[:, None])).swapaxes(0, 1)
    weights = down[:, :, None] * (across * COLUMN_WEIGHTS)[:, None] / (SIDE * COLUMN_WEIGHTS.sum())

    def histograms(start: int, count: int, bins: tuple[int, ...]) -> Floats:
        counts = np.zeros((count, *bins), np.float32)
        count_colours(cells[start : start + count], weights[start : start + count], counts)
        return counts.reshape(count, math.prod(bins))

    faces = len(boxes)
    scenes = histograms(2 * faces, len(shown), SCENE_BINS)[picture_at]
    return np.hstack([histograms(0, faces, CLOTHES_BINS), histograms(faces, faces, HAIR_BINS), scenes])
