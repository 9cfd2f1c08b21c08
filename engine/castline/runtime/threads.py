"""Keeps torch's own thread pool from fighting Castline's workers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def heed_thread_count() -> None:
    """Call first in a new thread. Until torch is asked there, a matrix product starts a pool that spins on a core."""
    torch.get_num_threads()


_borrowing = threading.Lock()
_borrowed: list[int] = []


@contextmanager
def single_threaded_torch() -> Iterator[None]:
    """Castline's workers own the cores; a second pool inside torch would fight them."""
    with _borrowing:
        # Jobs overlap, so each notes the caller's own count and the last to leave restores it.
        _borrowed.append(_borrowed[0] if _borrowed else torch.get_num_threads())
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _borrowing:
            before = _borrowed.pop()
            if not _borrowed:
                torch.set_num_threads(before)
