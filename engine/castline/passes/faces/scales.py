"""Detects faces at the usual scale, and at another only where a sampled frame shows the need."""

import math
from dataclasses import dataclass, replace

import numpy as np

from castline.media.stacking import stacked
from castline.media.surfaces import Window
from castline.model.arrays import Bools, Floats
from castline.model.detections import Detections
from castline.model.segments import Change
from castline.model.tracks import CLEAR_BODY
from castline.passes.faces.appearance import appearances
from castline.passes.faces.bodies import INPUT_SIZE, body_scores, stand_apart
from castline.passes.faces.detection import SIDE_MULTIPLE, suppress_overlaps
from castline.passes.faces.models import FaceModels
from castline.passes.faces.patches import cut_patches
from castline.passes.faces.sampling import Sample
from castline_kernels.devices import DeviceArray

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

    def scan(self, samples: list[Sample]) -> list[Detections]:
        """Each sample's faces, in pixels of the displayed picture.

        One with no sure face or a huge one is seen again, small, in case it is a close-up.
        """
        found = self._described(self.side, samples, None, with_bodies=True)
        if max(self.fitted(self.side)) <= GREATEST_FACE:
            return found
        again = [
            index
            for index, faces in enumerate(found)
            if not self.are_sure(faces).any() or self.heights(faces).max() > GREATEST_FACE
        ]
        if again:
            for index, faces in zip(again, self.at(CLOSE_UP_SIDE, [samples[index] for index in again]), strict=True):
                found[index] = _merged(found[index], faces, self.heights(faces) > LEAST_CLOSE_UP)
        return found

    def at(self, side: int, samples: list[Sample], window: Window | None = None) -> list[Detections]:
        """With a `window`, positions are measured from its corner."""
        return self._described(side, samples, window, with_bodies=False)

    def _described(
        self, side: int, samples: list[Sample], window: Window | None, *, with_bodies: bool
    ) -> list[Detections]:
        width, height = size = self.fitted(side)
        pictures = stacked([sample.frame.pixels for sample in samples], size, window=window, multiple=SIDE_MULTIPLE)
        found = self._with_heads(pictures, size, samples) if with_bodies else self.models.detect(pictures)
        faces, counts = Detections.joined(found), list(map(len, found))
        picture_of = np.arange(len(samples)).repeat(counts)
        patches, colours = (
            cut_patches(pictures, picture_of, faces.boxes),
            appearances(pictures, size, picture_of, faces.boxes),
        )
        faces = replace(faces, patches=patches, appearances=colours)
        return faces.moved((self.size[0] / width, self.size[1] / height)).split(counts)

    def _with_heads(self, pictures: DeviceArray, size: tuple[int, int], samples: list[Sample]) -> list[Detections]:
        """In a survey, the least trace of a face counts as a head if there is clearly a body below it."""
        detect, find_bodies = self.models.detect, self.models.find_bodies
        surveys = [index for index, sample in enumerate(samples) if sample.is_survey]
        if not (find_bodies and surveys):
            return detect(pictures)
        found = detect(pictures, [detect.trace_score if each.is_survey else detect.faint_score for each in samples])
        squares = stacked([samples[index].frame.pixels for index in surveys], INPUT_SIZE)
        for index, bodies in zip(surveys, find_bodies(squares), strict=True):
            faces = replace(found[index], bodies=body_scores(found[index], bodies * [*size, *size, 1]))
            faces = faces[(faces.scores >= detect.faint_score) | (faces.bodies >= CLEAR_BODY)]
            is_face = faces.scores >= detect.faint_score
            found[index] = faces if is_face.all() else faces[is_face | stand_apart(faces)]
        return found

    def fitted(self, side: int) -> tuple[int, int]:
        width, height = (max(1, round(length * min(1, side / max(self.size)))) for length in self.size)
        return width, height

    def heights(self, faces: Detections) -> Floats:
        """In the pixels that the detector usually sees."""
        heights: Floats = faces.heights * min(1, self.side / max(self.size))
        return heights

    def are_sure(self, faces: Detections) -> Bools:
        return self.models.detect.are_sure(faces)


def _merged(faces: Detections, others: Detections, is_taken: Bools) -> Detections:
    return suppress_overlaps(Detections.joined([faces, others[is_taken]])) if is_taken.any() else faces


class Magnifier:
    """Detects again at a larger scale for as long as a shot shows a crowd, or nobody but distant people."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._side = min(max(scanner.size), scanner.side * GREATEST_ZOOM, MAX_ZOOMED_SIDE)
        self._is_on, self._probed_s = False, -math.inf

    def improve(self, sample: Sample, faces: Detections) -> Detections:
        """Call with every sample's faces, in order."""
        scanner = self._scanner
        if self._side < scanner.side * LEAST_ZOOM:
            return faces
        if sample.change is Change.CUT:
            self._is_on, self._probed_s = False, -math.inf
        if not (self._is_on or self._is_distant(faces) or self._probe(sample, faces)):
            return faces
        (closer,) = scanner.at(self._side, [sample])
        faces = _merged(faces, closer, scanner.heights(closer) * self._side / scanner.side < GREATEST_FACE)
        self._is_on = self._is_distant(faces)
        return faces

    def _is_distant(self, faces: Detections) -> bool:
        is_small = self._scanner.heights(faces) < LEAST_FACE
        if not is_small.any():
            return False
        is_sure = self._scanner.are_sure(faces)
        return bool(is_small.sum() >= CROWD or (is_sure.any() and is_small[is_sure].all()))

    def _probe(self, sample: Sample, faces: Detections) -> bool:
        """Faces can be too small to leave any trace, so an empty shot's middle is magnified now and then."""
        scanner, time_s = self._scanner, sample.frame.time_s
        if time_s - self._probed_s < PROBE_EVERY_S or scanner.are_sure(faces).any():
            return False
        self._probed_s = time_s
        lengths = zip(scanner.fitted(self._side), scanner.fitted(scanner.side), strict=True)
        (left, right), (top, bottom) = (((whole - part) // 2, (whole + part) // 2) for whole, part in lengths)
        return self._is_distant(scanner.at(self._side, [sample], (left, top, right, bottom))[0])
