"""Fits decoded frames to a movie's size and colours. They stay in YUV, since a trip through RGB doubles the cost."""

import threading
from dataclasses import dataclass, field
from typing import Any, Self

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from castline.errors import VideoError
from castline.media.pixels import UNSPECIFIED, make_convertible
from castline.media.probe import Orientation, Transfer, VideoSource
from castline.model.arrays import Bytes
from castline.outputs.source import Source

# FFmpeg's numbers for colour matrices.
BT709, BT601 = 1, (5, 6)
BLACK = (16, 128, 128)

# Its colour table takes two seconds to build, so one preview leaves it for the next.
_hdr_converter, _hdr_lock = VideoReformatter(), threading.Lock()


def planes_of(frame: av.VideoFrame) -> list[Bytes]:
    """Views of Y, U and V. The last two have half as many rows and columns."""
    return [
        np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)[:, : plane.width]
        for plane in frame.planes
    ]


def _even(pixels: float) -> int:
    return max(2, int(pixels + 1) // 2 * 2)


@dataclass(frozen=True)
class Canvas:
    width: int
    height: int
    colorspace: int
    frame_s: float
    _converter: VideoReformatter = field(default_factory=VideoReformatter)

    @classmethod
    def like(cls, source: Source, max_height: int | None = None) -> Self:
        """As the source is displayed, with the even sides that 4:2:0 colour needs."""
        video = source.video
        scale = min(1, (max_height or video.height) / video.height)
        colorspace = source.colorspace if source.colorspace in (UNSPECIFIED, *BT601) else BT709
        return cls(_even(video.width * scale), _even(video.height * scale), colorspace, video.frame_s)

    @property
    def matrix(self) -> Colorspace:
        return Colorspace.ITU709 if self.colorspace == BT709 else Colorspace.ITU601

    def blank(self) -> av.VideoFrame:
        frame = av.VideoFrame(self.width, self.height, "yuv420p")
        for plane, level in zip(planes_of(frame), BLACK, strict=True):
            plane.fill(level)
        return frame

    def fit(self, frame: av.VideoFrame, video: VideoSource) -> av.VideoFrame:
        """Upright and whole, between black bars if its shape differs. The result may be `frame` itself."""
        scale, turn = min(self.width / video.width, self.height / video.height), video.orientation
        width, height = _even(video.width * scale), _even(video.height * scale)
        if self.width - width <= 2 and self.height - height <= 2:  # Rounding, not another shape.
            width, height = self.width, self.height
        try:
            frame = self._convert(frame, *((height, width) if turn.transpose else (width, height)))
        except av.FFmpegError as error:
            raise VideoError(f"{video.location}: its colours cannot be converted ({error.strerror})") from None
        if (width, height, turn) == (self.width, self.height, Orientation()):
            return frame
        fitted = self.blank()
        left, top = (self.width - width) // 4 * 2, (self.height - height) // 4 * 2
        for target, plane, step in zip(planes_of(fitted), planes_of(frame), (1, 2, 2), strict=True):
            upright = (plane.T if turn.transpose else plane)[:: -1 if turn.flip_y else 1, :: -1 if turn.flip_x else 1]
            target[top // step : (top + height) // step, left // step : (left + width) // step] = upright
        return fitted

    def _convert(self, frame: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
        make_convertible(frame)
        # Footage that names no matrix is taken to have the movie's.
        same = not frame.format.is_rgb and frame.colorspace in (UNSPECIFIED, self.colorspace)
        full_range = frame.color_range == ColorRange.JPEG or frame.format.is_rgb
        options: dict[str, Any] = {
            "dst_colorspace": None if same else self.matrix,
            "src_color_range": ColorRange.JPEG if full_range else ColorRange.MPEG,
            "dst_color_range": ColorRange.MPEG,
        }
        if frame.color_trc not in list(Transfer):
            return self._converter.reformat(frame, width, height, "yuv420p", threads=1, **options)
        options |= {"dst_color_trc": ColorTrc.BT709, "dst_color_primaries": ColorPrimaries.BT709}
        # The conversion is costly for each pixel, so shrinking comes first.
        frame = self._converter.reformat(frame, width, height, threads=1)
        with _hdr_lock:
            return _hdr_converter.reformat(frame, format="yuv420p", **options)
