"""Finds shot changes by comparing frames' colour histograms, region by region."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import islice

import numpy as np
import torch

from castline.arrays import Bytes, Floats
from castline.video.dissolves import DissolveFinder
from castline.video.reader import Frame

WIDTH, HEIGHT = 64, 48
GRID = 4
BINS = 32
HISTOGRAMS = GRID * GRID * 3

# Both are shares of the picture that change bin, over and above what recent motion changes.
CUT_RISE = 0.15
JOLT_RISE = 0.05
RECENT_FRAMES = 6
USUAL_MOTION = 0.1
# Black bars are no part of the picture. A dark scene is not taken for less than this share of the frame.
LEAST_PICTURE = 0.3
BLACK_LEVELS = 4
# A picture that is back within this time was interrupted, not cut.
FLASH_S = 0.25


class Change(IntEnum):
    NONE = 0
    JOLT = 1
    """Sudden but small or brief, as with a flash, or when one speaker replaces another before the same backdrop."""
    CUT = 2


@dataclass(frozen=True, slots=True)
class Glimpse:
    frame: Frame
    thumbnail: Bytes
    histogram: Floats
    lit: float
    """The share of the frame that is not black bars."""

    def distance(self, other: "Glimpse") -> float:
        """The share of the picture that changes bin."""
        return float(np.abs(self.histogram - other.histogram).sum()) / 2 / max(self.lit, other.lit)


@cache
def _tables(device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Where each thumbnail value's histogram starts, and the matrix that turns 256 levels into bins."""
    rows, columns = torch.arange(HEIGHT) * GRID // HEIGHT, torch.arange(WIDTH) * GRID // WIDTH
    offsets = ((rows[:, None] * GRID + columns)[..., None] * 3 + torch.arange(3)) * 256
    # A level is shared by its two nearest bins, so a flat wall that flickers does not leap between them.
    levels = torch.linspace(0, BINS - 1, 256)
    binning = (1 - (levels[:, None] - torch.arange(BINS)).abs()).clamp(min=0) / (WIDTH * HEIGHT * 3)
    return offsets.to(device), binning.to(device)


def glimpses(frames: Iterable[Frame], batch: int = 1) -> Iterator[Glimpse]:
    """Frames on a GPU stay there, and it is waited for once a batch."""
    remaining = iter(frames)
    while group := list(islice(remaining, batch)):
        thumbnails = torch.stack([frame.pixels(WIDTH, HEIGHT, rough=True) for frame in group])
        offsets, binning = _tables(thumbnails.device)
        levels = (thumbnails + offsets).flatten(1)
        counts = binning.new_zeros((len(group), HISTOGRAMS * 256))
        counts.scatter_add_(1, levels, counts.new_ones(1).expand_as(levels))
        histograms = (counts.view(-1, 256) @ binning).view(len(group), -1).cpu().numpy()
        small = thumbnails.cpu().numpy()
        is_lit = small[..., 1] > BLACK_LEVELS
        lit = np.maximum(is_lit.any(2).sum(1) * is_lit.any(1).sum(1) / (WIDTH * HEIGHT), LEAST_PICTURE)
        yield from map(Glimpse, group, small, histograms, lit.tolist())


class CutFinder:
    """Gives each frame with how it differs from the one before."""

    def __init__(self, frames: Iterable[Frame], batch: int = 1) -> None:
        self._source = glimpses(frames, batch)
        self._ahead: deque[Glimpse] = deque()
        self.forget()

    def forget(self) -> None:
        """Go on as if the video began at the frame just given."""
        self._recent = deque([USUAL_MOTION] * 2, RECENT_FRAMES)
        self._dissolves = DissolveFinder()
        self._flash_frames = 0

    def __iter__(self) -> Iterator[tuple[Frame, Change]]:
        last = None
        while now := self._ahead.popleft() if self._ahead else next(self._source, None):
            if last is None or now.frame.after_damage:
                self.forget()
                yield now.frame, Change.CUT
            else:
                yield now.frame, self._change(last, now)
            last = now

    def _change(self, last: Glimpse, now: Glimpse) -> Change:
        # The second largest ignores one earlier cut, and the repeated frames of a rate conversion.
        distance, motion = now.distance(last), sorted(self._recent)[-2]
        if not self._flash_frames and distance - motion > CUT_RISE:
            self._flash_frames = self._flash_length(last, now, min(motion + CUT_RISE, distance / 2))
        if self._flash_frames:
            self._flash_frames -= 1
            return Change.JOLT if distance - motion > JOLT_RISE else Change.NONE
        self._recent.append(distance)
        if self._dissolves.is_due(now.frame.time_s, now.thumbnail, now.lit) or distance - motion > CUT_RISE:
            return Change.CUT
        return Change.JOLT if distance - motion > JOLT_RISE else Change.NONE

    def _flash_length(self, before: Glimpse, first: Glimpse, tolerance: float) -> int:
        """In frames, with the one where the picture is back; 0 if it does not come back."""
        count, latest = 1, first
        while latest.frame.end_s - first.frame.time_s <= FLASH_S:
            if count > len(self._ahead):
                self._ahead.extend(islice(self._source, 1))
            if count > len(self._ahead) or (latest := self._ahead[count - 1]).frame.after_damage:
                break
            count += 1
            if latest.distance(before) <= tolerance:
                return count
        return 0
