"""Chooses the frames to search for faces, and the stretch of time that each stands for."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

from castline.media.reader import Frame
from castline.model.segments import Change, segment_of


class Bound(NamedTuple):
    """What follows a segment."""

    until: int | None
    """The segment of the next frame, or None at the video's end."""
    is_cut: bool


@dataclass(slots=True)
class Sample:
    frame: Frame
    change: Change
    """A segment's first sample counts as a cut, so nothing in a segment depends on earlier frames."""
    start_s: float
    """The cut, or half-way back to the previous sample. Likewise `end_s`."""
    end_s: float
    bound: Bound | None = None
    """Set on a segment's last sample."""
    is_survey: bool = False
    """It is searched for bodies too."""


def choose_samples(
    frames: Iterable[tuple[Frame, Change | None]], every_s: float, survey_every_s: float = 0
) -> Iterator[Sample]:
    """A sample about `every_s` apart, at each change, and at both ends of each shot and segment.

    A shot's first is a survey, and so is the first one after each `survey_every_s`.
    """
    last: Sample | None = None
    seen_until_s = surveyed_s = 0.0
    for current, following in pairwise(chain(frames, [None])):
        assert current is not None
        frame, change = current
        segment = segment_of(frame.time_s)
        if last and segment != segment_of(last.frame.time_s):
            last.bound = Bound(segment, change is Change.CUT)
        change = Change.CUT if not last or last.bound else change or Change.NONE
        waited_s = frame.time_s - last.frame.time_s if last else math.inf
        if following is None or following[1] is Change.CUT or segment_of(following[0].time_s) != segment:
            due = waited_s >= every_s / 2
        else:
            # A quick second sample after a cut gives each face's speed before a fast one gets away.
            fresh = last is not None and last.change is Change.CUT
            # This frame is due if the next would be later than this one is early.
            due = waited_s + (following[0].time_s - frame.time_s) / 2 >= every_s / (3 if fresh else 1)
        if change or due:
            sample = Sample(frame, change, frame.time_s, frame.end_s)
            if change is Change.CUT or frame.time_s - surveyed_s >= survey_every_s:
                sample.is_survey, surveyed_s = True, frame.time_s
            if last:
                if not change:
                    # A frame that is held for long is on screen until the next, not half-way to it.
                    halfway_s = (last.frame.end_s + frame.time_s) / 2
                    sample.start_s = min(max(halfway_s, frame.time_s - every_s), frame.time_s)
                last.end_s = min(seen_until_s, sample.start_s) if frame.after_damage else sample.start_s
                yield last
            last = sample
        seen_until_s = frame.end_s
    if last:
        last.end_s, last.bound = seen_until_s, Bound(None, True)
        yield last
