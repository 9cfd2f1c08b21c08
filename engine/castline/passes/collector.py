"""Gathers one segment's faces into tracklets, and its sampled frames into shots."""

import numpy as np

from castline.media.reader import VideoReader
from castline.model.segments import Change, Segment, Step, segment_of
from castline.model.tracks import Track
from castline.passes.faces.alignment import sharpness
from castline.passes.faces.growing import GrowingTrack, Sighting, View
from castline.passes.faces.sampling import Bound
from castline.passes.faces.stages import Embedded
from castline.passes.faces.tracker import Associator
from castline.settings import Settings


class Collector:
    def __init__(self, reader: VideoReader, settings: Settings, *, live: bool) -> None:
        self._reader, self._settings, self._live = reader, settings, live
        self._associator = Associator(max_gap_s=settings.max_gap_s)
        self._growing: dict[int, GrowingTrack] = {}
        self._ended: list[Track] = []
        self._shots: list[tuple[float, float]] = []
        self._soft_cuts_s: list[float] = []

    def add(self, batch: Embedded) -> Step:
        """Only a batch's last sample may end the segment."""
        self._extend(batch)
        last = batch.linked.samples[-1]
        over = sorted(self._growing.keys() - self._associator.live_ids)
        ended = [track for track in (self._growing.pop(id).so_far() for id in over) if self._may_be_a_face(track)]
        self._ended += ended
        growing = [track.so_far() for track in self._growing.values()] if self._live or last.bound else []
        return Step(
            last.end_s,
            self._reader.source.header_end_s,
            segment=self._segment(last.bound) if last.bound else None,
            tracklets=sorted(self._ended + growing, key=lambda track: track.id) if last.bound else (),
            ended=ended if self._live else (),
            growing=growing if self._live else (),
        )

    def _extend(self, batch: Embedded) -> None:
        linked, views, source = batch.linked, batch.views, self._reader.source
        ids = self._associator.update(
            linked.arrays, linked.parents, linked.wanted, views.embeddings, views.strengths
        ).tolist()
        boxes = linked.faces.boxes.clip(0, np.array([source.width, source.height] * 2)).tolist()
        colours, bodies, shows_face = linked.faces.appearances, linked.faces.bodies.tolist(), linked.shows_face.tolist()
        embedded = zip(views.embeddings, views.strengths.tolist(), views.crops, strict=True)
        for sample, faces in linked.faces_by_sample():
            time_s = sample.frame.time_s
            self._shots.append((sample.start_s if sample.change is Change.CUT else self._shots.pop()[0], sample.end_s))
            if sample.change is Change.SOFT_CUT:
                self._soft_cuts_s.append(time_s)
            for face in faces:
                if ids[face] not in self._growing:
                    shot, most = len(self._shots) - 1, self._settings.faces_per_track
                    self._growing[ids[face]] = GrowingTrack(ids[face], shot, sample.start_s, most)
                view = None
                if linked.wanted[face]:
                    embedding, strength, crop = next(embedded)
                    strength *= sharpness(boxes[face][3] - boxes[face][1])
                    view = View(time_s, embedding.copy(), strength, crop, bool(linked.arrays.is_sure[face]))
                seen = Sighting(time_s, sample.end_s, boxes[face], colours[face], bodies[face], shows_face[face])
                self._growing[ids[face]].extend(seen, sample.start_s, view)

    def _may_be_a_face(self, tracklet: Track) -> bool:
        """One that begins with the segment may be the faint end of a track, which only stitching can tell."""
        return tracklet.is_plausible or tracklet.start_s - self._shots[0][0] <= self._settings.max_gap_s

    def _segment(self, bound: Bound) -> Segment:
        source, number = self._reader.source, segment_of(self._shots[0][0])
        found = self._shots, self._soft_cuts_s, bound.is_cut, self._reader.damage
        return Segment(number, bound.until, source.width, source.height, *found)
