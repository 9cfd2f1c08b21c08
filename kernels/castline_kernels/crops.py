"""Samples the parts of RGB pictures that hold faces."""

import math

from numba.extending import register_jitable

from castline_kernels.devices import Array
from castline_kernels.spread import Spread


@register_jitable(forceinline=True)
def _mean_of_square(picture: Array, x: float, y: float, side: int) -> tuple[float, float, float]:
    """Its first pixel is at (x, y), which may lie between pixels. A side of 1 makes this bilinear interpolation."""
    left, top = int(math.floor(x)), int(math.floor(y))  # noqa: RUF046 (CUDA's floor gives a float)
    red = green = blue = 0.0
    for down in range(side + 1):
        row_share = 1 - (y - top) if down == 0 else y - top if down == side else 1.0
        for across in range(side + 1):
            row, column = top + down, left + across
            if 0 <= row < picture.shape[0] and 0 <= column < picture.shape[1]:
                share = row_share * (1 - (x - left) if across == 0 else x - left if across == side else 1.0)
                red += share * picture[row, column, 0]
                green += share * picture[row, column, 1]
                blue += share * picture[row, column, 2]
    scale = 1 / side**2
    return red * scale, green * scale, blue * scale


@register_jitable(forceinline=True)
def _fill_row(picture: Array, placing: Array, row: int, side: int, pixels: Array) -> None:
    step_x, step_y = placing[2], placing[3]
    x, y = placing[0] - row * step_y - (side - 1) / 2, placing[1] + row * step_x - (side - 1) / 2
    for column in range(len(pixels)):
        red, green, blue = _mean_of_square(picture, x + column * step_x, y + column * step_y, side)
        pixels[column, 0], pixels[column, 1], pixels[column, 2] = int(red + 0.5), int(green + 0.5), int(blue + 0.5)


@Spread
def cut_crops(items: tuple[int, int], pictures: Array, placings: Array, crops: Array) -> None:
    """An item is a row of a crop.

    A placing is where the crop's first pixel lies and the step to the next, each as (x, y), then its picture's number.
    """
    for item in range(*items):
        face, row = divmod(item, crops.shape[1])
        picture = pictures[int(placings[face, 4])]
        # A large face is averaged down, since sampling it would alias.
        side = int(math.hypot(placings[face, 2], placings[face, 3]))
        if side <= 1:  # The usual case, which unrolls.
            _fill_row(picture, placings[face], row, 1, crops[face, row])
        else:
            _fill_row(picture, placings[face], row, side, crops[face, row])


@Spread
def mean_cells(items: tuple[int, int], pictures: Array, picture_of: Array, boxes: Array, cells: Array) -> None:
    """An item is a cell of a grid over a box. It gets the mean of four pixels; the picture's edge repeats."""
    _, height, width, _ = pictures.shape
    side = cells.shape[1]
    for item in range(*items):
        index, row, column = item // side**2, item // side % side, item % side
        box, picture = boxes[index], pictures[picture_of[index]]
        red = green = blue = 0.0
        for down in range(2 * row, 2 * row + 2):
            y = min(max(int(box[1] + (box[3] - box[1]) * (down + 0.5) / (2 * side)), 0), height - 1)
            for across in range(2 * column, 2 * column + 2):
                x = min(max(int(box[0] + (box[2] - box[0]) * (across + 0.5) / (2 * side)), 0), width - 1)
                red, green, blue = red + picture[y, x, 0], green + picture[y, x, 1], blue + picture[y, x, 2]
        cell = cells[index, row, column]
        cell[0], cell[1], cell[2] = red / 4, green / 4, blue / 4
