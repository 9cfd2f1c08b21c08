"""Counts and maps the levels of RGB bytes."""

import math
from typing import Any

import numpy as np

from castline_kernels.devices import Array
from castline_kernels.spread import Spread, on_cpu


@on_cpu
def count_levels(pictures: Array, histograms: Array) -> None:
    """For each cell of a grid over each picture. `histograms` is (pictures, grid, grid, 3, bins)."""
    _, grid, _, _, bins = histograms.shape
    height, width = pictures.shape[1] // grid, pictures.shape[2] // grid
    for item in range(len(pictures) * grid**2):
        picture, down, across = item // grid**2, item // grid % grid, item % grid
        counts = histograms[picture, down, across]
        for channel in range(3):
            for index in range(bins):
                counts[channel, index] = 0
        for y in range(down * height, (down + 1) * height):
            for x in range(across * width, (across + 1) * width):
                for channel in range(3):
                    # A level is shared by its two nearest bins, so a flickering wall does not leap between them.
                    position = pictures[picture, y, x, channel] * ((bins - 1) / 255)
                    lower = min(int(position), bins - 2)
                    counts[channel, lower] += lower + 1 - position
                    counts[channel, lower + 1] += position - lower


@Spread
def map_tones(items: tuple[int, int], coded: Array, light: Array, gamut: Array, levels: Array, mapped: Array) -> None:
    """An item is a pixel. Its levels become `light`, mix by `gamut`, and index `levels` by their square roots."""
    darkest, brightest = np.float32(0), np.float32(len(levels) - 1)  # Doubles would take twice as long.
    for item in range(*items):
        red, green, blue = light[coded[item, 0]], light[coded[item, 1]], light[coded[item, 2]]
        for channel in range(3):
            mixed = gamut[channel, 0] * red + gamut[channel, 1] * green + gamut[channel, 2] * blue
            root: Any = min(math.sqrt(max(mixed, darkest)), brightest)
            mapped[item, channel] = levels[np.uint16(root)]
