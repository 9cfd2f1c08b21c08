"""Pairwise work between two sets of vectors, in blocks, so memory does not grow with the number of pairs."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

import castline_kernels
from castline_kernels.devices import CPU, Device

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

BLOCK_PAIRS = 1 << 20


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(1, BLOCK_PAIRS // max(1, columns))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def faiss_has_gpu() -> bool:
    return bool(find_spec("faiss") and castline_kernels.faiss_search.gpu_resources())


def nearest(queries: Floats, points: Floats, count: int, device: Device = CPU) -> tuple[Floats, Ints]:
    """For each query, the `count` greatest inner products with `points`, and which points give them."""
    count = min(count, len(points))
    if device.is_gpu and not faiss_has_gpu():
        return castline_kernels.torch_search.nearest(queries, points, count, device)
    return castline_kernels.faiss_search.nearest(queries, points, count, device)


def count_similar(points: Floats, least: float) -> Ints:
    """For each point, how many points (itself too) give an inner product above `least`."""
    return np.concatenate([(points[rows] @ points.T > least).sum(1) for rows in row_blocks(*[len(points)] * 2)])


def run_distances(
    queries: Floats, query_starts: Ints, points: Floats, point_starts: Ints, *, mean: bool, device: Device = CPU
) -> Floats:
    """The least, or the mean, squared distance between each run of unit queries and each run of unit points."""
    query_bounds, point_bounds = np.append(query_starts, len(queries)), np.append(point_starts, len(points))
    if device.is_gpu:
        on_gpu = castline_kernels.cuda_distances.run_distances
        return on_gpu(queries, query_bounds, points, point_bounds, mean=mean, device=device)
    if mean:  # The mean product is the product of the means.
        rows = np.add.reduceat(queries, query_starts) / np.diff(query_bounds)[:, None]
        products = rows @ (np.add.reduceat(points, point_starts) / np.diff(point_bounds)[:, None]).T
    else:
        blocks = row_blocks(len(queries), len(points))
        by_query = [np.maximum.reduceat(queries[block] @ points.T, point_starts, axis=1) for block in blocks]
        products = np.maximum.reduceat(np.concatenate(by_query), query_starts)
    return np.asarray(2 - 2 * products)
