"""A tracklet while its faces are still arriving."""

import math
from array import array
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from castline.model.arrays import Floats
from castline.model.tracks import DescriptorKind, Descriptors, Track

# Clothes change slowly, so their colours are summed over this long.
APPEARANCE_S = 4.0


class Sighting(NamedTuple):
    time_s: float
    end_s: float
    box: list[float]
    colours: Floats
    body: float
    shows_face: bool


@dataclass(frozen=True, slots=True)
class View:
    time_s: float
    embedding: Floats
    strength: float
    crop: bytes
    is_sure: bool


@dataclass(slots=True)
class _Appearance:
    time_s: float
    colours: Floats
    sightings: int = 0
    bodies: list[float] = field(default_factory=list)


class GrowingTrack:
    def __init__(self, track_id: int, shot: int, start_s: float, max_views: int) -> None:
        self._id, self._shot = track_id, shot
        self._start_s = self._end_s = start_s
        self._max_views = max_views
        self._boxes = array("d")
        self._views: list[View] = []
        self._appearances: list[_Appearance] = []
        self._faceless_s: list[tuple[float, float]] = []
        self._is_sure = self._is_faceless = False

    def extend(self, seen: Sighting, start_s: float, view: View | None) -> None:
        """`start_s` is when the sighting's frame begins to stand for the video."""
        if self._is_faceless or not seen.shows_face:
            since_s = self._faceless_s.pop()[0] if self._is_faceless else self._end_s
            self._faceless_s.append((since_s, start_s if seen.shows_face else seen.end_s))
        self._end_s, self._is_faceless = seen.end_s, not seen.shows_face
        self._boxes.extend((seen.time_s, *seen.box))
        self._add_colours(seen)
        if view and seen.shows_face:
            self._add_view(view)
        elif view and not self._views:  # It gives the track a picture, and says nothing of the face.
            self._views.append(replace(view, strength=0))

    def _add_view(self, view: View) -> None:
        self._is_sure |= view.is_sure
        self._views = [*(each for each in self._views if each.strength), view]
        if len(self._views) > self._max_views:
            # Dropping the worse of the two closest in time keeps the views good and spread out.
            closest = int(np.diff([view.time_s for view in self._views]).argmin())
            del self._views[min(closest, closest + 1, key=lambda index: self._views[index].strength)]

    def _add_colours(self, seen: Sighting) -> None:
        if not self._appearances or seen.time_s - self._appearances[-1].time_s >= APPEARANCE_S:
            self._appearances.append(_Appearance(seen.time_s, np.zeros_like(seen.colours)))
        latest = self._appearances[-1]
        latest.colours += seen.colours
        latest.sightings += 1
        if not math.isnan(seen.body):
            latest.bodies.append(seen.body)

    def so_far(self) -> Track:
        span, boxes = (self._shot, self._start_s, self._end_s), np.array(self._boxes).reshape(-1, 5)
        descriptors: dict[DescriptorKind, Descriptors] = {"face": self._faces()} if self._views else {}
        descriptors["appearance"] = self._colours()
        return Track(self._id, *span, boxes, descriptors, self._is_sure, list(self._faceless_s))

    def _faces(self) -> Descriptors:
        times_s = np.array([view.time_s for view in self._views])
        return Descriptors(
            times_s,
            embeddings=np.array([view.embedding for view in self._views], np.float16),
            strengths=np.array([view.strength for view in self._views]),
            seconds=np.diff([self._start_s, *(times_s[1:] + times_s[:-1]) / 2, self._end_s]),
            crops=[view.crop for view in self._views],
        )

    def _colours(self) -> Descriptors:
        parts, times_s = self._appearances, [each.time_s for each in self._appearances]
        return Descriptors(
            np.array(times_s),
            embeddings=np.sqrt([each.colours / each.sightings for each in parts]).astype(np.float16),
            strengths=np.array([sum(each.bodies) / (len(each.bodies) or math.nan) for each in parts]),
            seconds=np.diff([self._start_s, *times_s[1:], self._end_s]),
        )
