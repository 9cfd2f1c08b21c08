"""Finds shot changes by comparing frames' colour histograms, region by region."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache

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
# Motion changes the picture by this power of the time that passes, up to this time.
MOTION_GROWTH, MOTION_S = 0.4, 0.2
# Black bars are no part of the picture. A dark scene is not taken for less than this share of the frame.
LEAST_PICTURE = 0.3
BLACK_LEVELS = 4
# A picture that is back within this time was interrupted, not cut.
FLASH_S = 0.25
# Frames that wait to be compared take memory.
MAX_PASSED_FRAMES = 7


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
    passed: Sequence[Frame]
    """Those since the previous glimpse."""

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


def glimpses(runs: Sequence[Sequence[Frame]]) -> list[Glimpse]:
    """Of each run's last frame. Frames on a GPU stay there, and it is waited for once."""
    thumbnails = torch.stack([run[-1].pixels(WIDTH, HEIGHT, rough=True) for run in runs])
    offsets, binning = _tables(thumbnails.device)
    levels = (thumbnails + offsets).flatten(1)
    counts = binning.new_zeros((len(runs), HISTOGRAMS * 256))
    counts.scatter_add_(1, levels, counts.new_ones(1).expand_as(levels))
    histograms = (counts.view(-1, 256) @ binning).view(len(runs), -1).cpu().numpy()
    small = thumbnails.cpu().numpy()
    is_lit = small[..., 1] > BLACK_LEVELS
    lit = np.maximum(is_lit.any(2).sum(1) * is_lit.any(1).sum(1) / (WIDTH * HEIGHT), LEAST_PICTURE)
    return list(map(Glimpse, [run[-1] for run in runs], small, histograms, lit.tolist(), [run[:-1] for run in runs]))


def _skimmed(frames: Iterable[Frame], batch: int, step_s: float) -> Iterator[Glimpse]:
    """The first frame of each step. Steps count from time 0, so they do not depend on where reading began."""
    runs: list[list[Frame]] = []
    run: list[Frame] = []
    step = None
    for frame in frames:
        if frame.after_damage and run:
            runs, run = [*runs, run], []
        run.append(frame)
        previous, step = step, frame.time_s // step_s if step_s else None
        if step is None or step != previous or frame.after_damage or len(run) > MAX_PASSED_FRAMES:
            runs, run = [*runs, run], []
            if sum(map(len, runs)) >= batch:
                yield from glimpses(runs)
                runs = []
    if runs := [*runs, run] if run else runs:
        yield from glimpses(runs)


class CutFinder:
    """Gives each frame with how it differs from the one before, or with None if it was passed over.

    It compares frames about `step_s` apart, and those between only where something happened. About `batch` frames are
    taken at a time.
    """

    def __init__(self, frames: Iterable[Frame], batch: int = 1, step_s: float = 0) -> None:
        self._source, self._step_s = _skimmed(frames, batch, step_s), step_s
        self._ahead: deque[Glimpse] = deque()

    def forget(self, first: Frame) -> None:
        """Go on as if the video began at this frame, which was just given with a change."""
        self._recent = deque([USUAL_MOTION] * 2, RECENT_FRAMES)
        self._recent_gaps_s: deque[float] = deque(maxlen=RECENT_FRAMES)
        self._dissolves = DissolveFinder()
        self._flash_frames = 0
        self._began_s = first.time_s

    def __iter__(self) -> Iterator[tuple[Frame, Change | None]]:
        last = None
        while now := self._next(last):
            yield from ((frame, None) for frame in now.passed)
            if last is None or now.frame.after_damage:
                self.forget(now.frame)
                yield now.frame, Change.CUT
            else:
                yield now.frame, self._change(last, now)
            last = now

    def _next(self, last: Glimpse | None) -> Glimpse | None:
        if not self._ahead:
            now = next(self._source, None)
            if not (last and now and now.passed):
                return now
            # A run that did not begin here may have looked this far ahead for a flash, and passed over nothing.
            is_early = last.frame.time_s <= self._began_s + FLASH_S + 2 * self._step_s
            if not is_early and now.distance(last) - self._motion(last, now) <= JOLT_RISE:
                return now
            self._queue(now)
        return self._ahead.popleft()

    def _queue(self, glimpse: Glimpse) -> None:
        """With each of the frames that it passed."""
        if glimpse.passed:
            self._ahead.extend(glimpses([[frame] for frame in glimpse.passed]))
        self._ahead.append(replace(glimpse, passed=()))

    def _motion(self, last: Glimpse, now: Glimpse) -> float:
        """The distance that these two would have if nothing happened."""
        gap_s = min(now.frame.time_s - last.frame.time_s, MOTION_S)
        longest_s = max(self._recent_gaps_s, default=0)
        growth: float = (gap_s / longest_s) ** MOTION_GROWTH if 0 < longest_s < gap_s else 1
        # The second largest ignores one earlier cut, and the repeated frames of a rate conversion.
        return sorted(self._recent)[-2] * growth

    def _change(self, last: Glimpse, now: Glimpse) -> Change:
        distance, motion = now.distance(last), self._motion(last, now)
        if not self._flash_frames and distance - motion > CUT_RISE:
            self._flash_frames = self._flash_length(last, now, min(motion + CUT_RISE, distance / 2))
        if self._flash_frames:
            self._flash_frames -= 1
            return Change.JOLT if distance - motion > JOLT_RISE else Change.NONE
        self._recent.append(distance)
        self._recent_gaps_s.append(now.frame.time_s - last.frame.time_s)
        if self._dissolves.is_due(now.frame.time_s, now.thumbnail, now.lit) or distance - motion > CUT_RISE:
            return Change.CUT
        return Change.JOLT if distance - motion > JOLT_RISE else Change.NONE

    def _flash_length(self, before: Glimpse, first: Glimpse, tolerance: float) -> int:
        """In frames, with the one where the picture is back; 0 if it does not come back."""
        count, latest = 1, first
        while latest.frame.end_s - first.frame.time_s <= FLASH_S:
            if count > len(self._ahead) and (following := next(self._source, None)):
                self._queue(following)
            if count > len(self._ahead) or (latest := self._ahead[count - 1]).frame.after_damage:
                break
            count += 1
            if latest.distance(before) <= tolerance:
                return count
        return 0
