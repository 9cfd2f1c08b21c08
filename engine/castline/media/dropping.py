"""Chooses the frames that need not be decoded: nothing kept is built from them, and their neighbours are close."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import av

from castline.media.nal import NAL_CODECS, NalFormat
from castline.media.probe import Packet, VideoSource

# Besides codecs that have nothing but keyframes, these refer to nothing from before one.
CLOSED_CODECS = ("ffv1", "vp8", "vp9", "av1")
PROGRESSIVE = 1


class FrameDropper:
    def __init__(self, stream: av.VideoStream, source: VideoSource, step_s: float) -> None:
        """The frames that it keeps are at most `step_s` apart, unless the video's own are further."""
        self._decoder, self._tick_s = stream.cctx, float(stream.time_base or 0)
        # AVI does not say when a reordered frame is shown.
        is_ordered = source.decoding_delay is None or (not source.decoding_delay and stream.cctx.name not in NAL_CODECS)
        self._step_ticks = step_s / self._tick_s if is_ordered else 0
        self._marks_unneeded_frames = self._has_nonreference_frames()
        self._earlier_anchor = self._later_anchor = -math.inf

    def _has_nonreference_frames(self) -> bool:
        """Whether nothing depends on a frame marked non-reference. In HEVC, a higher temporal layer can."""
        if self._decoder.name == "hevc":
            header = self._decoder.extradata or b""
            return header[:1] == b"\1" and len(header) > 21 and header[21] >> 3 & 7 == 1
        return self._decoder.name in ("h264", "mpeg2video")

    def brief_decoder(self, packet: Packet) -> None:
        """Call before decoding each packet. A frame stored after both of its neighbours in time may be skipped."""
        between = packet.pts is not None and self._earlier_anchor < packet.pts < self._later_anchor
        if not between and packet.pts is not None:
            self._earlier_anchor, self._later_anchor = self._later_anchor, packet.pts
        is_spare = between and self._later_anchor - self._earlier_anchor <= self._step_ticks
        self._decoder.skip_frame = "NONREF" if is_spare and self._marks_unneeded_frames else "DEFAULT"

    def without_tails(self, packets: Iterator[tuple[Packet, bool]]) -> Iterator[tuple[Packet, bool]]:
        """Leaves out the last packets before each fresh start. Each packet comes with whether it is sound."""
        decoder = self._decoder
        if not self._step_ticks:
            return packets
        if decoder.codec.intra_only or decoder.codec.canonical_name in CLOSED_CODECS:
            return self._trimmed(packets, lambda _: True)
        if decoder.name in NAL_CODECS and decoder.field_order <= PROGRESSIVE:  # Otherwise a packet can be half a frame.
            units = NalFormat(decoder)
            return self._trimmed(packets, lambda keyframe: units.is_idr(bytes(keyframe)))
        return packets

    def _trimmed(
        self, packets: Iterable[tuple[Packet, bool]], starts_afresh: Callable[[Packet], bool]
    ) -> Iterator[tuple[Packet, bool]]:
        held: deque[tuple[int, Packet]] = deque()  # In time order. The first is kept, and the others may yet go.
        for packet, is_sound in packets:
            stamp = packet.pts if is_sound and not packet.is_discard else None
            while held and not (stamp is not None and held[-1][0] < stamp <= held[0][0] + self._step_ticks):
                yield held.popleft()[1], True
            if stamp is None:
                yield packet, is_sound
                continue
            if held and packet.is_keyframe and starts_afresh(packet):
                kept, previous_stamp = held[0], held[-1][0]
                held.clear()
                # Counting starts again each second, so that the same frames are kept wherever reading began.
                if previous_stamp * self._tick_s // 1 == stamp * self._tick_s // 1:
                    held.append(kept)
                else:
                    yield kept[1], True
            held.append((stamp, packet))
        yield from ((packet, True) for _, packet in held)
