"""Finds people's bodies with FastestDet, and says which of the face detector's finds are their heads."""

import numpy as np

from castline.model.arrays import Bools, Floats
from castline.model.detections import Detections
from castline.runtime.device import Network
from castline_kernels.devices import DeviceArray

INPUT_SIZE = 352, 352
LEAST_BODY = 0.5
# A face's top lies this many of its heights above, to this many below, the top of its body.
TOP_HEIGHTS = -0.7, 0.9
# A face's width as a share of its body's.
WIDTH_SHARES = 0.14, 1.1


class BodyDetector:
    def __init__(self, network: Network) -> None:
        self.network = network

    def __call__(self, pictures: DeviceArray) -> list[Floats]:
        """For each picture, rows of a box, as shares of the picture, and a score. A body may have several."""
        found = []
        for chance, across, down, width, height, is_person in self.network(pictures):
            scores = chance**0.6 * is_person**0.4
            cells = rows, columns = np.nonzero(scores > LEAST_BODY)
            centres = np.column_stack([columns + np.tanh(across[cells]), rows + np.tanh(down[cells])]) / len(scores)
            halves = 0.5 / (1 + np.exp(-np.column_stack([width[cells], height[cells]])))
            found.append(np.column_stack([centres - halves, centres + halves, scores[cells]]))
        return found


def body_scores(faces: Detections, bodies: Floats) -> Floats:
    """For each face, the score of the best body whose head it is, or 0. The faces must come best first.

    The person detector also fires on furniture, and the face detector on lamps, but seldom on the same thing.
    """
    left, top, right, _, score = bodies.T[..., None]
    middles, widths = faces.boxes[:, ::2].mean(1), faces.boxes[:, 2] - faces.boxes[:, 0]
    fits = _between(middles, left, right)
    fits &= _between(faces.boxes[:, 1] - top, *np.multiply.outer(TOP_HEIGHTS, faces.heights))
    fits &= _between(widths, *np.multiply.outer(WIDTH_SHARES, right - left))
    best: Floats = (score * (fits & (fits.cumsum(1) == 1))).max(0, initial=0).astype(np.float32)
    return best


def stand_apart(faces: Detections) -> Bools:
    """False where a better find is within a head's breadth, as when the hair and an ear are each taken for a face."""
    centres = (faces.boxes[:, :2] + faces.boxes[:, 2:]) / 2
    is_near = np.linalg.norm(centres[:, None] - centres, axis=2) < np.add.outer(faces.heights, faces.heights) / 2
    apart: Bools = ~np.tril(is_near, -1).any(1)
    return apart


def _between(values: Floats, low: Floats, high: Floats) -> Bools:
    return (low < values) & (values < high)
