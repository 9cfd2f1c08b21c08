"""Counts and maps the levels of RGB bytes."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from castline_kernels.devices import Array
from castline_kernels.spread import Spread, on_cpu

# In levels, summed over the channels. Much below this, a colour's hue is noise.
HUE_NOISE = 40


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


@register_jitable
def _split(position: float, bins: int) -> tuple[int, float]:
    """The lower of the two bins that share a position from 0 to 1, and the upper one's share."""
    scaled = min(max(position, 0.0), 1.0) * (bins - 1)
    lower = min(int(scaled), bins - 2)
    return lower, scaled - lower


@on_cpu
def count_colours(cells: Array, weights: Array, histograms: Array) -> None:
    """Adds each grid of RGB cells to its histogram of brightness, red against green, and yellow against blue.

    The two hues are shares of the brightness, so that they hardly change when somebody walks into shadow.
    """
    _, brightnesses, reds, yellows = histograms.shape
    for grid, row, column in np.ndindex(weights.shape):
        red, green, blue = cells[grid, row, column]
        total = red + green + blue
        first, light = _split(math.sqrt(total / 765) * 1.2 - 0.1, brightnesses)
        second, redder = _split(0.45 + 2 * (red - green) / (total + HUE_NOISE), reds)
        third, yellower = _split(0.4 + 1.4 * (red + green - 2 * blue) / (total + HUE_NOISE), yellows)
        for one, two, three in np.ndindex(2, 2, 2):
            share = abs(1 - one - light) * abs(1 - two - redder) * abs(1 - three - yellower)
            histograms[grid, first + one, second + two, third + three] += share * weights[grid, row, column]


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
