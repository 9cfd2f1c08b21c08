"""Batched face detection with YuNet or SCRFD."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from castline.model.arrays import Bools, Floats, Ints
from castline.model.detections import STRIDES, Detections
from castline.runtime.device import Network
from castline_kernels import boxes
from castline_kernels.devices import DeviceArray, to_host

# Each family's raw score for the trace that the back of a head leaves, a face worth following, a face beyond doubt,
# and one so clear that it is not sideways or upside down.
FAMILY_SCORES = {"yunet": (0.15, 0.5, 0.75, 0.88), "scrfd": (0.1, 0.35, 0.6, 0.75)}
# A picture is padded until both of its sides divide by this.
SIDE_MULTIPLE = STRIDES[-1]


def _padded(pictures: DeviceArray) -> DeviceArray:
    rows, columns = (-side % SIDE_MULTIPLE for side in pictures.shape[1:3])
    return np.pad(to_host(pictures), [(0, 0), (0, rows), (0, columns), (0, 0)]) if rows or columns else pictures


class Detector:
    def __init__(self, network: Network, family: str) -> None:
        self._network = network
        self._is_yunet = family == "yunet"
        self.trace_score, self.faint_score, self.sure_score, self.clear_score = FAMILY_SCORES[family]

    def __call__(self, pictures: DeviceArray, least_scores: ArrayLike | None = None) -> list[Detections]:
        """For each RGB picture of (batch, height, width, 3), its faces down to its least score, best first."""
        least_scores = np.full(len(pictures), self.faint_score if least_scores is None else least_scores, float)
        padded = _padded(pictures)
        raw = self._network(padded)
        # YuNet's score is the geometric mean of two chances, so each is at least its square.
        least = least_scores[:, None] ** (2 if self._is_yunet else 1)
        places = np.argwhere(raw[..., -boxes.SCORE - 1] >= np.log(least / (1 - least)))
        candidates = np.empty((len(places), boxes.SCORE + 1), np.float32)
        anchors = _anchors(padded.shape[1], padded.shape[2], raw.shape[1])
        boxes.decode(raw, places, anchors, self._is_yunet, candidates)
        first_face = places[:, 0].searchsorted(np.arange(len(pictures) + 1))
        kept, counts = _survivors(candidates, first_face, least_scores)
        return Detections.of_rows(candidates[kept]).split(counts)

    def are_sure(self, faces: Detections) -> Bools:
        return faces.scores >= self.sure_score


@lru_cache(8)
def _anchors(height: int, width: int, count: int) -> Floats:
    """Rows of (column, row, stride), in the network's output order."""
    grids = [np.mgrid[stride : stride + 1, : height // stride, : width // stride] for stride in STRIDES]
    cells = np.concatenate([grid.reshape(3, -1).T[:, ::-1] for grid in grids])
    return cells.repeat(count // len(cells), 0).astype(np.float32, order="C")


def suppress_overlaps(faces: Detections) -> Detections:
    """The faces of one picture that no better one overlaps, best first."""
    kept, _ = _survivors(np.column_stack([faces.boxes, faces.scores]), np.array([0, len(faces)]), np.zeros(1))
    return faces[kept]


def _survivors(rows: Floats, first_face: Ints, least_scores: Floats) -> tuple[Ints, list[int]]:
    """The rows that stay, by picture and then best first, and how many each picture has."""
    ranks = np.empty(len(rows), np.int32)
    boxes.suppress(rows, first_face, least_scores, ranks)
    kept = np.flatnonzero(ranks != boxes.DROPPED)
    order = np.lexsort((ranks[kept], first_face.searchsorted(kept, "right")))
    return kept[order], np.diff(kept.searchsorted(first_face)).tolist()
