"""Box overlap under predicted motion. Boxes are (left, top, right, bottom)."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from castline_kernels.devices import Array
from castline_kernels.limits import REACH

# Between samples, a face's width changes by less than this factor.
SIZE_CHANGE = 1.5


class Samples(NamedTuple):
    """A batch of sampled frames. Sample i has the faces from `first_face[i]` up to `first_face[i + 1]`."""

    time_s: Array
    is_cut: Array
    is_soft_cut: Array
    first_face: Array
    boxes: Array
    quality: Array
    is_sure: Array
    """The detector has no doubt that this is a face."""
    patches: Array = np.zeros((0, 0), np.float32)
    """If given, a unit vector of each face's pixels."""


@register_jitable
def _shifted_overlap(old: Array, shift_x: float, shift_y: float, new: Array) -> float:
    width = min(old[2] + shift_x, new[2]) - max(old[0] + shift_x, new[0])
    height = min(old[3] + shift_y, new[3]) - max(old[1] + shift_y, new[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = (old[2] - old[0]) * (old[3] - old[1]) + (new[2] - new[0]) * (new[3] - new[1])
    return float(width * height / (areas - width * height))


@register_jitable
def overlap(old: Array, velocity: Array, elapsed_s: float, new: Array) -> float:
    """The IoU of `new` with `old`, had that kept moving or had it stopped, whichever is more."""
    moved = _shifted_overlap(old, velocity[0] * elapsed_s, velocity[1] * elapsed_s, new)
    return max(moved, _shifted_overlap(old, 0.0, 0.0, new))


@register_jitable
def measure_velocity(old: Array, new: Array, elapsed_s: float, velocity: Array) -> None:
    # Over less than this, the jitter of boxes would pass for speed.
    elapsed_s = max(elapsed_s, 0.06)
    for axis in range(2):
        velocity[axis] = (new[axis] + new[axis + 2] - old[axis] - old[axis + 2]) / 2 / elapsed_s


@register_jitable
def copy_row(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@register_jitable
def alike_in_size(old: Array, new: Array, factor: float) -> bool:
    return bool((old[2] - old[0]) / factor < new[2] - new[0] < (old[2] - old[0]) * factor)


@register_jitable
def within_reach(old: Array, velocity: Array, elapsed_s: float, new: Array, speed_known: bool) -> bool:
    """Whether a face that no longer overlaps its box could have got to `new`, being fast or of unknown speed."""
    size = old[2] - old[0]
    miss = travel = 0.0
    for axis in range(2):
        step = velocity[axis] * elapsed_s
        miss += ((new[axis] + new[axis + 2] - old[axis] - old[axis + 2]) / 2 - step) ** 2
        travel += step**2
    return alike_in_size(old, new, SIZE_CHANGE) and bool(miss < (travel / 2 if speed_known else (REACH * size) ** 2))
