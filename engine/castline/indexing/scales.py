"""Looks for faces at the usual scale, and at another only where a look shows the need."""

import math
from dataclasses import dataclass

import numpy as np

from castline.arrays import Bools, Floats
from castline.faces.detection import SCORE, padded_stack, suppress_overlaps
from castline.faces.models import FaceModels
from castline.faces.sketches import sketch
from castline.video.looks import Look

# A row is a face as the detector gives it, in pixels of the displayed picture, and then its sketch.
FACE, SKETCH = slice(0, SCORE + 1), slice(SCORE + 1, None)

# Detectors are reliable for faces between these heights, in the pixels that they see.
LEAST_FACE, GREATEST_FACE = 16, 300
CLOSE_UP_SIDE = 160
# Below `GREATEST_FACE`, since the two scales measure a face differently.
LEAST_CLOSE_UP = 240
LEAST_ZOOM, GREATEST_ZOOM = 1.5, 4
MAX_ZOOMED_SIDE = 4096
# This many faces too small to be sure of mean that others were missed.
CROWD = 6
PROBE_EVERY_S = 2.0


@dataclass(frozen=True)
class Scanner:
    models: FaceModels
    size: tuple[int, int]
    """Of the displayed picture."""
    side: int
    """The usual longer side of the picture that the detector sees."""

    def scan(self, looks: list[Look]) -> list[Floats]:
        """Each look's rows. One with no sure face or a huge one is seen again, small, in case it is a close-up."""
        found = self.at(self.side, looks)
        if max(self.fitted(self.side)) <= GREATEST_FACE:
            return found
        again = [
            index
            for index, rows in enumerate(found)
            if not self.are_sure(rows).any() or self.heights(rows).max() > GREATEST_FACE
        ]
        if again:
            for index, rows in zip(again, self.at(CLOSE_UP_SIDE, [looks[index] for index in again]), strict=True):
                found[index] = _merged(found[index], rows, self.heights(rows) > LEAST_CLOSE_UP)
        return found

    def at(self, side: int, looks: list[Look], window: tuple[slice, slice] = (slice(None),) * 2) -> list[Floats]:
        """With a `window` of rows and columns, positions are measured from its corner."""
        width, height = self.fitted(side)
        pictures = padded_stack([look.frame.pixels(width, height)[window] for look in looks])
        found = self.models.detect(pictures)
        faces, counts = np.concatenate(found), [len(faces) for faces in found]
        rows = np.hstack([faces, sketch(pictures, np.arange(len(looks)).repeat(counts), faces)])
        rows[:, :SCORE] *= [self.size[0] / width, self.size[1] / height] * (SCORE // 2)
        return np.split(rows, np.cumsum(counts[:-1], dtype=int))

    def fitted(self, side: int) -> tuple[int, int]:
        width, height = (max(1, round(length * min(1, side / max(self.size)))) for length in self.size)
        return width, height

    def heights(self, rows: Floats) -> Floats:
        """In the pixels that the detector usually sees."""
        heights: Floats = (rows[:, 3] - rows[:, 1]) * min(1, self.side / max(self.size))
        return heights

    def are_sure(self, rows: Floats) -> Bools:
        return rows[:, SCORE] >= self.models.detect.sure_score


def _merged(rows: Floats, others: Floats, is_taken: Bools) -> Floats:
    return suppress_overlaps(np.concatenate([rows, others[is_taken]])) if is_taken.any() else rows


class Magnifier:
    """Looks again at a larger scale for as long as a shot shows a crowd, or nobody but distant people."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._side = min(max(scanner.size), scanner.side * GREATEST_ZOOM, MAX_ZOOMED_SIDE)
        self._is_on, self._probed_s = False, -math.inf

    def improve(self, look: Look, rows: Floats) -> Floats:
        """Call with every look's rows, in order. Gives back the same object if there is nothing to add."""
        scanner = self._scanner
        if self._side < scanner.side * LEAST_ZOOM:
            return rows
        if look.starts_afresh:
            self._is_on, self._probed_s = False, -math.inf
        if not (self._is_on or self._is_distant(rows) or self._probe(look, rows)):
            return rows
        (closer,) = scanner.at(self._side, [look])
        rows = _merged(rows, closer, scanner.heights(closer) * self._side / scanner.side < GREATEST_FACE)
        self._is_on = self._is_distant(rows)
        return rows

    def _is_distant(self, rows: Floats) -> bool:
        is_small = self._scanner.heights(rows) < LEAST_FACE
        if not is_small.any():
            return False
        is_sure = self._scanner.are_sure(rows)
        return bool(is_small.sum() >= CROWD or (is_sure.any() and is_small[is_sure].all()))

    def _probe(self, look: Look, rows: Floats) -> bool:
        """Faces can be too small to leave any trace, so an empty shot's middle is magnified now and then."""
        scanner, time_s = self._scanner, look.frame.time_s
        if time_s - self._probed_s < PROBE_EVERY_S or scanner.are_sure(rows).any():
            return False
        self._probed_s = time_s
        lengths = zip(scanner.fitted(self._side), scanner.fitted(scanner.side), strict=True)
        across, down = (slice((whole - part) // 2, (whole + part) // 2) for whole, part in lengths)
        return self._is_distant(scanner.at(self._side, [look], (down, across))[0])
