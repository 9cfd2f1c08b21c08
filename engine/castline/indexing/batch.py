"""A batch of looks, and the two costly steps that workers apply to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import is_

import numpy as np

from castline.arrays import Bools, Floats, Ints
from castline.faces.alignment import align, view_quality
from castline.faces.detection import BOX, SCORE
from castline.faces.models import FaceModels
from castline.faces.thumbnails import to_jpeg
from castline.indexing.scales import FACE, SKETCH, Magnifier, Scanner
from castline.video.looks import Look
from castline.video.reader import Pixels
from castline.video.shots import Change
from castline.video.tone import ToneMapped
from castline_kernels.devices import Placed, library_of, to_host
from castline_kernels.motion import Looks


@dataclass
class Batch:
    looks: list[Look]
    found: list[Floats]
    """Each look's rows, as `Scanner` gives them."""
    faces: Floats
    """Rows as the detector gives them, in pixels of the displayed picture."""
    arrays: Looks
    parents: Ints = field(init=False)
    wanted: Bools = field(init=False)
    embeddings: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))
    strengths: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    crops: list[bytes] = field(default_factory=list)

    def faces_by_look(self) -> Iterator[tuple[Look, range]]:
        first = self.arrays.first_face.tolist()
        return zip(self.looks, map(range, first, first[1:]), strict=True)


def detect(looks: list[Look], models: FaceModels, size: tuple[int, int], detector_size: int) -> Batch:
    return _batch_of(looks, Scanner(models, size, detector_size).scan(looks), models)


def magnify(batch: Batch, magnifier: Magnifier, models: FaceModels) -> Batch:
    """Call with every batch, in order."""
    found = list(map(magnifier.improve, batch.looks, batch.found))
    return batch if all(map(is_, found, batch.found)) else _batch_of(batch.looks, found, models)


def _batch_of(looks: list[Look], found: list[Floats], models: FaceModels) -> Batch:
    rows = np.concatenate(found)
    faces = rows[:, FACE]
    arrays = Looks(
        time_s=np.array([look.frame.time_s for look in looks]),
        is_cut=np.array([look.starts_afresh for look in looks]),
        is_jolt=np.array([look.change is Change.JOLT for look in looks]),
        first_face=np.cumsum([0, *map(len, found)]),
        boxes=faces[:, BOX].copy(),
        quality=view_quality(faces),
        is_sure=faces[:, SCORE] >= models.detect.sure_score,
        sketches=rows[:, SKETCH].copy(),
    )
    return Batch(looks, found, faces, arrays)


def embed(batch: Batch, models: FaceModels, size: tuple[int, int]) -> Batch:
    aligned = [
        _crops(look.frame.pixels, batch.faces[wanted], size)
        for look, faces in batch.faces_by_look()
        if (wanted := [face for face in faces if batch.wanted[face]])
    ]
    if aligned:
        crops = library_of(aligned[0]).concat(aligned)
        batch.embeddings, batch.strengths = models.embed(crops)
        batch.crops = list(map(to_jpeg, to_host(crops)))
    return batch


def _crops(pixels: Pixels, faces: Floats, size: tuple[int, int]) -> Placed:
    if isinstance(pixels, ToneMapped):
        return pixels.to_sdr(_crops(pixels.coded, faces, size))
    return align(pixels(*size), faces)
