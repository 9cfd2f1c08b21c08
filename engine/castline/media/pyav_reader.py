"""Decoding with PyAV."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, islice

import av

from castline.errors import DecoderFault
from castline.media.clock import Clock
from castline.media.concealment import Mishap, vetted
from castline.media.dropping import FrameDropper
from castline.media.pixels import FramePixels
from castline.media.probe import Packet, clock_may_restart
from castline.media.reader import Frame, VideoReader
from castline.media.surfaces import Surface

SEEK_MARGIN_S = 2.0


class PyAVReader(VideoReader):
    def _decode(self, step_s: float, start_s: float) -> Generator[Frame, None, None]:
        source, stream, delay = self.source, self._stream, self.source.decoding_delay
        tick_s = float(stream.time_base or 0)
        has_sought = start_s > SEEK_MARGIN_S and source.may_seek and self._seek_before(start_s)
        clock = Clock(source.start_s, may_restart=clock_may_restart(self._container) and not has_sought)
        damaged = False
        for frame, is_real in vetted(self._decoded(FrameDropper(stream, source, step_s), has_sought), stream.cctx):
            if not is_real:
                self._report_damage(f"damaged after {self.end_s:.1f} s")
                damaged = True
            if not isinstance(frame, av.VideoFrame):
                clock.skip(source.frame_s if frame is Mishap.SKIPPED else 0)
                continue
            stamp = frame.pts
            if delay is not None:
                stamp = None if frame.dts is None else frame.dts - delay
            length_s = frame.duration * tick_s if frame.duration > 0 else source.frame_s
            if not is_real:
                clock.skip(length_s)
                continue
            time_s, end_s = clock.place(None if stamp is None else stamp * tick_s, length_s)
            turn, device = source.orientation, source.device
            pixels = Surface(frame, turn, device) if device.is_gpu else FramePixels(frame, turn)
            yield Frame(time_s, end_s, pixels, after_damage=damaged)
            damaged = False

    def _seek_before(self, start_s: float) -> bool:
        """Whether the container has moved. A faulty index can lead too far, so this checks where it lands."""
        source, stream = self.source, self._stream
        tick_s, back_s, has_sought = float(stream.time_base or 0), SEEK_MARGIN_S, False
        while True:
            with suppress(av.FFmpegError):
                self._container.seek(int((source.start_s + max(start_s - back_s, 0)) / tick_s), stream=stream)
                self._first_packets, has_sought = [], True
                if not source.stamps_are_times:
                    return True
                self._first_packets = list(islice(self._container.demux(stream), 1))
                if any(p.pts is not None and p.pts * tick_s - source.start_s <= start_s for p in self._first_packets):
                    return True
            if back_s >= start_s:
                return has_sought
            back_s *= 8

    def _decoded(self, dropper: FrameDropper, has_sought: bool) -> Iterator[av.VideoFrame | Mishap]:
        """Frames in display order."""
        awaits_keyframe = False
        packets = self._packets()
        if has_sought and not self.source.stamps_are_times:  # Seeking in a file with no index lands on any packet.
            packets = dropwhile(lambda checked: not checked[0].is_keyframe, packets)
        try:
            for packet, is_sound in dropper.without_tails(packets):
                if not is_sound and not awaits_keyframe:
                    yield from self._empty_decoder()
                awaits_keyframe = not is_sound or (awaits_keyframe and not packet.is_keyframe)
                if awaits_keyframe:
                    yield Mishap.SKIPPED
                    continue
                dropper.brief_decoder(packet)
                yield from self._frames_from(packet)
                if not packet.size and packet.dts is None:  # The end, which probing may already have met.
                    return
        except av.FFmpegError:
            yield from self._empty_decoder()
            yield Mishap.SKIPPED

    def _empty_decoder(self) -> Iterator[av.VideoFrame | Mishap]:
        """Leaves it no old picture to paint with, at the same place however many threads it has."""
        context, rest = self._stream.cctx, self._frames_from(None)
        # The last few were waiting for frames that come before them, and are now lost.
        in_order = len(rest) - context.reorder_depth
        for position, item in enumerate(rest):
            is_stray = position >= in_order and isinstance(item, av.VideoFrame) and not item.is_corrupt
            yield Mishap.SKIPPED if is_stray else item
        context.flush_buffers()

    def _frames_from(self, packet: "Packet | None") -> Sequence[av.VideoFrame | Mishap]:
        try:
            return self._stream.decode(packet)
        except MemoryError:  # No damage, so another attempt may succeed.
            raise
        except av.FFmpegError as error:
            if self.source.device.is_gpu:  # The card fails in the same way whether it or the file is at fault.
                raise DecoderFault(error.strerror) from None
            return [Mishap.FAILED]
