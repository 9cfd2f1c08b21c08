"""Decoding with Decord."""

from bisect import bisect_left
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from PIL import Image

from castline.errors import VideoError
from castline.imports import hiding
from castline.media.probe import Packet, VideoSource, clock_may_restart
from castline.media.reader import Frame, VideoReader
from castline.model.arrays import Bytes, Ints
from castline.parallel import worker_count

# Decord loads every NVIDIA library that it finds into the global namespace. That takes 600 MB, and one of
# them replaces the BLAS functions under faiss, which then crashes.
with hiding("nvidia"):
    import decord

DECORD_ERRORS = (decord.DECORDError, decord.DECORDLimitReachedError, RuntimeError, StopIteration)
# Skipping is blind to where the encoder saw a cut, so it uses only part of the step allowed.
SKIP_SHARE = 0.6


class DecordReader(VideoReader):
    """Decord counts frames and keeps no true times, so they come from the container's packets."""

    def __init__(self, container: InputContainer, source: VideoSource, first_packets: list[Packet]) -> None:
        super().__init__(container, source, first_packets)
        path = source.location
        if not (isinstance(path, Path) and path.is_file()):
            raise self._refusal("it is a stream")
        if source.orientation.mirrored:
            raise self._refusal("it is stored mirrored")
        if container.format.name == "avi":
            raise self._refusal("AVI has no display timestamps")
        if clock_may_restart(container):
            raise self._refusal("it loses the start of MPEG transport and program streams")
        if container.streams.best("video") is not self._stream:
            raise self._refusal("it would take another video stream")
        self._spans = self._frame_spans()
        decord.logging.set_level(decord.logging.QUIET)
        try:
            # Without fault_tol, Decord repeats an older frame over damage and says nothing.
            self._video = decord.VideoReader(str(path.absolute()), num_threads=worker_count(), fault_tol=1)
        except (*DECORD_ERRORS, UnicodeError):
            raise self._refusal("it does not open") from None
        if len(self._video) != len(self._spans):
            raise self._refusal(f"it counts {len(self._video)} frames of {len(self._spans)}")

    def _refusal(self, reason: str) -> VideoError:
        return VideoError(f"{self.source.location}: Decord cannot read this correctly ({reason}); use --decoder pyav")

    def _frame_spans(self) -> list[tuple[float, float]]:
        tick_s = float(self._stream.time_base or 0)
        spans = []
        try:
            for packet, is_sound in self._packets(wary=True):
                if not is_sound:
                    raise self._refusal("it is damaged")
                if not packet.size:
                    continue
                if packet.pts is None or packet.is_discard:
                    raise self._refusal("some frames have no time or are hidden by an edit list")
                time_s = max(packet.pts * tick_s - self.source.start_s, 0)
                spans.append((time_s, time_s + ((packet.duration or 0) * tick_s or self.source.frame_s)))
        except av.FFmpegError:
            raise self._refusal("its container is damaged") from None
        if len({time_s for time_s, _ in spans}) < len(spans):
            raise self._refusal("some frames share a time")
        return sorted(spans)

    def _decode(self, step_s: float, start_s: float) -> Generator[Frame, None, None]:
        first, last_s = bisect_left(self._spans, (start_s,)), start_s
        try:
            if first:
                self._video.seek_accurate(first)
            for index in range(first, len(self._spans)):
                # Decord converts every frame that it hands over, and none that it skips.
                if first < index and self._is_spare(index, last_s, step_s):
                    self._video.skip_frames(1)
                    continue
                last_s, end_s = self._spans[index]
                yield Frame(last_s, end_s, _Pixels(_unpadded(self._video.next().asnumpy())))
        except DECORD_ERRORS:
            # Decord reads ahead and paints over damage, so there is no telling which frames before this were real.
            raise self._refusal("it fails to decode a frame") from None

    def _is_spare(self, index: int, last_kept_s: float, step_s: float) -> bool:
        # Each second's first frame is kept, so that the same frames are kept wherever reading began.
        if index == len(self._spans) - 1 or self._spans[index][0] // 1 != last_kept_s // 1:
            return False
        return self._spans[index + 1][0] - last_kept_s <= step_s * SKIP_SHARE


def _unpadded(array: Bytes) -> Bytes:
    """At some widths, such as 96, Decord takes the padding of its RGB rows for a fourth channel."""
    height, width, _ = array.shape
    return array.reshape(height, -1)[:, : width * 3].reshape(height, width, 3)


@dataclass(frozen=True, slots=True)
class _Pixels:
    picture: Bytes

    def __call__(self, width: int, height: int, *, rough: bool = False) -> Bytes:
        rows, columns, _ = self.picture.shape
        if (rows, columns) == (height, width):
            return self.picture
        if rough:
            return self.picture[_middles(rows, height)[:, None], _middles(columns, width)]
        return np.array(Image.fromarray(self.picture).resize((width, height), Image.Resampling.BILINEAR, None, 1))


def _middles(length: int, parts: int) -> Ints:
    return np.arange(1, 2 * parts, 2) * length // (2 * parts)
