"""Sums up each person in some footage as an exemplar, to help label other footage."""

from collections.abc import Hashable, Sequence

import numpy as np

from castline.identity.clouds import Summary
from castline.identity.footage import Footage, membership
from castline.model.arrays import Floats, unit
from castline.model.evidence import Constraint, Evidence, Exemplar, Label
from castline.model.tracks import Track

# A poorer summary could be anyone.
LEAST_RELIABILITY = 0.5


def exemplars_of(evidence: Evidence, labels: Sequence[Label]) -> list[tuple[Label, Exemplar]]:
    """One for each name given, each name computed, each stranger and each track of neither, with its label."""
    seen = [(track, label) for track, label in zip(evidence.tracks, labels, strict=True) if track.faces]
    if not seen:
        return []
    tracks = [track for track, _ in seen]
    given = [evidence.constraints.get(track.id, Constraint()).person for track in tracks]
    keys = [
        row if label.person is None and not label.stranger else (label.person, label.stranger, given[row])
        for row, (_, label) in enumerate(seen)
    ]
    numbers: dict[Hashable, int] = {}
    owner = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    members = membership(owner, len(numbers))
    summary = Summary.of(members @ Summary.of_tracks(Footage.of(tracks)).clouds())
    strengths, exemplars = summary.strengths().tolist(), []
    for number, rows in enumerate(np.split(members.indices, members.indptr[1:-1])):
        if summary.reliability[number] >= LEAST_RELIABILITY:
            seconds = sum(tracks[row].end_s - tracks[row].start_s for row in rows)
            face = summary.direction[number], strengths[number], seconds
            exemplars.append((seen[rows[0]][1], Exemplar(*face, given[rows[0]], [tracks[row].id for row in rows])))
    return exemplars


def search_vectors(tracks: Sequence[Track], labels: Sequence[Label]) -> Floats:
    """Each track's face, half-way to that of its person in this video, so a photo also finds profiles and blur."""
    summary, numbers = Summary.of_tracks(Footage.of(tracks)), dict[Hashable, int]()
    keys = [
        (label.person, label.stranger) if label.person is not None or label.stranger else row
        for row, label in enumerate(labels)
    ]
    owner = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    person = Summary.of(membership(owner, len(numbers)) @ summary.clouds()).direction[owner]
    return unit(summary.direction * summary.reliability[:, None] + person)
