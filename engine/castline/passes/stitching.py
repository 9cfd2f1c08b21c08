"""The stitching pass: joins the shots and tracklets that cross from one segment into the next."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from castline.model.arrays import Floats, overlap_of, unit
from castline.model.segments import Segment, Step, Stitch, Timeline
from castline.model.tracks import Descriptors, Track
from castline_kernels import limits

# The views nearest to the bound are the likest in pose and light.
COMPARED_VIEWS = 4
LIVE_VIEWS = 24


class Stitcher:
    """Takes the segments in order."""

    def __init__(self, max_gap_s: float) -> None:
        self._max_gap_s = max_gap_s
        self.shots: list[tuple[float, float]] = []
        self.open: dict[int, Track] = {}
        """The last tracklet of each track that the current segment may continue, by track id."""
        self._placed: dict[int, Stitch] = {}
        self._first_id = self._first_shot = 0

    def place(self, tracklets: Sequence[Track]) -> list[Stitch]:
        """For tracklets of the current segment, whole or still growing. Each keeps the place that it first got."""
        new = [tracklet for tracklet in tracklets if tracklet.id not in self._placed]
        continued = self._continued([tracklet for tracklet in new if tracklet.shot == 0])
        for tracklet in new:
            track = continued.get(tracklet.id, self._first_id + tracklet.id)
            self._placed[tracklet.id] = Stitch(track, self._first_shot + tracklet.shot)
        return [self._placed[tracklet.id] for tracklet in tracklets]

    def close_until(self, time_s: float) -> None:
        """Let go of the tracks that no tracklet has continued by this time."""
        self.open = {id: tail for id, tail in self.open.items() if time_s - tail.end_s <= self._max_gap_s}

    def advance(self, segment: Segment, tracklets: Sequence[Track]) -> list[Stitch]:
        """Place all of the current segment's tracklets, and go on to the next segment."""
        stitches, shots = self.place(tracklets), list(segment.shots)
        if shots and self._first_shot < len(self.shots):
            shots[0] = self.shots.pop()[0], shots[0][1]
        self.shots += shots
        self.open, self._placed = {}, {}
        self._first_id += max((tracklet.id for tracklet in tracklets), default=0)
        self._first_shot = len(self.shots) - (not segment.ends_at_cut)
        if not segment.ends_at_cut:
            pairs = zip(stitches, tracklets, strict=True)
            self.open = {stitch.track: tracklet for stitch, tracklet in pairs if stitch.shot == self._first_shot}
            self.close_until(self.shots[-1][1])
        return stitches

    def _continued(self, tracklets: list[Track]) -> dict[int, int]:
        """The track that each of these continues, if any, by tracklet id."""
        if not self.open:
            return {}
        heads = [tracklet for tracklet in tracklets if tracklet.start_s - self.shots[-1][1] <= self._max_gap_s]
        if not heads:
            return {}
        tracks, gains = list(self.open), _gains(list(self.open.values()), heads, self._max_gap_s)
        pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        continued = {heads[column].id: tracks[row] for row, column in pairs if gains[row, column] > 0}
        for track in continued.values():
            del self.open[track]
        return continued


class LiveStitcher:
    """Gives whole tracks as they stand, while the steps of a live run arrive."""

    def __init__(self, max_gap_s: float) -> None:
        self._stitcher = Stitcher(max_gap_s)
        self._earlier: dict[int, Track] = {}
        """What earlier segments had of the tracks that may go on."""

    def follow(self, step: Step) -> tuple[list[Track], list[Track]]:
        """The tracks that have just ended, and those that have not. Only credible ones with a face are given."""
        stitcher, tracklets = self._stitcher, [*step.ended, *step.growing]
        tracks = dict(self._earlier)
        for place, tracklet in zip(places := stitcher.place(tracklets), tracklets, strict=True):
            tracks[place.track] = Track.joined(*place, [*filter(None, [tracks.get(place.track)]), tracklet])
        stitcher.close_until(step.time_s)
        going_on = {place.track for place in places[len(step.ended) :]} | stitcher.open.keys()
        if step.segment:
            stitcher.advance(step.segment, step.tracklets)
            going_on &= stitcher.open.keys()
            self._earlier = {id: _thinned(tracks[id]) for id in going_on}
        self._earlier = {id: track for id, track in self._earlier.items() if id in going_on}
        shown = [track for _, track in sorted(tracks.items()) if track.is_credible and track.faces]
        return [track for track in shown if track.id not in going_on], [
            track for track in shown if track.id in going_on
        ]


