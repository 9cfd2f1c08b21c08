"""Labels many videos: several at a time, resumably, and past any that fail."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from castline.cast.enrolment import Cast
from castline.choices import Cost, Method, check_weights
from castline.engine import Engine
from castline.errors import Busy, VideoError, WorkerLost
from castline.faces.runtime import may_use_gpu
from castline.files import visible_files
from castline.indexing.indexer import Indexer
from castline.jobs.worker import WorkerIndexer
from castline.library import AnyPath
from castline.library.catalogue import stamp_of
from castline.library.labels import Labelling
from castline.parallel import core_count, worker_count

VIDEO_SUFFIXES = {
    *(".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".h264", ".hevc", ".m1v", ".m2t", ".m2ts"),
    *(".m2v", ".m4v", ".mk3d", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts", ".mxf", ".nut"),
    *(".ogm", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".ts", ".vob", ".webm", ".wmv", ".wtv", ".y4m"),
    *(".264", ".265", ".h265", ".ismv", ".ivf", ".mjpeg"),
}
# The first attempt shares a process with other files, so it may fail through no fault of its own.
ATTEMPTS = 3
BUSY_WAIT_S = 0.25
# Python's lock is held for part of the work, so one process keeps only so many cores busy.
CORES_A_PROCESS = 4
PROCESS_BYTES = 2_500_000_000

FileProgress = Callable[[Path, float, float | None], None]
"""Takes a file, its seconds of footage done, and its length if known."""


def videos_in(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() in VIDEO_SUFFIXES and path.name[0] != "~"]


def _plan(device: str) -> tuple[int, int]:
    """How many worker processes, and how many files at once in each."""
    if may_use_gpu(device):
        return 1, max(2, worker_count())  # One file keeps one NVDEC engine busy, and one process can merge batches.
    affordable = psutil.virtual_memory().available // PROCESS_BYTES
    return max(1, min(round(core_count() / CORES_A_PROCESS), affordable)), 2  # The second fills gaps between files.


@dataclass(frozen=True)
class Outcome:
    path: Path
    video_id: int | None = None
    error: str | None = None
    """Why it failed. Otherwise its result is in the library."""


class Archive:
    """Takes over an engine's indexing, moving it to a process that can be killed, or to Ray."""

    def __init__(self, engine: Engine, *, ray: str | None = None) -> None:
        self.engine = engine
        self._stopping = threading.Event()
        self._exits = ExitStack()
        self._exits.enter_context(engine.library.database.in_use())
        self.planned = 0
        """How many outcomes the latest `label` gives in all."""
        self._on_ray = ray is not None
        self._private: set[Indexer] = set()
        if ray:
            from castline.jobs.cluster import RayIndexer

            cluster = RayIndexer(engine.recipe, ray)
            self._exits.callback(cluster.disconnect)
            engine.indexer, self.lanes = cluster, cluster.lanes
        else:
            processes, lanes = _plan(engine.recipe.device)
            engine.indexer, self.lanes = WorkerIndexer(engine.recipe, lanes, processes), processes * lanes
        self._pool = self._exits.enter_context(ThreadPoolExecutor(self.lanes, "castline-lane"))

    def label(
        self,
        paths: Iterable[AnyPath],
        cast: AnyPath | Cast | None = None,
        *,
        method: Method = "auto",
        cost: Cost = "normalized",
        progress: FileProgress | None = None,
    ) -> Iterator[Outcome]:
        """An outcome for each video named, or found below a folder, in that order.

        A file that failed and has not changed is tried again only if it is named itself.
        """
        cast, named = self.engine.enrol(cast), list(dict.fromkeys(map(Path, paths)))
        known = self.engine.library.files.settled(self.engine.recipe_id, Labelling(cast.digest, method, cost))
        plan: dict[Path, Outcome | None] = {}
        for path in named:
            if not os.path.isdir(path):
                settled = known(path)
                plan[path] = Outcome(path, settled[0]) if settled and settled[0] else None
            elif found := videos_in(path):
                plan |= {each: Outcome(each, *settled) if (settled := known(each)) else None for each in found}
            else:
                plan[path] = Outcome(path, error=f"{path}: holds no videos")
        self.planned = len(plan)
        jobs = self.submit([path for path, outcome in plan.items() if not outcome], cast, method, cost, progress)
        for path, outcome in plan.items():
            yield outcome or jobs.pop(path).result()

    def submit(
        self, paths: list[Path], cast: Cast, method: Method, cost: Cost, progress: FileProgress | None = None
    ) -> dict[Path, Future[Outcome]]:
        """Queue the files. A future raises only for what stops the whole run, such as a full disk."""
        check_weights(method, cast.weights is not None)
        self.engine.library.files.enqueue([path for path in paths if os.path.isfile(path)])
        jobs: dict[Path, Future[Outcome]] = {path: Future() for path in paths}

        def run(path: Path) -> None:
            try:
                jobs_by_path[path].set_result(self._attempt(path, cast, method, cost, progress))
            except Busy:  # Another process has it. Do the others, then see whether it finished or died.
                if not self._stopping.wait(BUSY_WAIT_S):
                    self._pool.submit(run, path)
            except BaseException as error:
                jobs_by_path[path].set_exception(error)

        jobs_by_path = dict(jobs)
        for path in paths:
            self._pool.submit(run, path)
        return jobs

    def _attempt(self, path: Path, cast: Cast, method: Method, cost: Cost, progress: FileProgress | None) -> Outcome:
        def report(done_s: float, total_s: float | None) -> None:
            if self._stopping.is_set():
                raise Busy
            if progress:
                progress(path, done_s, total_s)

        for attempt in range(ATTEMPTS):
            indexer = WorkerIndexer(self.engine.recipe) if attempt and not self._on_ray else self.engine.indexer
            try:
                with ExitStack() as exits:
                    if indexer is not self.engine.indexer:
                        self._private.add(exits.enter_context(closing(indexer)))
                        exits.callback(self._private.discard, indexer)
                    if self._stopping.is_set():
                        raise Busy
                    return Outcome(
                        path, self.engine.process(path, cast, method, cost, report, indexer=indexer, wait=False)
                    )
            except VideoError as error:
                return Outcome(path, error=str(error))
            except WorkerLost as error:
                if self._stopping.is_set():
                    raise Busy from None
                cause = f"{path}: {error}, in each of {ATTEMPTS} attempts"
        with suppress(VideoError):
            self.engine.library.files.fail(path, stamp_of(path), self.engine.recipe_id, cause)
        return Outcome(path, error=cause)

    def close(self) -> None:
        """Stops at once. Unfinished videos stay queued, and resume from their checkpoints."""
        self._stopping.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        for indexer in (self.engine.indexer, *self._private):
            indexer.close()
        self._exits.close()
        self.engine.indexer = self.engine.local

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
