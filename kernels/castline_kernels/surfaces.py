"""Turns a hardware decoder's frames, in NV12, P010 or P016, into upright RGB pictures of any size."""

from numba import float32
from numba.extending import register_jitable

from castline_kernels.devices import Array
from castline_kernels.spread import Spread

# The columns of a frame's row of `layouts`. Each plane has its first byte's offset, then its bytes a row.
LUMA, CHROMA = 0, 2
COLUMNS, ROWS, SAMPLE_BYTES = 4, 5, 6
TRANSPOSE, FLIP_X, FLIP_Y = 7, 8, 9
# The size that the upright picture is scaled to, the part of it that is wanted, and whether to sample it.
WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM, IS_ROUGH = range(10, 17)

# Single precision throughout, since most GPUs are very slow at double.


@register_jitable(forceinline=True)
def _covered(pixel: int, pixels: int, samples: int, is_rough: bool) -> tuple[float, float]:
    """The stretch of samples that an output pixel stands for."""
    step = float32(samples) / float32(pixels)
    if is_rough:
        middle = (2 * pixel + 1) * samples // (2 * pixels)
        return float32(middle), float32(middle + 1)
    return float32(pixel) * step, min(float32(pixel + 1) * step, float32(samples))


@register_jitable(forceinline=True)
def _means(
    memory: Array, first: int, pitch: int, step: int, other: int, across: tuple[float, float], down: tuple[float, float]
) -> tuple[float, float]:
    """Of the bytes in a rectangle of a plane, and of those that lie `other` bytes after each."""
    one = two = float32(0)
    row = int(down[0])
    while float32(row) < down[1]:
        height = min(float32(row + 1), down[1]) - max(float32(row), down[0])
        column = int(across[0])
        while float32(column) < across[1]:
            area = height * (min(float32(column + 1), across[1]) - max(float32(column), across[0]))
            at = first + row * pitch + column * step
            one += area * float32(memory[at])
            two += area * float32(memory[at + other])
            column += 1
        row += 1
    whole = (across[1] - across[0]) * (down[1] - down[0])
    return one / whole, two / whole


@Spread
def convert_surfaces(items: tuple[int, int], memory: Array, layouts: Array, matrices: Array, pictures: Array) -> None:
    """An item is a pixel of `pictures`, which is black beyond the wanted part. A matrix turns (Y, U, V, 1) into RGB."""
    for item in range(*items):
        line, left = item // pictures.shape[2], item % pictures.shape[2]
        frame, top = line // pictures.shape[1], line % pictures.shape[1]
        layout, pixel = layouts[frame], pictures[frame, top, left]
        x, y, width, height = left + layout[LEFT], top + layout[TOP], layout[WIDTH], layout[HEIGHT]
        if x >= layout[RIGHT] or y >= layout[BOTTOM]:
            pixel[0] = pixel[1] = pixel[2] = 0
            continue
        x, y = width - 1 - x if layout[FLIP_X] else x, height - 1 - y if layout[FLIP_Y] else y
        if layout[TRANSPOSE]:
            x, y, width, height = y, x, height, width
        size, is_rough = layout[SAMPLE_BYTES], layout[IS_ROUGH] > 0
        high_byte = size - 1
        across, down = _covered(x, width, layout[COLUMNS], is_rough), _covered(y, height, layout[ROWS], is_rough)
        luma, _ = _means(memory, layout[LUMA] + high_byte, layout[LUMA + 1], size, 0, across, down)
        half = float32(0.5)
        across, down = (across[0] * half, across[1] * half), (down[0] * half, down[1] * half)
        u, v = _means(memory, layout[CHROMA] + high_byte, layout[CHROMA + 1], 2 * size, size, across, down)
        for channel in range(3):
            weights = matrices[frame, channel]
            level = weights[0] * luma + weights[1] * u + weights[2] * v + weights[3]
            pixel[channel] = int(min(max(level + half, float32(0)), float32(255)))