def _thinned(track: Track) -> Track:
    """With only its clearest views, so that labelling it at each step takes no longer as it grows."""
    return track.with_faces(track.faces.where((-track.faces.strengths).argsort().argsort() < LIVE_VIEWS))


def _gains(tails: list[Track], heads: list[Track], max_gap_s: float) -> Floats:
    """Tails x heads: more for a likelier continuation, and 0 where it cannot be one. The limits are the tracker's."""
    before, last = (np.array([tail.boxes[-min(back, len(tail.boxes))] for tail in tails])[:, None] for back in (2, 1))
    first = np.array([head.boxes[0] for head in heads])[None]
    elapsed_s = first[..., 0] - last[..., 0]
    velocity = (_centres(last) - _centres(before)) / np.maximum(last[..., :1] - before[..., :1], 0.06)
    moved = last[..., 1:] + np.tile(velocity * elapsed_s[..., None], 2)
    overlap = np.maximum(overlap_of(last[..., 1:], first[..., 1:]), overlap_of(moved, first[..., 1:]))
    unbroken = np.equal.outer([tail.end_s for tail in tails], [head.start_s for head in heads])
    in_reach = np.linalg.norm(_centres(first) - _centres(last), axis=2) < limits.REACH * (last[..., 3] - last[..., 1])
    near = (overlap >= limits.MIN_OVERLAP) | (unbroken & in_reach)

    size = max(each.faces.embeddings.shape[1] for each in tails + heads)
    ending, ends_readable = _directions([tail.faces for tail in tails], slice(-COMPARED_VIEWS, None), size)
    beginning, begins_readable = _directions([head.faces for head in heads], slice(COMPARED_VIEWS), size)
    cosine, steady = ending @ beginning.T, unbroken & (overlap >= limits.STEADY_OVERLAP)
    alike = near & (cosine >= np.where(steady, limits.LINKED_SIMILARITY, limits.DOUBTED_SIMILARITY))
    in_place = overlap >= np.where(unbroken, limits.MIN_OVERLAP, limits.BLIND_OVERLAP)
    allowed = (alike | (in_place & ~np.outer(ends_readable, begins_readable))) & (unbroken | (elapsed_s <= max_gap_s))
    return np.where(allowed, 1 + cosine.clip(0) + limits.OVERLAP_WEIGHT * overlap, 0)


def _centres(boxes: Floats) -> Floats:
    centres: Floats = (boxes[..., 1:3] + boxes[..., 3:]) / 2
    return centres


def _directions(faces: list[Descriptors], views: slice, size: int) -> tuple[Floats, list[bool]]:
    """Each track's face in these views, and whether one of them is good enough to end a track on."""
    sums = [each.strengths[views] @ each.embeddings[views] if each else np.zeros(size) for each in faces]
    return unit(np.array(sums)), [bool((each.strengths[views] >= limits.READABLE_STRENGTH).any()) for each in faces]


def tracks_of(segments: Sequence[tuple[Segment, Sequence[Track]]], max_gap_s: float) -> list[Track]:
    """A video's tracks, for a caller who has its segments at hand and no library."""
    stitches, members = stitch(segments, max_gap_s).stitches, defaultdict(list)
    for segment, tracklets in segments:
        for tracklet in tracklets:
            if place := stitches.get((segment.number, tracklet.id)):
                members[place].append(tracklet)
    return [Track.joined(*place, own) for place, own in sorted(members.items())]


def stitch(segments: Iterable[tuple[Segment, Sequence[Track]]], max_gap_s: float) -> Timeline:
    """Takes all of a video's segments in order, each with its tracklets."""
    stitcher, damage, size = Stitcher(max_gap_s), None, (0, 0)
    members: dict[Stitch, dict[tuple[int, int], Track]] = defaultdict(dict)
    for segment, tracklets in segments:
        damage, size = damage or segment.damage, (segment.width, segment.height)
        for place, tracklet in zip(stitcher.advance(segment, tracklets), tracklets, strict=True):
            members[place][segment.number, tracklet.id] = tracklet
    stitches = {
        key: place
        for place, own in members.items()
        if Track.joined(*place, list(own.values())).is_plausible
        for key in own
    }
    return Timeline(*size, damage, stitcher.shots, stitches)
