"""Tracks in the MOTChallenge text format, with a box on every frame."""

from contextlib import suppress

import av
import numpy as np

from castline.media.probe import open_container
from castline.model.arrays import Floats
from castline.model.results import Result
from castline.outputs.boxes import MovingBox
from castline.outputs.source import Source

ROW = "%d,%d,%.1f,%.1f,%.1f,%.1f,%.4f,-1,-1,-1\n"


def mot(result: Result, source: Source) -> str:
    times_s = _frame_times_s(source, result.video.duration_s)
    tables = [np.empty((0, 7))]
    for track in result.tracks:
        box = MovingBox.of(track)
        frames = np.arange(*np.searchsorted(times_s, [box.start_s, box.end_s]))
        left, top, right, bottom = box.at(times_s[frames])
        # The format counts frames and pixels from 1.
        columns = frames + 1, track.id, left + 1, top + 1, right - left, bottom - top, track.confidence
        tables.append(np.column_stack(np.broadcast_arrays(*columns)))
    table = np.concatenate(tables)
    return "".join(ROW % tuple(row.tolist()) for row in table[np.lexsort((table[:, 1], table[:, 0]))])


def _frame_times_s(source: Source, duration_s: float) -> Floats:
    """Packets give them without decoding, and at a variable rate too."""
    if not source.video.stamps_are_times:
        return np.arange(source.picture_start_s, duration_s, source.video.frame_s)
    times_s = []
    with open_container(source.path) as container, suppress(av.FFmpegError):
        for packet in container.demux(container.streams[source.video.stream_index]):
            if packet.size and packet.pts is not None and not packet.is_discard:
                times_s.append(packet.pts * float(packet.time_base) - source.video.start_s)
    return np.sort(times_s)
