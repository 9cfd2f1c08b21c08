"""A track is geometry over time. What the person looks like hangs on it as descriptors, by kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from typing import Literal

import numpy as np

from castline.model.arrays import Bools, Floats
from castline_kernels.limits import PERSISTENT_S

DescriptorKind = Literal["face"]

# What the detector doubts and the embedder reads worse than this is mostly hands, hair and furniture.
LEAST_FAINT_STRENGTH = 0.5


@dataclass(frozen=True, slots=True)
class Descriptors:
    """Views of one track, in time order."""

    times_s: Floats
    embeddings: Floats
    """Unit vectors."""
    strengths: Floats
    """How well the embedder could read each view; about 1 for a clear portrait."""
    seconds: Floats
    """The time that each view stands for."""
    crops: Sequence[bytes] = ()
    """Each view's picture as a JPEG. Left empty where nothing will need them."""

    def __len__(self) -> int:
        return len(self.times_s)

    def where(self, kept: Bools) -> "Descriptors":
        arrays = self.times_s[kept], self.embeddings[kept], self.strengths[kept], self.seconds[kept]
        return Descriptors(*arrays, list(compress(self.crops, kept)))

    def during(self, start_s: float, end_s: float) -> Bools:
        return (start_s <= self.times_s) & (self.times_s < end_s)

    @classmethod
    def joined(cls, parts: Sequence["Descriptors"]) -> "Descriptors":
        return cls(
            np.concatenate([part.times_s for part in parts]),
            np.concatenate([part.embeddings for part in parts]),
            np.concatenate([part.strengths for part in parts]),
            np.concatenate([part.seconds for part in parts]),
            list(chain.from_iterable(part.crops for part in parts)),
        )


NO_DESCRIPTORS = Descriptors(np.empty(0), np.empty((0, 0), np.float16), np.empty(0), np.empty(0))


@dataclass(frozen=True, slots=True)
class Track:
    """Within one segment it is a tracklet, whose id and shot count from the segment's start."""

    id: int
    """Rises with start time, not always by one."""
    shot: int
    start_s: float
    end_s: float
    boxes: Floats
    """Rows of (time_s, left, top, right, bottom)."""
    descriptors: Mapping[DescriptorKind, Descriptors] = field(default_factory=dict)
    """Only the kinds that it has."""
    is_sure: bool = True
    """The detector had no doubt about one of its embedded faces."""

    @property
    def faces(self) -> Descriptors:
        return self.descriptors.get("face", NO_DESCRIPTORS)

    @property
    def is_credible(self) -> bool:
        """False for what was faint and also brief or unreadable, and so is probably no face."""
        lasted = self.boxes[-1, 0] - self.boxes[0, 0] >= PERSISTENT_S
        return self.is_sure or bool(lasted and (self.faces.strengths >= LEAST_FAINT_STRENGTH).any())

    def with_faces(self, faces: Descriptors) -> "Track":
        kinds: dict[DescriptorKind, Descriptors] = {**self.descriptors, "face": faces}
        return replace(self, descriptors={kind: views for kind, views in kinds.items() if views})

    def between(self, start_s: float, end_s: float) -> "Track":
        views = {kind: each.where(each.during(start_s, end_s)) for kind, each in self.descriptors.items()}
        return replace(
            self,
            start_s=max(self.start_s, start_s),
            end_s=min(self.end_s, end_s),
            boxes=self.boxes[(start_s <= self.boxes[:, 0]) & (self.boxes[:, 0] < end_s)],
            descriptors={kind: each for kind, each in views.items() if each},
        )

    @classmethod
    def joined(cls, id: int, shot: int, tracklets: Sequence["Track"]) -> "Track":
        """`tracklets` are in time order."""
        first, last = tracklets[0], tracklets[-1]
        if first is last:
            return cls(id, shot, first.start_s, first.end_s, first.boxes, first.descriptors, first.is_sure)
        descriptors = {
            kind: Descriptors.joined([each.descriptors[kind] for each in tracklets if kind in each.descriptors])
            for kind in {kind for each in tracklets for kind in each.descriptors}
        }
        boxes, is_sure = np.concatenate([each.boxes for each in tracklets]), any(each.is_sure for each in tracklets)
        return cls(id, shot, first.start_s, last.end_s, boxes, descriptors, is_sure)
