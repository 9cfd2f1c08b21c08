"""Runs the indexer in a child process, so a decoder that hangs or crashes can be killed."""

import gc
import logging
import multiprocessing
import os
import queue
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from castline.cast.references import PhotoFaces
from castline.errors import CastlineError, WorkerLost
from castline.imports import hiding
from castline.indexing.indexer import LocalIndexer, Recipe
from castline.indexing.pieces import Checkpoint, Piece

# With no progress for this long, the worker counts as hung. Loading the networks may take longer.
STALL_S = 60.0
LOADING_S = 600.0


class _Process:
    """One child with one copy of the networks, and a lane for each call that may run at once."""

    def __init__(self, recipe: Recipe, lanes: int) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = zip(*(context.Pipe() for _ in range(lanes)), strict=True)
        self.process = context.Process(target=_serve, args=(recipe, theirs), name="castline-worker", daemon=True)
        self.process.start()
        self.idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        for our_end, their_end in zip(ours, theirs, strict=True):
            their_end.close()
            self.idle.put(our_end)
        self._stopping = threading.Lock()

    def stop(self) -> str:
        """Kills it if need be, and says how it ended."""
        with self._stopping:
            self.process.kill()
            self.process.join(5)  # One stuck on a dead network mount cannot even be killed.
            code = self.process.exitcode or 0
        return signal.Signals(-code).name if code < 0 else f"exit status {code}"


class RemoteIndexer(ABC):
    """Passes each call to a `LocalIndexer` in another process."""

    def index(self, path: Path, resume: Checkpoint | None) -> Generator[Piece, None, None]:
        # Some containers must be decoded from the start to reach a checkpoint.
        return self._call("index", (path.absolute(), resume), STALL_S + (resume.time_s if resume else 0))

    def read_photos(self, paths: list[Path]) -> Generator[PhotoFaces, None, None]:
        return self._call("read_photos", ([path.absolute() for path in paths],), STALL_S)

    @abstractmethod
    def _call(self, method: str, arguments: tuple[Any, ...], first_wait_s: float) -> Generator[Any, None, None]: ...


class WorkerIndexer(RemoteIndexer):
    """Starts a process only when a call finds all others at work, and replaces one that is lost."""

    def __init__(self, recipe: Recipe, lanes: int = 1, processes: int = 1) -> None:
        """`lanes` is for each process. A call that finds none free waits."""
        self._recipe, self._lanes, self._most_processes = recipe, lanes, processes
        self._changing = threading.Lock()
        self._running: list[_Process] = []
        self._closed = False

    def _free_lane(self) -> tuple[_Process, Connection]:
        with self._changing:
            if self._closed:
                raise WorkerLost("stopped")
            self._running = [each for each in self._running if each.process.is_alive()]
            if len(self._running) < self._most_processes and all(e.idle.qsize() < self._lanes for e in self._running):
                self._running.append(_Process(self._recipe, self._lanes))
            worker = max(self._running, key=lambda each: each.idle.qsize())
            with suppress(queue.Empty):
                return worker, worker.idle.get_nowait()
        return worker, worker.idle.get()

    def _call(self, method: str, arguments: tuple[Any, ...], first_wait_s: float) -> Generator[Any, None, None]:
        (worker, lane), wait_s, kind = self._free_lane(), LOADING_S, ""
        try:
            lane.send((method, arguments))
            for module in ("castline.library.relabel", "faiss"):  # Labelling will need them, and this thread is idle.
                import_module(module)
            while kind not in ("end", "error"):
                if not lane.poll(wait_s):
                    raise WorkerLost(f"decoding hung for {wait_s:.0f} s")
                kind, value = lane.recv()
                if kind == "log":
                    logging.getLogger("castline").log(*value)
                elif kind == "loaded":
                    wait_s = first_wait_s
                elif kind == "item":
                    wait_s = STALL_S
                    yield value
        except (EOFError, OSError):
            raise WorkerLost(f"the decoder crashed ({worker.stop()})") from None
        finally:
            if kind not in ("end", "error"):  # The lane is still busy, and nothing but killing can free it.
                worker.stop()
            worker.idle.put(lane)
        if kind == "error":
            raise value

    def close(self) -> None:
        with self._changing:
            self._closed = True
            for each in self._running:
                each.stop()


class _LaneLog(logging.Handler):
    """Sends a lane's log records home along it."""

    def __init__(self) -> None:
        super().__init__()
        self.lanes: dict[int | None, Connection] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if lane := self.lanes.get(record.thread):
            lane.send(("log", (record.levelno, record.getMessage())))


@cache
def _load(indexer: LocalIndexer) -> None:
    """Imports make a million objects that stay. Not collecting them saves a fifth of the start-up."""
    gc.disable()
    try:
        import_module("castline.faces.models")
        with ThreadPoolExecutor(1) as thread:
            models = thread.submit(indexer.models)  # Loading them leaves the interpreter free.
            import_module("castline.indexing.pipeline")
            from castline.tracking.tracker import load_numba

            with hiding("scipy.linalg"):  # Numba would load it for matrix products, which no kernel here has.
                load_numba()
            models.result()
        gc.freeze()
    finally:
        gc.enable()


def _serve(recipe: Recipe, lanes: tuple[Connection, ...]) -> None:
    for stop_signal in (signal.SIGINT, signal.SIGTERM):  # The parent decides when to stop.
        signal.signal(stop_signal, signal.SIG_IGN)
    indexer, log = LocalIndexer(recipe), _LaneLog()
    logging.getLogger("castline").addHandler(log)
    logging.getLogger("castline").setLevel(logging.INFO)

    def work(lane: Connection) -> None:
        log.lanes[threading.get_ident()] = lane
        try:
            while True:
                method, arguments = lane.recv()
                try:
                    _load(indexer)
                    lane.send(("loaded", None))
                    for item in getattr(indexer, method)(*arguments):
                        lane.send(("item", item))
                    lane.send(("end", None))
                except CastlineError as error:
                    lane.send(("error", error))
                except Exception as error:  # One odd file must not end the run.
                    lane.send(("error", WorkerLost(f"{type(error).__name__}: {error}")))
        except (EOFError, OSError):
            os._exit(0)

    for lane in lanes:
        threading.Thread(target=work, args=(lane,), daemon=True).start()
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
