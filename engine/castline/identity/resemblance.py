"""Links tracks that are near in time and look alike below and above the face, each link with its evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from castline.model.arrays import Bools, Floats, Ints, overlap_of, run_starts, unit
from castline.model.tracks import CLOTHES_BINS, HAIR_BINS, Track

# Likeness is the Bhattacharyya coefficient of two histograms: 1 for the same colours, and 0 for none in common.
HAIR_SHARE = 0.2
# Evidence is even at this likeness, unless people are dressed alike, and changes by so many nats for a whole unit.
EVEN_LIKENESS, NATS_A_UNIT = 0.66, 20.0
# Clothes can speak against a name only so far, since a coat comes off.
LEAST_NATS = -3.0
# With less of the torso in view, the evidence shrinks in proportion.
ENOUGH_IN_VIEW = 0.4
# Clothes hold within a scene, so a link loses a nat in this time, and there is none beyond the second.
FADING_S, SCENE_S = 60.0, 150.0
# It also loses this much for each unit by which the two pictures' colours are less alike than one room's are.
ONE_ROOM_LIKENESS, OTHER_ROOM_NATS = 0.88, 25.0
# A camera set-up that returns has the same colours, and shows the same person in the same place.
SET_UP_LIKENESS, SET_UP_NATS = 0.97, 2.0
# Each track keeps its best links to any tracks, and as many to those whose faces are known.
LINKS = 16
APART_HEIGHTS = 1.5
BLOCK_TRACKS = 128


@dataclass(frozen=True)
class Appearances:
    """A row for each track."""

    person: Floats
    scene: Floats
    in_view: Floats
    """From 0 to 1: how much its clothes can say."""
    boxes: Floats
    spans_s: Floats

    @classmethod
    def of(cls, tracks: Sequence[Track]) -> "Appearances":
        """A track with no colours resembles nothing."""
        views = [track.appearances for track in tracks]
        weights = np.concatenate([each.seconds for each in views], dtype=np.float32) + 1e-6
        ends = np.append(run_starts(list(map(len, views))), len(weights))
        summing = csr_array((weights, np.arange(len(weights)), ends))
        histograms = summing @ np.square(np.concatenate([each.embeddings for each in views if each], dtype=np.float32))
        clothes, hair, scene = np.split(
            np.sqrt(histograms), np.cumsum([math.prod(CLOTHES_BINS), math.prod(HAIR_BINS)]), axis=1
        )
        in_view = np.minimum(np.square(clothes).sum(1) / summing.sum(axis=1).clip(1e-6) / ENOUGH_IN_VIEW, 1)
        person = unit(np.hstack([unit(clothes) * (1 - HAIR_SHARE) ** 0.5, unit(hair) * HAIR_SHARE**0.5]))
        boxes = np.array([track.boxes[len(track.boxes) // 2, 1:] for track in tracks])
        return cls(person, unit(scene), in_view, boxes, np.array([(track.start_s, track.end_s) for track in tracks]))

    def even_likeness(self, co_occurring: csr_array, identity: Ints) -> tuple[Floats, Floats]:
        """The likeness at which a match says nothing, since different people reach it too.

        It is given for each track's stretch of the video, and for each identity against those seen beside them.
        """
        rows, others = co_occurring.nonzero()
        # Boxes that are close may be on one person, or have one another's clothes below them.
        apart = abs(self.boxes[rows] - self.boxes[others]).max(1) > APART_HEIGHTS * np.ptp(
            self.boxes[rows, 1::2], axis=1
        )
        kept = apart & (np.minimum(self.in_view[rows], self.in_view[others]) > 0.5)
        rows, others, likest = rows[kept], others[kept], np.zeros(len(identity))
        for start in range(0, len(rows), BLOCK_TRACKS**2):
            ours, theirs = rows[start : start + BLOCK_TRACKS**2], others[start : start + BLOCK_TRACKS**2]
            np.maximum.at(likest, ours, np.einsum("ij,ij->i", self.person[ours], self.person[theirs]))
        stretch, rows = (self.spans_s[:, 0] // SCENE_S).astype(int), np.unique(rows)
        known = rows[identity[rows] >= 0]
        by_stretch = _medians(likest[rows], stretch[rows], int(stretch.max()) + 1)[stretch].clip(EVEN_LIKENESS)
        return by_stretch, _medians(likest[known], identity[known], int(identity.max()) + 1)

    def links(self, rows: Ints, is_known: Bools) -> tuple[Ints, Ints, Floats, Floats]:
        """From each of these rows to other tracks: the pairs, their likeness, and the nats that the edit adds."""
        by_start = np.argsort(self.spans_s[:, 0], kind="stable")
        starts_s, reach_s = self.spans_s[by_start, 0], np.maximum.accumulate(self.spans_s[by_start, 1])
        rows, found = rows[np.argsort(self.spans_s[rows, 0], kind="stable")], []
        # A block ends early where tracks are sparse, so that it stays near all of its rows.
        stretch = np.arange(len(rows)) // BLOCK_TRACKS + self.spans_s[rows, 0] // (4 * SCENE_S)
        for block in np.split(rows, np.flatnonzero(np.diff(stretch)) + 1):
            start_s, end_s = self.spans_s[block].T
            near = by_start[reach_s.searchsorted(start_s[0] - SCENE_S) : starts_s.searchsorted(end_s.max() + SCENE_S)]
            gap_s = np.maximum(start_s[:, None] - self.spans_s[near, 1], self.spans_s[near, 0] - end_s[:, None])
            likeness, room = self.person[block] @ self.person[near].T, self.scene[block] @ self.scene[near].T
            edit = -gap_s.clip(0) / FADING_S - OTHER_ROOM_NATS * (ONE_ROOM_LIKENESS - room).clip(0)
            worth = np.where((gap_s > SCENE_S) | (block[:, None] == near), -np.inf, NATS_A_UNIT * likeness + edit)
            ours, theirs = np.nonzero(_best(worth) | _best(np.where(is_known[near], worth, -np.inf)))
            in_place = overlap_of(self.boxes[block[ours]], self.boxes[near[theirs]]) > 0.2
            returns = in_place & (room[ours, theirs] > SET_UP_LIKENESS)
            found.append(
                (block[ours], near[theirs], likeness[ours, theirs], edit[ours, theirs] + SET_UP_NATS * returns)
            )
        first, second, likeness, edit = map(np.concatenate, zip(*found, strict=True))
        return first, second, likeness, edit


def _medians(values: Floats, group: Ints, groups: int) -> Floats:
    """The lower median of each group's values, or 0."""
    counts = np.bincount(group, minlength=groups)
    in_order = np.append(values[np.lexsort((values, group))], 0)
    return in_order[np.where(counts > 0, counts.cumsum() - counts // 2 - 1, -1)]


def _best(worth: Floats) -> Bools:
    least = np.partition(worth, at := max(worth.shape[1] - LINKS, 0))[:, [at]]
    best: Bools = (worth >= least) & np.isfinite(worth)
    return best
