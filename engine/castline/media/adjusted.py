"""A frame's pixels, brightened or turned. Such footage is rare, so the CPU does it wherever the frame was decoded."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from castline.media.reader import Pixels
from castline.model.arrays import Bytes
from castline_kernels.devices import to_host


@dataclass(frozen=True, slots=True)
class Brightened:
    pixels: Pixels
    gain: float

    def __call__(self, width: int, height: int, *, rough: bool = False) -> Bytes:
        levels = np.minimum(np.arange(256) * self.gain + 0.5, 255).astype(np.uint8)
        return levels.take(to_host(self.pixels(width, height, rough=rough)))


@dataclass(frozen=True, slots=True)
class Turned:
    """A picture of this `size` in the middle of a black square, turned anticlockwise."""

    pixels: Pixels
    size: tuple[int, int]
    degrees: int

    def __call__(self, width: int, height: int, *, rough: bool = False) -> Bytes:
        fitted = (max(1, round(length * width / max(self.size))) for length in self.size)
        picture, square = Image.fromarray(to_host(self.pixels(*fitted, rough=rough))), Image.new("RGB", (width, height))
        square.paste(picture, ((width - picture.width) // 2, (height - picture.height) // 2))
        return np.asarray(square.rotate(self.degrees, Image.Resampling.BILINEAR))
