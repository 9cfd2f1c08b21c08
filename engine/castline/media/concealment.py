"""Tells real frames from those that a decoder made up out of older pictures, to hide damage."""

from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum, auto

import av
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

# Some encoders write nothing but B-frames.
MAX_HELD_FRAMES = 8


class Mishap(Enum):
    SKIPPED = auto()
    """A packet was kept from the decoder, which is empty and starts again at a keyframe."""
    FAILED = auto()
    """The decoder refused a packet, and goes on with what it has."""


def vetted(
    decoded: Iterable[av.VideoFrame | Mishap], decoder: VideoCodecContext
) -> Iterator[tuple[av.VideoFrame | Mishap, bool]]:
    """Each item, in order, with whether it is a real frame."""
    held: deque[av.VideoFrame] = deque()
    is_tainted, older_frames = False, 0
    for item in decoded:
        if item is Mishap.SKIPPED:
            is_tainted, older_frames = False, 0
        elif item is Mishap.FAILED:
            # A keyframe that was already waiting in the decoder is no fresh start.
            is_tainted, older_frames = True, decoder.reorder_depth
        else:
            is_tainted = item.is_corrupt or (is_tainted and (older_frames > 0 or not item.key_frame))
            older_frames -= 1
        is_real = isinstance(item, av.VideoFrame) and not is_tainted
        # A B-frame is shown before a frame that it is built from, so it waits for that one's verdict.
        if is_real and isinstance(item, av.VideoFrame) and item.pict_type == PictureType.B:
            held.append(item)
            if len(held) > MAX_HELD_FRAMES:
                yield held.popleft(), True
            continue
        while held:
            yield held.popleft(), not is_tainted
        yield item, is_real
    yield from ((frame, True) for frame in held)
