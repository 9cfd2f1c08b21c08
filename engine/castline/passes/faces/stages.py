"""The stages of the faces pass. Each takes a batch of sampled frames as the stage before it left them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from castline.media.reader import Pixels
from castline.media.stacking import stacked
from castline.media.surfaces import Surface
from castline.media.tone import ToneMapped
from castline.model.arrays import Bools, Faces, Floats, Ints
from castline.model.detections import Detections
from castline.model.segments import Change
from castline.model.tracks import CLEAR_BODY
from castline.passes.faces.adjusting import Adjuster
from castline.passes.faces.alignment import align, align_in_batch, view_quality
from castline.passes.faces.crops import to_jpeg
from castline.passes.faces.models import FaceModels
from castline.passes.faces.sampling import Sample
from castline.passes.faces.scales import Magnifier, Scanner
from castline.passes.faces.tracker import Linker
from castline.settings import Settings
from castline_kernels.devices import DeviceArray, to_host
from castline_kernels.motion import Samples

NO_FACES = Faces(np.empty((0, 0), np.float32), np.empty(0, np.float32))


@dataclass(frozen=True)
class Detected:
    samples: list[Sample]
    faces: list[Detections]
    """Each sample's, in pixels of the displayed picture."""


@dataclass(frozen=True)
class Linked:
    samples: list[Sample]
    faces: Detections
    """All the samples' faces, end to end."""
    arrays: Samples
    """The same, as the tracking kernels read them."""
    parents: Ints
    """Each face's position in the previous sample, where that is beyond doubt."""
    wanted: Bools
    """Which faces to embed."""
    shows_face: Bools
    """False for a head that was found only by its body."""

    def faces_by_sample(self) -> Iterator[tuple[Sample, range]]:
        first = self.arrays.first_face.tolist()
        return zip(self.samples, map(range, first, first[1:]), strict=True)


@dataclass(frozen=True)
class Embedded:
    linked: Linked
    views: Faces
    """Of the wanted faces."""


class FaceStages:
    """`detect` and `embed` may take batches on any thread. `improve` and `link` need every batch, in order."""

    def __init__(self, models: FaceModels, size: tuple[int, int], settings: Settings) -> None:
        self._models, self._size = models, size
        self._scanner = Scanner(models, size, settings.detector_size)
        self._adjuster, self._magnifier = Adjuster(self._scanner), Magnifier(self._scanner)
        self._linker = Linker(embed_every_s=settings.embed_every_s)

    def detect(self, samples: list[Sample]) -> Detected:
        return Detected(samples, self._scanner.scan(samples))

    def improve(self, batch: Detected) -> Detected:
        adjusted = map(self._adjuster.improve, batch.samples, batch.faces)
        return Detected(batch.samples, list(map(self._magnifier.improve, batch.samples, adjusted)))

    def link(self, batch: Detected) -> Linked:
        samples, faces = batch.samples, Detections.joined(batch.faces)
        arrays = Samples(
            time_s=np.array([sample.frame.time_s for sample in samples]),
            is_cut=np.array([sample.change is Change.CUT for sample in samples]),
            is_soft_cut=np.array([sample.change is Change.SOFT_CUT for sample in samples]),
            first_face=np.cumsum([0, *map(len, batch.faces)]),
            boxes=faces.boxes,
            quality=view_quality(faces),
            is_sure=self._models.detect.are_sure(faces),
            patches=faces.patches,
        )
        parents, wanted = self._linker.update(arrays)
        # Somebody who shows no clear face still needs a crop, for users to see whom the track is of.
        wanted |= (faces.bodies >= CLEAR_BODY) & (parents < 0)
        return Linked(samples, faces, arrays, parents, wanted, faces.scores >= self._models.detect.faint_score)

    def embed(self, batch: Linked) -> Embedded:
        sample_of = np.arange(len(batch.samples)).repeat(np.diff(batch.arrays.first_face))[batch.wanted]
        if not len(sample_of):
            return Embedded(batch, NO_FACES)
        chosen, picture_of = np.unique(sample_of, return_inverse=True)
        frames = [batch.samples[index].frame.pixels for index in chosen]
        crops = self._crops(frames, picture_of, batch.faces.landmarks[batch.wanted])
        return Embedded(batch, Faces(*self._models.embed(crops), crops=list(map(to_jpeg, to_host(crops)))))

    def _crops(self, frames: list[Pixels], picture_of: Ints, landmarks: Floats) -> DeviceArray:
        mapped = [each for each in frames if isinstance(each, ToneMapped)]
        if len(mapped) == len(frames):
            return mapped[0].to_sdr(self._crops([each.coded for each in mapped], picture_of, landmarks))
        if all(isinstance(each, Surface) for each in frames):
            return align_in_batch(stacked(frames, self._size), picture_of, landmarks)
        # The CPU takes one frame at a time, which stays in its cache.
        each = (align(pixels(*self._size), landmarks[picture_of == at]) for at, pixels in enumerate(frames))
        return np.concatenate(list(map(to_host, each)))
