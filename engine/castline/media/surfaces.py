"""Frames as a hardware decoder leaves them, converted to RGB on the device that holds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import av
import numpy as np
from av.video.reformatter import ColorRange

import castline_kernels
from castline.errors import DecoderFault
from castline.media.probe import SEMI_PLANAR_FORMATS, Orientation
from castline.model.arrays import Floats
from castline_kernels.devices import Device, DeviceArray, Memory, empty_on

# The red and blue shares of luma, by FFmpeg's number for the colour space. Others count as BT.601.
LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
BT601_SHARES = (0.299, 0.114)

Window = tuple[int, int, int, int]
"""Left, top, right and bottom."""


@dataclass(frozen=True, slots=True)
class Surface:
    frame: av.VideoFrame
    orientation: Orientation
    device: Device

    def __call__(self, width: int, height: int, *, rough: bool = False) -> DeviceArray:
        picture: DeviceArray = converted([self], (width, height), (0, 0, width, height), (height, width), rough)[0]
        return picture

    def layout(self, size: tuple[int, int]) -> list[int]:
        """The start of its row for `convert_surfaces`, with addresses in place of offsets."""
        frame, turn = self.frame, self.orientation
        if (name := (frame.sw_format or frame.format).name) not in SEMI_PLANAR_FORMATS:
            raise DecoderFault(f"the picture changes to {name}")
        # Shrinking both fields together would blur what moves, and mix two shots at a cut.
        fields = 2 if frame.interlaced_frame and size[not turn.transpose] < frame.height else 1
        planes = [number for plane in frame.planes for number in (plane.buffer_ptr, plane.line_size * fields)]
        sample_bytes = 1 if name == "nv12" else 2
        return [*planes, frame.width, frame.height // fields, sample_bytes, turn.transpose, turn.flip_x, turn.flip_y]


def converted(
    surfaces: Sequence[Surface], size: tuple[int, int], window: Window, shape: tuple[int, int], rough: bool
) -> DeviceArray:
    """The `window` of each picture at this `size`, on a black one of this `shape`. One kernel does them all."""
    kernels, device = castline_kernels.surfaces, surfaces[0].device
    layouts = np.array([[*each.layout(size), *size, *window, rough] for each in surfaces], np.int64)
    starts = [kernels.LUMA, kernels.CHROMA]
    first = int(layouts[:, starts].min())
    layouts[:, starts] -= first
    extent = layouts[:, starts].max() + (layouts[:, kernels.LUMA + 1] * layouts[:, kernels.ROWS]).max()
    matrices = np.array([_to_rgb(s.frame.colorspace, s.frame.color_range == ColorRange.JPEG) for s in surfaces])
    pictures = empty_on(device, (len(surfaces), *shape, 3), "uint8")
    if device.is_gpu:
        castline_kernels.cuda_queue.follow_decoders(device)
    count = len(surfaces) * shape[0] * shape[1]
    kernels.convert_surfaces(count, Memory(device, first, int(extent)), layouts, matrices, pictures)
    return pictures


@lru_cache
def _to_rgb(colour_space: int, full_range: bool) -> Floats:
    red, blue = LUMA_SHARES.get(colour_space, BT601_SHARES)
    green, from_v, from_u = 1 - red - blue, 2 * (1 - red), 2 * (1 - blue)
    matrix = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
    if not full_range:
        matrix *= [255 / 219, 255 / 224, 255 / 224]
    black = np.array([0 if full_range else 16, 128, 128])
    return np.column_stack([matrix, -matrix @ black]).astype(np.float32)
