"""Finds the damage that shows in a video's packets, much of which a decoder paints over without a word."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

import av

from castline.media.clock import RESTART_LEAP_S
from castline.media.nal import NAL_CODECS, NalFormat
from castline.media.probe import Packet, VideoSource, clock_may_restart

# Encoders escape runs of zeros, so one that leads to no start code is a hole.
ZEROS = b"\0\0\0"
ZERO_RUN = re.compile(ZEROS + b"[^\0\1]")
# More than Matroska's headers take between two packets.
MATROSKA_HEADER_BYTES = 256


class DamageFinder:
    def __init__(self, stream: av.VideoStream, source: VideoSource, *, wary: bool) -> None:
        """`wary` also counts zeros that end a picture, which a few sound files have as padding."""
        container, context = stream.container, stream.cctx
        self._source, self._wary = source, wary
        self._tick_s = float(stream.time_base or 0)
        self._is_matroska = "matroska" in container.format.name
        self._may_restart = clock_may_restart(container)
        self._nal = NalFormat(context) if context.name in NAL_CODECS else None

    def check(self, first: list[Packet], rest: Iterable["av.Packet[Any]"]) -> Iterator[tuple[Packet, bool]]:
        """The video's packets, each with whether it is sound. `rest` holds the packets of all streams."""
        held: tuple[Packet, bool] | None = None
        end_s = 0.0
        for packet, follows_loss in chain(zip(first, repeat(False)), self._with_losses(rest)):
            is_broken = self._is_broken(packet)
            if packet.pts is not None:
                end_s = max(end_s, (packet.pts + (packet.duration or 0)) * self._tick_s - self._source.start_s)
            elif self._is_matroska and not packet.size:  # Its demuxer meets damage near the end as if it were the end.
                follows_loss = self._source.ends_early(end_s)
            if held:
                # A hole begins in the packet before the one where it shows.
                yield held[0], held[1] and not (is_broken or follows_loss)
            held = packet, not is_broken
        if held:
            yield held

    def _with_losses(self, packets: Iterable["av.Packet[Any]"]) -> Iterator[tuple[Packet, bool]]:
        """A leap in time is a pause, unless bytes went missing there too."""
        position, read_to, latest_s = None, math.inf, None
        suspected = 0
        for packet in packets:
            if self._is_matroska and packet.pos is not None:
                if packet.pos != position:  # Laced packets share a position.
                    suspected = max(suspected, packet.pos - read_to > MATROSKA_HEADER_BYTES)
                    position = read_to = packet.pos
                read_to += packet.size + sum(extra.data_size for extra in packet.iter_sidedata())
            if packet.stream_index != self._source.stream_index:
                continue
            if packet.is_corrupt:
                suspected = 3  # MPEG's parsers pass the flag on a packet or two early.
            stamp = packet.dts if self._may_restart else packet.pts
            leap_s = 0.0
            if stamp is not None:
                leap_s = 0.0 if latest_s is None else stamp * self._tick_s - latest_s
                if leap_s >= 0 or self._may_restart or packet.is_keyframe:
                    latest_s = stamp * self._tick_s
            is_restart = self._may_restart and leap_s > RESTART_LEAP_S
            yield packet, suspected > 0 and leap_s > 1.75 * self._source.frame_s and not is_restart
            suspected -= 1

    def _is_broken(self, packet: Packet) -> bool:
        # In a transport stream the flag also marks where two sound recordings were joined.
        if packet.is_corrupt and not self._may_restart:
            return True
        if not (self._nal and packet.size):
            return False
        units = self._nal.units(bytes(packet))
        return units is None or any(
            ZERO_RUN.search(unit) or (self._wary and unit.endswith(ZEROS))
            for unit in units
            if unit and unit[0] in self._nal.picture_headers
        )
