"""Turns a decoded PyAV frame into upright RGB, on the CPU."""

import threading
from collections import defaultdict
from dataclasses import dataclass

import av
import numpy as np
from av.filter.graph import Graph
from av.video.reformatter import VideoReformatter

from castline.media.probe import Orientation
from castline.model.arrays import Bytes

# FFmpeg's numbers for colour matrices.
UNSPECIFIED, RESERVED, YCGCO, BT2020 = 2, 3, 8, 9


@dataclass(frozen=True, slots=True)
class FramePixels:
    frame: av.VideoFrame
    orientation: Orientation

    def __call__(self, width: int, height: int, *, rough: bool = False) -> Bytes:
        turn = self.orientation
        if turn.transpose:
            width, height = height, width
        picture = _with_ffmpeg(self.frame, width, height, rough)
        if turn.transpose:
            picture = picture.swapaxes(0, 1)
        axes = [axis for axis, flip in enumerate((turn.flip_y, turn.flip_x)) if flip]
        return np.flip(picture, tuple(axes)) if axes else picture


class _Converters(threading.local):
    """A converter is costly to set up, fits one size and is not thread-safe."""

    def __init__(self) -> None:
        self.by_size: dict[object, list[VideoReformatter]] = defaultdict(lambda: [VideoReformatter() for _ in range(2)])


_converters = _Converters()


def make_convertible(frame: av.VideoFrame) -> None:
    """FFmpeg's scaler refuses YCgCo, ICtCp and others. Their axes lie close to BT.2020's, so skin keeps its hue."""
    if frame.colorspace >= YCGCO:
        frame.colorspace = BT2020
    elif frame.colorspace == RESERVED:
        frame.colorspace = UNSPECIFIED


def _with_ffmpeg(frame: av.VideoFrame, width: int, height: int, rough: bool) -> Bytes:
    make_convertible(frame)
    if frame.interlaced_frame and height < frame.height:
        frame = _top_field(frame)
    shrink, convert = _converters.by_size[width, height, rough]
    if not rough and frame.format.name.startswith("yuv"):  # Twice as fast as one step.
        frame = shrink.reformat(frame, width, height, interpolation="AREA", threads=1)
    rgb = convert.reformat(frame, width, height, "rgb24", interpolation="POINT" if rough else "AREA", threads=1)
    return np.asarray(rgb.to_ndarray(), np.uint8)


def _top_field(frame: av.VideoFrame) -> av.VideoFrame:
    """Shrinking both fields together would blur what moves, and mix two shots at a cut."""
    graph = Graph()
    graph.threads = 1
    graph.link_nodes(graph.add_buffer(frame), graph.add("field"), graph.add("buffersink")).vpush(frame)
    return graph.vpull()
