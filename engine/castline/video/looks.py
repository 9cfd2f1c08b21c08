"""Chooses the frames to look at for faces, and the stretch of time that each stands for."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from castline.video.reader import Frame
from castline.video.shots import Change, CutFinder

# A checkpoint falls on the first cut after the shorter time, or without one, just short of a minute.
CHECKPOINT_AT_CUT_S = 30.0
CHECKPOINT_ANYWAY_S = 59.0


@dataclass(slots=True)
class Look:
    frame: Frame
    change: Change
    is_checkpoint: bool
    """Nothing from here on depends on earlier frames, so work can resume here with the same result."""
    start_s: float
    """The cut, or half-way back to the previous look. Likewise `end_s`."""
    end_s: float

    @property
    def starts_afresh(self) -> bool:
        return self.change is Change.CUT or self.is_checkpoint


def _candidates(finder: CutFinder) -> Iterator[Look]:
    checkpoint_s = None
    for frame, change in finder:
        checkpoint_s = frame.time_s if checkpoint_s is None else checkpoint_s
        due_s = CHECKPOINT_AT_CUT_S if change is Change.CUT else CHECKPOINT_ANYWAY_S
        if is_checkpoint := change is not None and frame.time_s - checkpoint_s >= due_s:
            checkpoint_s = frame.time_s
            finder.forget(frame)
        yield Look(frame, change or Change.NONE, is_checkpoint, frame.time_s, frame.end_s)


def choose_looks(frames: Iterable[Frame], every_s: float, *, step_s: float = 0, batch: int = 1) -> Iterator[Look]:
    """A look about `every_s` apart, and at both ends of each shot. The options are those of `CutFinder`."""
    last: Look | None = None
    seen_until_s = 0.0
    for look, following in pairwise(chain(_candidates(CutFinder(frames, batch, step_s)), [None])):
        assert look is not None
        frame = look.frame
        waited_s = frame.time_s - last.frame.time_s if last else math.inf
        if following is None or following.change is Change.CUT:
            due = waited_s >= every_s / 2
        else:
            # A quick second look after a cut gives each face's speed before a fast one gets away.
            fresh = last is not None and last.starts_afresh
            # This frame is due if the next would be later than this one is early.
            due = waited_s + (following.frame.time_s - frame.time_s) / 2 >= every_s / (3 if fresh else 1)
        abrupt = look.change or look.is_checkpoint
        if abrupt or due:
            if last:
                if not abrupt:
                    # A frame that is held for long is on screen until the next, not half-way to it.
                    halfway_s = (last.frame.end_s + frame.time_s) / 2
                    look.start_s = min(max(halfway_s, frame.time_s - every_s), frame.time_s)
                last.end_s = min(seen_until_s, look.start_s) if frame.after_damage else look.start_s
                yield last
            last = look
        seen_until_s = frame.end_s
    if last:
        last.end_s = seen_until_s
        yield last
