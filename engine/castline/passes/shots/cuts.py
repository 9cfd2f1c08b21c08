"""Finds shot changes by comparing frames' colour histograms, region by region."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from castline.media.reader import Frame
from castline.model.segments import Change, segment_of
from castline.passes.shots.dissolves import DissolveFinder
from castline.passes.shots.thumbnails import Thumbnail, skimmed, thumbnails_of

# Both are shares of the picture that change bin, over and above what recent motion changes.
CUT_RISE = 0.15
SOFT_CUT_RISE = 0.05
RECENT_FRAMES = 6
USUAL_MOTION = 0.1
# Motion changes the picture by this power of the time that passes, up to this time.
MOTION_GROWTH, MOTION_S = 0.4, 0.2
# A picture that is back within this time was interrupted, not cut.
FLASH_S = 0.25


class CutFinder:
    """Gives each frame with how it differs from the one before, or with None if it was passed over.

    It compares frames about `step_s` apart, and those between only where something happened. About `batch` frames are
    taken at a time. A segment's first frame is compared with the one before it, and nothing earlier counts after that.
    """

    def __init__(self, frames: Iterable[Frame], batch: int = 1, step_s: float = 0) -> None:
        self._source, self._step_s = skimmed(frames, batch, step_s), step_s
        self._ahead: deque[Thumbnail] = deque()

    def _restart(self, first: Frame) -> None:
        """Go on as if the video began at this frame."""
        self._recent = deque([USUAL_MOTION] * 2, RECENT_FRAMES)
        self._recent_gaps_s: deque[float] = deque(maxlen=RECENT_FRAMES)
        self._dissolves = DissolveFinder()
        self._flash_frames = 0
        self._began_s = first.time_s

    def __iter__(self) -> Iterator[tuple[Frame, Change | None]]:
        last = None
        while now := self._next(last):
            yield from ((frame, None) for frame in now.passed)
            if last is None or now.frame.after_damage:
                self._restart(now.frame)
                yield now.frame, Change.CUT
            else:
                yield now.frame, self._change(last, now)
                if segment_of(now.frame.time_s) != segment_of(last.frame.time_s):
                    self._restart(now.frame)
            last = now

    def _next(self, last: Thumbnail | None) -> Thumbnail | None:
        if not self._ahead:
            now = next(self._source, None)
            if not (last and now and now.passed):
                return now
            # Reading that began earlier may have gone this far ahead to check a flash, and passed over nothing.
            is_early = last.frame.time_s <= self._began_s + FLASH_S + 2 * self._step_s
            if not is_early and now.distance(last) - self._motion(last, now) <= SOFT_CUT_RISE:
                return now
            self._queue(now)
        return self._ahead.popleft()

    def _queue(self, thumbnail: Thumbnail) -> None:
        """With each of the frames that it passed."""
        if thumbnail.passed:
            self._ahead.extend(thumbnails_of([[frame] for frame in thumbnail.passed]))
        self._ahead.append(replace(thumbnail, passed=()))

    def _motion(self, last: Thumbnail, now: Thumbnail) -> float:
        """The distance that these two would have if nothing happened."""
        gap_s = min(now.frame.time_s - last.frame.time_s, MOTION_S)
        longest_s = max(self._recent_gaps_s, default=0)
        growth: float = (gap_s / longest_s) ** MOTION_GROWTH if 0 < longest_s < gap_s else 1
        # The second largest ignores one earlier cut, and the repeated frames of a rate conversion.
        return sorted(self._recent)[-2] * growth

    def _change(self, last: Thumbnail, now: Thumbnail) -> Change:
        distance, motion = now.distance(last), self._motion(last, now)
        if not self._flash_frames and distance - motion > CUT_RISE:
            self._flash_frames = self._flash_length(last, now, min(motion + CUT_RISE, distance / 2))
        if self._flash_frames:
            self._flash_frames -= 1
            return Change.SOFT_CUT if distance - motion > SOFT_CUT_RISE else Change.NONE
        self._recent.append(distance)
        self._recent_gaps_s.append(now.frame.time_s - last.frame.time_s)
        if self._dissolves.is_due(now.frame.time_s, now.pixels, now.lit) or distance - motion > CUT_RISE:
            return Change.CUT
        return Change.SOFT_CUT if distance - motion > SOFT_CUT_RISE else Change.NONE

    def _flash_length(self, before: Thumbnail, first: Thumbnail, tolerance: float) -> int:
        """In frames, with the one where the picture is back; 0 if it does not come back."""
        count, latest = 1, first
        while latest.frame.end_s - first.frame.time_s <= FLASH_S:
            if count > len(self._ahead) and (following := next(self._source, None)):
                self._queue(following)
            if count > len(self._ahead) or (latest := self._ahead[count - 1]).frame.after_damage:
                break
            count += 1
            if latest.distance(before) <= tolerance:
                return count
        return 0
