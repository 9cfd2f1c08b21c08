"""Converts frames into one batch of pictures, on the device that decoded them."""

from collections.abc import Sequence

import numpy as np

from castline.media.reader import Pixels
from castline.media.surfaces import Surface, Window, converted
from castline.media.tone import ToneMapped
from castline_kernels.devices import DeviceArray, to_host


def stacked(
    frames: Sequence[Pixels],
    size: tuple[int, int],
    *,
    window: Window | None = None,
    multiple: int = 1,
    rough: bool = False,
) -> DeviceArray:
    """One video's frames at this size, or a `window` of that, padded with black until `multiple` divides each side."""
    mapped = [each for each in frames if isinstance(each, ToneMapped)]
    if len(mapped) == len(frames):
        coded = stacked([each.coded for each in mapped], size, window=window, multiple=multiple, rough=rough)
        return mapped[0].to_sdr(coded)
    left, top, right, bottom = window = window or (0, 0, *size)
    height, width = bottom - top, right - left
    shape = height + -height % multiple, width + -width % multiple
    surfaces = [each for each in frames if isinstance(each, Surface)]
    if len(surfaces) == len(frames):
        return converted(surfaces, size, window, shape, rough)
    if len(frames) == 1 and shape == size[::-1] == (height, width):  # A whole frame is too large to copy for nothing.
        return to_host(frames[0](*size, rough=rough))[None]
    batch = np.empty((len(frames), *shape, 3), np.uint8)
    batch[:, height:], batch[:, :height, width:] = 0, 0
    for picture, pixels in zip(batch, frames, strict=True):
        picture[:height, :width] = to_host(pixels(*size, rough=rough))[top:bottom, left:right]
    return batch
