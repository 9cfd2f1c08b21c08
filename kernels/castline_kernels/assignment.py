"""Optimal assignment without allocation, so the same code compiles for the CPU and for CUDA."""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from castline_kernels.devices import Array


class Workspace(NamedTuple):
    """Room for a problem of up to `size` rows and columns."""

    gain: Array
    column_of: Array
    row_of: Array
    row_price: Array
    column_price: Array
    slack: Array
    came_from: Array
    visited: Array


def workspace(size: int) -> Workspace:
    return Workspace(
        gain=np.zeros((size, size), np.float32),
        column_of=np.zeros(size, np.int32),
        row_of=np.zeros(size, np.int32),
        row_price=np.zeros(size),
        column_price=np.zeros(size),
        slack=np.zeros(size),
        came_from=np.zeros(size, np.int32),
        visited=np.zeros(size, np.bool_),
    )


@register_jitable
def assign(work: Workspace, rows: int, columns: int) -> None:
    """Match rows to columns for the greatest total of `work.gain`, by shortest augmenting paths.

    Gains are not negative, and 0 forbids a pair. Sets `work.column_of[row]`, to -1 for a row left alone.
    """
    # Spare columns of no gain let every row be placed.
    width = max(rows, columns)
    for column in range(width):
        work.row_of[column] = -1
        work.column_price[column] = 0.0
    for row in range(rows):
        work.row_price[row] = 0.0
        work.column_of[row] = -1
        column = _cheapest_path(work, row, columns, width)
        while column >= 0:
            mover = work.came_from[column]
            work.row_of[column] = mover
            vacated = work.column_of[mover]
            work.column_of[mover] = column
            column = vacated
    for row in range(rows):
        if work.column_of[row] >= columns or work.gain[row, work.column_of[row]] <= 0:
            work.column_of[row] = -1


@register_jitable
def _cheapest_path(work: Workspace, start: int, columns: int, width: int) -> int:
    """Dijkstra's search from row `start` to a free column, which it returns. Reprices what it visits."""
    for column in range(width):
        work.slack[column] = math.inf
        work.visited[column] = False
    row, length, nearest = start, 0.0, -1
    while row >= 0:
        shortest = math.inf
        for column in range(width):
            if work.visited[column]:
                continue
            cost = -work.gain[row, column] if column < columns else 0.0
            through_row = length + cost - work.row_price[row] - work.column_price[column]
            if through_row < work.slack[column]:
                work.slack[column] = through_row
                work.came_from[column] = row
            # Among the many ties at no gain, a free column ends the search at once.
            if work.slack[column] < shortest or (work.slack[column] == shortest and work.row_of[column] < 0):
                shortest, nearest = work.slack[column], column
        length = shortest
        work.visited[nearest] = True
        row = work.row_of[nearest]
    work.row_price[start] += length
    for column in range(width):
        if work.visited[column] and column != nearest:
            work.row_price[work.row_of[column]] += length - work.slack[column]
            work.column_price[column] -= length - work.slack[column]
    return nearest
