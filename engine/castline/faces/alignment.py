"""Cuts faces out of a picture onto ArcFace's five-point template, and rates how good a view each is."""

import math
from functools import cache, reduce

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import grid_sample

from castline.arrays import Floats
from castline.faces.detection import LANDMARKS, SCORE

CROP_SIZE = 112
# Points are complex numbers, x + iy, so a similarity transform is one product and one sum.
# The eyes, the nose and the corners of the mouth:
TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
_TEMPLATE_CENTRE = complex(TEMPLATE.mean())
_CENTRED_TEMPLATE = TEMPLATE - _TEMPLATE_CENTRE
_CORNERS = [complex(x, y) for x in (0, CROP_SIZE) for y in (0, CROP_SIZE)]

Points = NDArray[np.complex128]


@cache
def _columns_and_rows(device: torch.device) -> tuple[Tensor, Tensor]:
    steps = torch.arange(CROP_SIZE).to(device, torch.complex64)
    return steps.view(1, 1, -1), steps.view(1, -1, 1)


def _fit(faces: Floats) -> tuple[Points, Points, Points]:
    """Least squares for centred template = turn * centred points. Gives centres, turns and centred points."""
    points = faces[:, LANDMARKS].astype(np.float64, order="C").view(np.complex128)
    centre = points.mean(1)
    points = points - centre[:, None]
    return centre, (points.conj() * _CENTRED_TEMPLATE).sum(1) / np.maximum((abs(points) ** 2).sum(1), 1e-6), points


def align(picture: Tensor, faces: Floats) -> Tensor:
    """RGB bytes of shape (faces, 112, 112, 3), black where the crop leaves the picture."""
    centres, turns, _ = _fit(faces)
    crops = picture.new_zeros((len(faces), CROP_SIZE, CROP_SIZE, 3))
    for index, (centre, turn) in enumerate(zip(centres.tolist(), turns.tolist(), strict=True)):
        if turn and (crop := _sampled(picture, centre - _TEMPLATE_CENTRE / turn, 1 / turn)) is not None:
            crops[index] = crop.round_().permute(0, 2, 3, 1)
    return crops


def _sampled(picture: Tensor, origin: complex, step: complex) -> Tensor | None:
    """The crop whose point z lies at `origin + z * step` in the picture. None if it is all outside."""
    # Only the face's surroundings become floats, and a large face is averaged down before sampling.
    shrink = max(1, int(abs(step)))
    reach = [origin + corner * step for corner in _CORNERS]
    left, right = _covering([point.real for point in reach], shrink, picture.shape[1])
    top, bottom = _covering([point.imag for point in reach], shrink, picture.shape[0])
    if min(right - left, bottom - top) < shrink:
        return None
    region = _averaged(picture[top:bottom, left:right], shrink)

    def in_half_sides(point: complex) -> complex:
        return complex(point.real / region.shape[3], point.imag / region.shape[2]) * 2 / shrink

    columns, rows = _columns_and_rows(picture.device)
    first_row = columns * in_half_sides(step) + (in_half_sides(origin - complex(left - 0.5, top - 0.5)) - (1 + 1j))
    positions = torch.add(first_row, rows, alpha=in_half_sides(step * 1j))
    return grid_sample(region, torch.view_as_real(positions), align_corners=False)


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


def view_quality(faces: Floats) -> Floats:
    """From 0 to 1: high for a confident, frontal face with as many pixels as the embedder takes."""
    _, turns, points = _fit(faces)
    # A turned head's landmarks fit the frontal template badly.
    misfit = (abs(points * turns[:, None] - _CENTRED_TEMPLATE) ** 2).mean(1)
    resolution = np.maximum(abs(turns), 1) ** -0.5
    return np.asarray(faces[:, SCORE] ** 2 * resolution / (1 + misfit / 150), np.float32)
