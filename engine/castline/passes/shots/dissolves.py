"""Finds dissolves and fades, in which pixels move steadily from one level to another. Motion moves them unevenly."""

from collections import deque

import numpy as np

from castline.model.arrays import Bools, Bytes, Floats

# A transition is cut at each sample, so wherever one face turns into another, a cut is near.
SAMPLE_EVERY_S = 0.15
# Levels of green: a change above noise, and the least spread of a picture that has not faded out.
CHANGE_LEVELS = 6
BLANK_LEVELS = 12
# How far a steady pixel may stray from a straight line, as a share of its change.
STRAY = 0.2
# The share of the picture that is steady, beyond the one pixel in three that motion makes steady by chance.
LEAST_STEADY = 0.15
# Lighting, panning and zooming leave at least this share of a dissolve's change unexplained.
UNEXPLAINED_SHARE = 0.3

Sample = tuple[float, Floats]


class DissolveFinder:
    def __init__(self) -> None:
        self._samples: deque[Sample] = deque(maxlen=5)

    def is_due(self, time_s: float, thumbnail: Bytes, lit: float) -> bool:
        """Whether to cut at this frame. Call with frames in order; `lit` is the picture's share of the frame."""
        samples = self._samples
        if samples and time_s - samples[-1][0] < SAMPLE_EVERY_S:
            return False
        samples.append((time_s, thumbnail[..., 1].astype(np.float32)))
        # The wider stride sees slow transitions, whose steps are lost in noise.
        strides = [stride for stride in (1, 2) if 2 * stride < len(samples)]
        return any(_is_blend(samples[-1 - 2 * stride], samples[-1 - stride], samples[-1], lit) for stride in strides)


def _is_blend(before: Sample, between: Sample, after: Sample, lit: float) -> bool:
    (first_s, first), (middle_s, middle), (last_s, last) = before, between, after
    change = last - first
    amount = np.abs(change)
    stray = np.abs(first + change * ((middle_s - first_s) / (last_s - first_s)) - middle)
    is_changed = amount > CHANGE_LEVELS
    steady = np.count_nonzero(is_changed & (stray < STRAY * amount))
    if steady - (np.count_nonzero(is_changed) - steady) / 2 < LEAST_STEADY * lit * change.size:
        return False
    has_faded = last[is_changed].std() < min(BLANK_LEVELS, float(first[is_changed].std()) / 1.5)
    return bool(has_faded) or not _is_light_or_camera(middle, change, is_changed)


def _is_light_or_camera(picture: Floats, change: Floats, is_changed: Bools) -> bool:
    """These move pixels steadily too, but by amounts that follow from the picture's own levels and slopes."""
    down, across = np.gradient(picture)
    rows, columns = np.indices(picture.shape)
    causes = np.stack([np.ones_like(picture), picture, down, across, rows * down + columns * across], -1)[is_changed]
    observed = change[is_changed]
    unexplained = observed - causes @ np.linalg.lstsq(causes, observed, rcond=None)[0]
    return bool(unexplained.var() < UNEXPLAINED_SHARE * observed.var() + 1)
