"""Bounded pipeline stages on threads."""

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from itertools import islice, repeat

# Each worker holds decoded frames, and one decoder cannot feed more than this many.
MAX_WORKERS = 8
WORKER_NICENESS = 10


def collect_rarely() -> None:
    """For Castline's own processes. Imports and tracks make many objects that last, and hardly any cycles."""
    gc.set_threshold(100_000)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count() -> int:
    return min(core_count(), MAX_WORKERS)


def give_way() -> None:
    """Let other threads go before this one. Only on Linux does a thread have a priority of its own."""
    if sys.platform == "linux":
        os.nice(WORKER_NICENESS)


def ordered_map[Item, Output](
    pool: Executor, work: Callable[[Item], Output], items: Iterable[Item], *, ahead: int
) -> Iterator[Output]:
    """Like `pool.map`, but takes at most `ahead` items beyond the one being consumed."""
    pending: deque[Future[Output]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def prefetch[Item](items: Iterator[Item], *, ahead: int) -> Generator[Item, None, None]:
    """Run an iterator on its own thread. Closing the result waits for that thread to let go."""
    with ThreadPoolExecutor(1, "castline-prefetch") as thread:
        for taken in ordered_map(thread, _take_one, repeat(items), ahead=ahead):
            if not taken:
                return
            yield taken[0]


def interleaved[Item](sources: Sequence[Generator[Item, None, None]]) -> Generator[Item, None, None]:
    """Run the generators at once. Each item comes as soon as it is ready."""
    with ExitStack() as exits:
        for source in sources:
            exits.enter_context(closing(source))
        if len(sources) == 1:
            yield from sources[0]
            return
        # A thread for each, because a GPU's decoder must stay on the thread that opened it.
        threads = [exits.enter_context(ThreadPoolExecutor(1, "castline-run")) for _ in sources]
        pending = {threads[at].submit(_take_one, source): at for at, source in enumerate(sources)}
        while pending:
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                at = pending.pop(future)
                for item in future.result():
                    pending[threads[at].submit(_take_one, sources[at])] = at
                    yield item


def _take_one[Item](items: Iterator[Item]) -> list[Item]:
    """Empty at the end."""
    return list(islice(items, 1))
