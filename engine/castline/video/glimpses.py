"""What the cut finder sees of a frame: a thumbnail, and colour histograms region by region."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from castline.arrays import Bytes, Floats
from castline.video.reader import Frame
from castline_kernels.colours import count_levels
from castline_kernels.devices import empty_beside, library_of, to_host

WIDTH, HEIGHT = 64, 48
GRID = 4
BINS = 32
# Black bars are no part of the picture. A dark scene is not taken for less than this share of the frame.
LEAST_PICTURE = 0.3
BLACK_LEVELS = 4
# Frames that wait to be compared take memory.
MAX_PASSED_FRAMES = 7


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


def glimpses(runs: Sequence[Sequence[Frame]]) -> list[Glimpse]:
    """Of each run's last frame. Frames on a GPU stay there, and it is waited for once."""
    each = [run[-1].pixels(WIDTH, HEIGHT, rough=True) for run in runs]
    thumbnails = library_of(each[0]).stack(each)
    counts = empty_beside(thumbnails, (len(runs), GRID, GRID, 3, BINS), "float32")
    count_levels(len(runs) * GRID**2, thumbnails, counts)
    histograms, small = to_host(counts).reshape(len(runs), -1) / (WIDTH * HEIGHT * 3), to_host(thumbnails)
    is_lit = small[..., 1] > BLACK_LEVELS
    lit = np.maximum(is_lit.any(2).sum(1) * is_lit.any(1).sum(1) / (WIDTH * HEIGHT), LEAST_PICTURE)
    return list(map(Glimpse, [run[-1] for run in runs], small, histograms, lit.tolist(), [run[:-1] for run in runs]))


def _runs(frames: Iterable[Frame], step_s: float) -> Iterator[list[Frame]]:
    """Each ends at a step's first frame. Steps count from time 0, so they do not depend on where reading began."""
    run: list[Frame] = []
    step = None
    for frame in frames:
        if frame.after_damage and run:
            yield run
            run = []
        run.append(frame)
        previous, step = step, frame.time_s // step_s if step_s else None
        if step is None or step != previous or frame.after_damage or len(run) > MAX_PASSED_FRAMES:
            yield run
            run = []
    if run:
        yield run


def skimmed(frames: Iterable[Frame], batch: int, step_s: float) -> Iterator[Glimpse]:
    """A glimpse about every `step_s`, taken once `batch` frames are waiting."""
    waiting: list[list[Frame]] = []
    for run in _runs(frames, step_s):
        waiting.append(run)
        if sum(map(len, waiting)) >= batch:
            yield from glimpses(waiting)
            waiting = []
    if waiting:
        yield from glimpses(waiting)
