"""What the cut finder sees of a frame: a thumbnail, and colour histograms region by region."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from castline.media.reader import Frame
from castline.media.stacking import stacked
from castline.model.arrays import Bytes, Floats
from castline.model.segments import segment_of
from castline_kernels.colours import count_levels
from castline_kernels.devices import to_host

WIDTH, HEIGHT = 64, 48
GRID = 4
BINS = 32
# Black bars are no part of the picture. A dark scene is not taken for less than this share of the frame.
LEAST_PICTURE = 0.3
BLACK_LEVELS = 4
# Frames that wait to be compared take memory.
MAX_PASSED_FRAMES = 7


@dataclass(frozen=True, slots=True)
class Thumbnail:
    frame: Frame
    pixels: Bytes
    histogram: Floats
    lit: float
    """The share of the frame that is not black bars."""
    passed: Sequence[Frame]
    """Those since the previous thumbnail."""

    def distance(self, other: "Thumbnail") -> float:
        """The share of the picture that changes bin."""
        return float(np.abs(self.histogram - other.histogram).sum()) / 2 / max(self.lit, other.lit)


def thumbnails_of(stretches: Sequence[Sequence[Frame]]) -> list[Thumbnail]:
    """Of each stretch's last frame. A GPU is waited for once."""
    small = to_host(stacked([stretch[-1].pixels for stretch in stretches], (WIDTH, HEIGHT), rough=True))
    counts = np.empty((len(stretches), GRID, GRID, 3, BINS), np.float32)
    count_levels(np.ascontiguousarray(small), counts)
    histograms = counts.reshape(len(stretches), -1) / (WIDTH * HEIGHT * 3)
    is_lit = small[..., 1] > BLACK_LEVELS
    lit = np.maximum(is_lit.any(2).sum(1) * is_lit.any(1).sum(1) / (WIDTH * HEIGHT), LEAST_PICTURE)
    return list(
        map(
            Thumbnail,
            [stretch[-1] for stretch in stretches],
            small,
            histograms,
            lit.tolist(),
            [stretch[:-1] for stretch in stretches],
        )
    )


def _stretches(frames: Iterable[Frame], step_s: float) -> Iterator[list[Frame]]:
    """Each ends at a step's first frame. Steps count from time 0, so they do not depend on where reading began."""
    stretch: list[Frame] = []
    step: float | None = None
    segment: int | None = None
    for frame in frames:
        stands_alone, segment = frame.after_damage or segment_of(frame.time_s) != segment, segment_of(frame.time_s)
        if stands_alone and stretch:
            yield stretch
            stretch = []
        stretch.append(frame)
        previous, step = step, frame.time_s // step_s if step_s else None
        if step is None or step != previous or stands_alone or len(stretch) > MAX_PASSED_FRAMES:
            yield stretch
            stretch = []
    if stretch:
        yield stretch


def skimmed(frames: Iterable[Frame], batch: int, step_s: float) -> Iterator[Thumbnail]:
    """A thumbnail about every `step_s`, taken once `batch` frames are waiting."""
    waiting: list[list[Frame]] = []
    for stretch in _stretches(frames, step_s):
        waiting.append(stretch)
        if sum(map(len, waiting)) >= batch:
            yield from thumbnails_of(waiting)
            waiting = []
    if waiting:
        yield from thumbnails_of(waiting)
