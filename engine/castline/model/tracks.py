"""A track is geometry over time. What the person looks like hangs on it as descriptors, by kind."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from typing import Literal

import numpy as np

from castline.model.arrays import Bools, Floats
from castline_kernels.limits import PERSISTENT_S, READABLE_STRENGTH

DescriptorKind = Literal["face", "appearance"]

# Of brightness, of red against green, and of yellow against blue.
CLOTHES_BINS, HAIR_BINS, SCENE_BINS = (7, 9, 9), (5, 7, 7), (4, 7, 7)
# The person detector's scores. It gives some furniture the third, and hardly any the fourth.
DOUBTED_BODY, LIKELY_BODY, CLEAR_BODY, CERTAIN_BODY = 0.3, 0.5, 0.75, 0.82

# What the detector doubts and the embedder reads worse than this is mostly hands, hair and furniture.
LEAST_FAINT_STRENGTH = 0.5


@dataclass(frozen=True, slots=True)
class Descriptors:
    """Views of one track, in time order.

    An appearance sums up a few seconds. Its embedding is the square roots of colour histograms of the clothes, the hair
    and the whole picture, and its strength is the person detector's mean score, or NaN if that was not asked.
    """

    times_s: Floats
    embeddings: Floats
    """For faces, unit vectors."""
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
    faceless_s: Sequence[tuple[float, float]] = ()
    """The spans in which only the head was seen."""

    @property
    def faces(self) -> Descriptors:
        return self.descriptors.get("face", NO_DESCRIPTORS)

    @property
    def appearances(self) -> Descriptors:
        return self.descriptors.get("appearance", NO_DESCRIPTORS)

    @property
    def body(self) -> float:
        """The person detector's mean score for it, or NaN if that was never asked."""
        views = self.appearances
        asked = [pair for pair in zip(views.strengths.tolist(), views.seconds.tolist(), strict=True) if pair[0] >= 0]
        return sum(score * seconds for score, seconds in asked) / (sum(seconds for _, seconds in asked) or math.nan)

    @property
    def is_credible(self) -> bool:
        """False for what may well be a lamp or a hand. Results hold such a track only if it is recognised."""
        body, strength = self.body, max(self.faces.strengths.tolist(), default=0)
        if body < DOUBTED_BODY and strength < READABLE_STRENGTH:
            return False
        lasted = self.boxes[-1, 0] - self.boxes[0, 0] >= PERSISTENT_S
        return self.is_sure or bool(lasted and (strength >= LEAST_FAINT_STRENGTH or body >= CERTAIN_BODY))

    @property
    def is_plausible(self) -> bool:
        """Whether it is worth keeping, to see if it is recognised."""
        return self.is_sure or self.is_credible or bool(self.faces and self.body >= LIKELY_BODY)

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
            return cls(
                id, shot, first.start_s, first.end_s, first.boxes, first.descriptors, first.is_sure, first.faceless_s
            )
        descriptors = {
            kind: Descriptors.joined([each.descriptors[kind] for each in tracklets if kind in each.descriptors])
            for kind in {kind for each in tracklets for kind in each.descriptors}
        }
        boxes, is_sure = np.concatenate([each.boxes for each in tracklets]), any(each.is_sure for each in tracklets)
        faceless_s = [span for each in tracklets for span in each.faceless_s]
        return cls(id, shot, first.start_s, last.end_s, boxes, descriptors, is_sure, faceless_s)
