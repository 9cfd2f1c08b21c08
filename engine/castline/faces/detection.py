"""Batched face detection with YuNet or SCRFD."""

from functools import lru_cache

import torch
from torch import Tensor

from castline.faces import STRIDES
from castline.faces.runtime import Network

# The columns of a face: one row of what `Detector` returns.
BOX, LANDMARKS, SCORE = slice(0, 4), slice(4, 14), 14

# Of the smaller box. For equal boxes it is the usual IoU of 0.3, and it also drops a box on part of a face.
MAX_OVERLAP = 0.46
# Several hundred faces' worth; it bounds the memory of suppression.
MAX_CANDIDATES = 4000
CPU_CANDIDATES, GPU_CANDIDATES = 128, MAX_CANDIDATES
# Each family's raw score for (a face worth following, a face beyond doubt).
FAMILY_SCORES = {"yunet": (0.5, 0.75), "scrfd": (0.35, 0.6)}


def _padded_size(picture: Tensor) -> tuple[int, ...]:
    return tuple(side + -side % STRIDES[-1] for side in picture.shape[:2])


def padded_stack(pictures: list[Tensor]) -> Tensor:
    """Pictures of one size as a batch that `Detector` need not copy again."""
    height, width, _ = pictures[0].shape
    batch = pictures[0].new_empty((len(pictures), *_padded_size(pictures[0]), 3))
    batch[:, height:], batch[:, :height, width:] = 0, 0
    for place, picture in zip(batch[:, :height, :width], pictures, strict=True):
        place.copy_(picture)
    return batch


class Detector:
    def __init__(self, network: Network, family: str) -> None:
        self._network = network
        self._is_yunet = family == "yunet"
        self.faint_score, self.sure_score = FAMILY_SCORES[family]

    def __call__(self, pictures: Tensor) -> list[Tensor]:
        """For each RGB picture of (batch, height, width, 3), its faces as rows, best first."""
        padded = pictures if pictures.shape[1:3] == _padded_size(pictures[0]) else padded_stack(list(pictures))
        raw = self._network(padded)
        scores = raw[..., 0].contiguous().sigmoid_()
        if self._is_yunet:
            scores = (scores * raw[..., 1].contiguous().sigmoid_()).sqrt_()
        picture_of, anchor_of = (scores >= self.faint_score).nonzero(as_tuple=True)
        anchors = _anchors(padded.shape[1], padded.shape[2], raw.shape[1], raw.device)[anchor_of]
        geometry = self._decode(raw[picture_of, anchor_of, -14:], anchors)
        candidates = torch.cat([geometry, scores[picture_of, anchor_of, None]], 1)
        counts = torch.bincount(picture_of, minlength=len(pictures)).tolist()
        return suppress_overlaps(candidates, counts)

    def _decode(self, values: Tensor, anchors: Tensor) -> Tensor:
        if self._is_yunet:
            centre, half_size = values[:, :2], values[:, 2:4].exp() / 2
            corners = [centre - half_size, centre + half_size]
        else:
            corners = [-values[:, :2], values[:, 2:4]]
        points = torch.cat([*corners, values[:, 4:]], 1).view(-1, 7, 2)
        return ((points + anchors[:, None, :2]) * anchors[:, None, 2:]).flatten(1)


@lru_cache(8)
def _anchors(height: int, width: int, count: int, device: torch.device) -> Tensor:
    """Rows of (column, row, stride), in the network's output order."""
    cells = torch.cat(
        [
            torch.cartesian_prod(torch.tensor([stride]), torch.arange(height // stride), torch.arange(width // stride))
            for stride in STRIDES
        ]
    )
    return cells.flip(1).repeat_interleave(count // len(cells), 0).to(device, torch.float32)


def suppress_overlaps(faces: Tensor, counts: list[int]) -> list[Tensor]:
    """Greedy non-maximum suppression in each picture, whose faces are the next `counts` rows.

    torchvision's knows only IoU, and takes 0.8 s to import.
    """
    # Pictures go together while that is cheaper than taking them one by one.
    if len(counts) > 1 and len(faces) > (GPU_CANDIDATES if faces.is_cuda else CPU_CANDIDATES):
        first, second = counts[: len(counts) // 2], counts[len(counts) // 2 :]
        return suppress_overlaps(faces[: sum(first)], first) + suppress_overlaps(faces[sum(first) :], second)
    picture = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts)).to(faces.device)
    order = (2.0 * picture.double() - faces[:, SCORE]).argsort(stable=True)[:MAX_CANDIDATES]
    faces, picture = faces[order], picture[order]
    low, high = faces[:, :2], faces[:, 2:4]
    shared = (torch.minimum(high[:, None], high) - torch.maximum(low[:, None], low)).clamp(min=0).prod(2)
    area = (high - low).prod(1)
    beats = ((shared > MAX_OVERLAP * torch.minimum(area[:, None], area)) & (picture[:, None] == picture)).triu(1)
    # Only a kept box suppresses. Each round settles at least the next box, and two or three settle all.
    kept = ~beats.any(0)
    while not torch.equal(kept, settled := ~(beats & kept[:, None]).any(0)):
        kept = settled
    return list(faces[kept].split(torch.bincount(picture[kept], minlength=len(counts)).tolist()))
