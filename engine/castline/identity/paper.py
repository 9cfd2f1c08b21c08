"""The five methods of Aljundi et al., "Who's that Actor?" (arXiv 1611.09162), without all-pairs work.

The mean squared distance between two sets needs only each set's moments: the sum of its points, the sum of
their squared lengths, and their number.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from castline.choices import Cost, Method
from castline.identity.footage import NOBODY, Footage, joined
from castline.identity.profile import Profile
from castline.model.arrays import Faces, Floats, Ints
from castline_kernels.devices import CPU, Device
from castline_kernels.neighbours import run_distances

# A cost this far from the threshold counts as odds of e to 1. It orders tracks; it is not calibrated.
CONFIDENCE_SCALE = 0.08
# With no profile to shed outliers, one stranger taken in draws the rest, so hsl needs a stricter limit.
UNFILTERED_CAUTION = 1.12


@dataclass(frozen=True)
class Thresholds:
    """Squared distances between unit vectors: 2 - 2 cosine."""

    nearest: float
    average: float
    euclidean: float
    normalized: float
    """For a large cast. With k people the cost shrinks by (k - 1) / k, and so does this."""
    normalized_to_photos: float
    loose: float
    tight: float


THRESHOLDS = {
    "sface": Thresholds(
        nearest=1.15, average=1.43, euclidean=1.27, normalized=-0.42, normalized_to_photos=-0.36, loose=1.1, tight=0.3
    ),
    # Not measured: SFace's, moved by 0.2 for a model whose different people lie nearer to cosine 0.
    "arcface": Thresholds(
        nearest=1.35, average=1.6, euclidean=1.47, normalized=-0.42, normalized_to_photos=-0.36, loose=1.3, tight=0.3
    ),
}


def label_as_paper(
    footage: Footage,
    references: Sequence[Faces],
    method: Method,
    cost: Cost,
    thresholds: Thresholds,
    device: Device = CPU,
) -> tuple[Ints, Floats]:
    """Each track's person and confidence."""
    if method in ("1nn", "avg"):
        photos, first_photo = joined(references)
        costs = run_distances(
            footage.embeddings, footage.first_face, photos.embeddings, first_photo, mean=method == "avg", device=device
        )
        return _cheapest(costs, thresholds.average if method == "avg" else thresholds.nearest)
    # With one person the normalized cost is 0 for every track.
    normalized = cost == "normalized" and len(references) > 1
    clouds = _Clouds(footage, references, normalized=normalized)
    shrink = 1 - 1 / len(references)
    if method == "topten":
        # It moves every stranger into some cloud, so only the photos can still tell who is one.
        to_photos, person = clouds.costs().copy(), _top_tenths(clouds, len(footage))
        own_cost = to_photos[np.arange(len(person)), person]
        limit = thresholds.normalized_to_photos * shrink if normalized else thresholds.average
        return np.where(own_cost < limit, person, NOBODY), _confidence(own_cost, limit)
    limit = thresholds.normalized * shrink if normalized else thresholds.euclidean
    if normalized and method == "hsl":
        limit *= UNFILTERED_CAUTION
    profiles = [Profile(loose=thresholds.loose, tight=thresholds.tight) for _ in references]
    person = _hungarian_rounds(clouds, footage, limit, profiles if method == "hcsl" else None)
    costs = clouds.costs()
    margin = limit - np.where(person == NOBODY, costs.min(1), costs[np.arange(len(person)), person])
    return person, expit(np.where(person == NOBODY, -margin, margin) / CONFIDENCE_SCALE)


def _moments(points: Floats) -> Floats:
    return np.column_stack([points, np.square(points).sum(1), np.ones(len(points))])


class _Clouds:
    """Every person's cloud, and every track's distance to each."""

    def __init__(self, footage: Footage, references: Sequence[Faces], *, normalized: bool) -> None:
        self._normalized = normalized
        self.tracks = np.add.reduceat(_moments(footage.embeddings), footage.first_face)
        self._track_means = self.tracks[:, :-1] / self.tracks[:, -1:]
        self._photos = np.stack([_moments(faces.embeddings).sum(0) for faces in references])
        self.learned = np.zeros_like(self._photos)
        self._distances = np.empty((len(footage), len(references)))
        self.refresh(np.arange(len(references)))

    def refresh(self, people: Ints) -> None:
        """Call after changing `learned` for these people."""
        clouds = self._photos[people] + self.learned[people]
        means, tracks = clouds[:, :-1] / clouds[:, -1:], self._track_means
        self._distances[:, people] = tracks[:, -1:] + means[:, -1] - 2 * (tracks[:, :-1] @ means[:, :-1].T)

    def costs(self, tracks: Ints | slice = slice(None)) -> Floats:
        distances = self._distances[tracks]
        return distances - distances.mean(1, keepdims=True) if self._normalized else distances


def _confidence(cost: Floats, limit: float) -> Floats:
    confidence: Floats = expit(np.abs(limit - cost) / CONFIDENCE_SCALE)
    return confidence


def _cheapest(costs: Floats, limit: float) -> tuple[Ints, Floats]:
    return np.where(costs.min(1) < limit, costs.argmin(1), NOBODY), _confidence(costs.min(1), limit)


def _top_tenths(clouds: _Clouds, tracks: int) -> Ints:
    person = np.full(tracks, NOBODY)
    while len(remaining := np.flatnonzero(person == NOBODY)):
        costs = clouds.costs(remaining)
        cheapest = np.argsort(costs.min(1), kind="stable")[: math.ceil(len(remaining) / 10)]
        taken, people = remaining[cheapest], costs[cheapest].argmin(1)
        person[taken] = people
        np.add.at(clouds.learned, people, clouds.tracks[taken])
        clouds.refresh(np.unique(people))
    return person


def _hungarian_rounds(clouds: _Clouds, footage: Footage, limit: float, profiles: list[Profile] | None) -> Ints:
    person = np.full(len(footage), NOBODY)
    while len(remaining := np.flatnonzero(person == NOBODY)):
        costs = clouds.costs(remaining)
        rows, people = linear_sum_assignment(costs)
        cheap = costs[rows, people] < limit
        taken, people = remaining[rows[cheap]], people[cheap]
        if not len(taken):
            break
        person[taken] = people
        for track, who in zip(taken.tolist(), people.tolist(), strict=True):
            if profiles is None:
                clouds.learned[who] += clouds.tracks[track]
                continue
            faces = slice(footage.first_face[track], footage.first_face[track] + footage.face_counts[track])
            profiles[who].add(footage.embeddings[faces], footage.seconds[faces])
            clouds.learned[who] = sum(_moments(part).sum(0) for part in profiles[who].representatives())
        clouds.refresh(people)
    return person
