"""Turns a stream's timestamps into the times that a player shows."""

import math

# As in FFmpeg: in a container whose clock may restart, a leap of more than this is a restart, not a pause.
RESTART_LEAP_S = 10.0
# A step back of less than this is a repeated or misplaced stamp, which must not shift all that follows.
JITTER_S = 0.25


class Clock:
    def __init__(self, start_s: float, *, may_restart: bool) -> None:
        self._offset_s = -start_s
        self._max_leap_s = RESTART_LEAP_S if may_restart else math.inf
        self._time_s = -math.inf
        self._end_s = 0.0

    def skip(self, length_s: float) -> None:
        """Let time pass for a frame that is not shown."""
        self._end_s += length_s

    def place(self, stamp_s: float | None, length_s: float) -> tuple[float, float]:
        """The start and end of the next frame. Starts always increase."""
        if stamp_s is None:
            time_s = self._end_s
        else:
            time_s = max(stamp_s + self._offset_s, 0.0)
            if 0 <= self._time_s - time_s < JITTER_S:
                time_s = self._time_s + 1e-6
            elif time_s < self._time_s or time_s - self._end_s > self._max_leap_s:
                time_s = self._end_s
                self._offset_s = time_s - stamp_s
        self._time_s, self._end_s = time_s, time_s + length_s
        return self._time_s, self._end_s
