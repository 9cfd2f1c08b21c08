"""A tracklet while its faces are still arriving."""

from array import array
from dataclasses import dataclass

import numpy as np

from castline.model.arrays import Floats
from castline.model.tracks import Descriptors, Track


@dataclass(frozen=True, slots=True)
class View:
    time_s: float
    embedding: Floats
    strength: float
    crop: bytes
    is_sure: bool


class GrowingTrack:
    def __init__(self, track_id: int, shot: int, start_s: float, max_views: int) -> None:
        self._id, self._shot = track_id, shot
        self._start_s = self._end_s = start_s
        self._max_views = max_views
        self._boxes = array("d")
        self._views: list[View] = []
        self._is_sure = False

    def extend(self, time_s: float, end_s: float, box: list[float], view: View | None) -> None:
        self._end_s = end_s
        self._boxes.extend((time_s, *box))
        if view:
            self._is_sure |= view.is_sure
            self._views.append(view)
        if len(self._views) > self._max_views:
            # Dropping the worse of the two closest in time keeps the views good and spread out.
            closest = int(np.diff([view.time_s for view in self._views]).argmin())
            del self._views[min(closest, closest + 1, key=lambda index: self._views[index].strength)]

    def so_far(self) -> Track:
        span, boxes = (self._shot, self._start_s, self._end_s), np.array(self._boxes).reshape(-1, 5)
        return Track(self._id, *span, boxes, {"face": self._faces()} if self._views else {}, self._is_sure)

    def _faces(self) -> Descriptors:
        times_s = np.array([view.time_s for view in self._views])
        return Descriptors(
            times_s,
            embeddings=np.array([view.embedding for view in self._views], np.float16),
            strengths=np.array([view.strength for view in self._views]),
            seconds=np.diff([self._start_s, *(times_s[1:] + times_s[:-1]) / 2, self._end_s]),
            crops=[view.crop for view in self._views],
        )
