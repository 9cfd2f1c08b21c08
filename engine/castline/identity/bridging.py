"""Keeps a person on screen through the moments of a shot in which nothing of them was found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from castline.model.evidence import Label
from castline.model.tracks import Track

# Somebody who is back within this time, and this many head heights of where they were, had only bent or been covered.
BRIDGED_S, BRIDGED_HEIGHTS = 2.0, 2.0


def bridged(tracks: Sequence[Track], labels: Sequence[Label]) -> list[Track]:
    """The same tracks, each lasting until its person's next one where that follows closely."""
    longer, latest = list(tracks), dict[tuple[int | None, str | None, int], int]()
    for row in sorted(range(len(tracks)), key=lambda row: tracks[row].start_s):
        track, label = tracks[row], labels[row]
        # A track with no colours comes from an analysis that counted faces alone.
        if not track.appearances or label.is_still or (label.person is None and not label.stranger):
            continue
        before = latest.setdefault(key := (label.person, label.stranger, track.shot), row)
        if 0 < track.start_s - tracks[before].end_s <= BRIDGED_S and _is_near(tracks[before], track):
            longer[before] = replace(tracks[before], end_s=track.start_s)
        if track.end_s > tracks[before].end_s:
            latest[key] = row
    return longer


def _is_near(earlier: Track, later: Track) -> bool:
    left, came = earlier.boxes[-1, 1:], later.boxes[0, 1:]
    return bool(np.abs(left - came).max() <= BRIDGED_HEIGHTS * (left[3] - left[1]))
