"""Nearest neighbours with faiss."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import faiss

from castline_kernels.devices import Array, Device

SHARED_SEARCH_PAIRS = 1 << 25


@cache
def gpu_resources() -> Any:
    """None if the faiss installed has no GPU support."""
    return faiss.StandardGpuResources() if faiss.get_num_gpus() else None


@contextmanager
def threads_for(pairs: int) -> Iterator[None]:
    """A small search keeps to the calling thread. With the cores busy, waiting for others takes 20 times as long."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(before if pairs > SHARED_SEARCH_PAIRS else 1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


def nearest(queries: Array, points: Array, count: int, device: Device) -> tuple[Array, Array]:
    found: tuple[Array, Array]
    if device.is_gpu:
        metric = faiss.METRIC_INNER_PRODUCT
        found = faiss.knn_gpu(gpu_resources(), queries, points, count, metric=metric, device=device.gpu)
    else:
        with threads_for(len(queries) * len(points)):
            found = faiss.knn(queries, points, count, faiss.METRIC_INNER_PRODUCT)
    return found


def above(query: Array, points: Array, least: float) -> tuple[Array, Array]:
    """The inner products with `query` that exceed `least`, and which points give them."""
    # Faiss's own 8-bit index takes five times as long over a range search as widening the bytes first.
    index = faiss.IndexFlatIP(len(query))
    index.add(points)
    with threads_for(len(points)):
        _, products, which = index.range_search(query[None], least)
    return products, which
