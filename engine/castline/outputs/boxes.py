"""Where a face is between samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from castline.model.arrays import Floats
from castline.model.results import NamedTrack

# A track that starts or ends at a cut shares that time with a frame, give or take rounding.
ROUNDING_S = 1e-3


@dataclass(frozen=True)
class MovingBox:
    start_s: float
    """The box belongs on frames that start from this time, and before `end_s`."""
    end_s: float
    _samples: Floats

    @classmethod
    def of(cls, track: NamedTrack) -> Self:
        return cls(track.start_s - ROUNDING_S, track.end_s - ROUNDING_S, np.array(track.boxes).T.copy())

    def at(self, times_s: float | Floats) -> Floats:
        """Left, top, right and bottom: in a straight line between samples, and still before and after them."""
        sample_times_s, *edges = self._samples
        return np.array([np.interp(times_s, sample_times_s, edge) for edge in edges])
