"""Cuts faces out of a picture onto ArcFace's five-point template, and rates how good a view each is."""

import math
from functools import cache, reduce

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from castline.faces.detection import LANDMARKS, SCORE

CROP_SIZE = 112
# Points are complex numbers, x + iy, so a similarity transform is one product and one sum.
# The eyes, the nose and the corners of the mouth:
TEMPLATE = torch.tensor(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
_CENTRED_TEMPLATE = TEMPLATE - TEMPLATE.mean()


@cache
def _centred_crop(device: torch.device) -> Tensor:
    steps = torch.arange(CROP_SIZE, dtype=torch.float32)
    return (torch.complex(*torch.meshgrid(steps, steps, indexing="xy")) - TEMPLATE.mean()).to(device)


def _fit(faces: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Least squares for centred template = turn * centred points. Gives centres, turns and centred points."""
    points = torch.complex(faces[:, LANDMARKS][:, 0::2], faces[:, LANDMARKS][:, 1::2])
    centre = points.mean(1)
    points = points - centre[:, None]
    agreement = (points.conj() * _CENTRED_TEMPLATE.to(faces.device)).sum(1)
    return centre, agreement / points.abs().square().sum(1).clamp(min=1e-6), points


def align(picture: Tensor, faces: Tensor) -> Tensor:
    """RGB bytes of shape (faces, 112, 112, 3), black where the crop leaves the picture."""
    centres, turns, _ = _fit(faces)
    height, width, _ = picture.shape
    crop = _centred_crop(picture.device)
    corners = [complex(x, y) - complex(TEMPLATE.mean()) for x in (0, CROP_SIZE) for y in (0, CROP_SIZE)]
    crops = picture.new_zeros((len(faces), CROP_SIZE, CROP_SIZE, 3))
    for index, (centre, turn) in enumerate(zip(centres.tolist(), turns.tolist(), strict=True)):
        if not turn:
            continue
        # Only the face's surroundings become floats, and a large face is averaged down before sampling.
        shrink = max(1, int(1 / abs(turn)))
        reach = [centre + corner / turn for corner in corners]
        left, right = _covering([point.real for point in reach], shrink, width)
        top, bottom = _covering([point.imag for point in reach], shrink, height)
        if min(right - left, bottom - top) < shrink:
            continue
        region = _averaged(picture[top:bottom, left:right], shrink)
        positions = torch.view_as_real(crop / turn + (centre - complex(left - 0.5, top - 0.5)))
        positions[..., 0] *= 2 / shrink / region.shape[3]
        positions[..., 1] *= 2 / shrink / region.shape[2]
        sampled = grid_sample(region, positions[None].sub_(1), align_corners=False)
        crops[index] = sampled[0].round_().permute(1, 2, 0)
    return crops


def _averaged(region: Tensor, side: int) -> Tensor:
    """The mean of each square, as (1, 3, rows, columns). Adding slices is six times as fast as `avg_pool2d`."""
    if side == 1:
        return region.float().permute(2, 0, 1)[None]
    rows, columns = region.shape[0] // side, region.shape[1] // side
    first, *others = region[: rows * side, : columns * side].unflatten(0, (rows, side)).unbind(1)
    first, *others = reduce(Tensor.add_, others, first.float()).unflatten(1, (columns, side)).permute(2, 3, 0, 1)
    sums: Tensor = reduce(Tensor.add_, others, first.contiguous())
    return sums.div_(side**2)[None]


def _covering(positions: list[float], margin: int, size: int) -> tuple[int, int]:
    return max(0, math.floor(min(positions)) - margin), min(size, math.ceil(max(positions)) + 2 * margin)


def view_quality(faces: Tensor) -> Tensor:
    """From 0 to 1: high for a confident, frontal face with as many pixels as the embedder takes."""
    _, turns, points = _fit(faces)
    # A turned head's landmarks fit the frontal template badly.
    misfit = (points * turns[:, None] - _CENTRED_TEMPLATE.to(faces.device)).abs().square().mean(1)
    resolution = (1 / turns.abs()).clamp(max=1).sqrt()
    quality: Tensor = faces[:, SCORE].square() * resolution / (1 + misfit / 150)
    return quality
