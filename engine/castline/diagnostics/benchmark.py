"""Measures throughput in batches, and each frame's latency at batch 1, on the pipeline's own stages."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from castline.arrays import Floats
from castline.faces.runtime import describe
from castline.indexing.batch import detect, embed, magnify
from castline.indexing.collector import Collector
from castline.indexing.indexer import LocalIndexer
from castline.indexing.pieces import Checkpoint
from castline.indexing.pipeline import index_video
from castline.indexing.scales import Magnifier, Scanner
from castline.labelling.labeller import Labeller
from castline.labelling.online import OnlineLabeller
from castline.tracking.tracker import Linker
from castline.video.looks import choose_looks
from castline.video.reader import Frame

STAGES = ("decode", "cuts", "detect", "track", "embed", "name")
WARM_UP_S = 10.0
LATENCY_FOOTAGE_S = 120.0


@dataclass(frozen=True)
class Benchmark:
    device: str
    frames: int
    footage_s: float
    seconds: float
    warm_up_s: float
    memory_mb: float
    gpu_memory_mb: float | None
    stage_ms: Floats
    """A row for each decoded frame, a column for each stage; 0 where a frame skipped a stage."""

    def to_json(self) -> dict[str, Any]:
        def percentiles(values: Floats) -> dict[str, float]:
            return {f"p{p}": round(float(np.percentile(values, p)), 3) if len(values) else 0 for p in (50, 95, 99)}

        totals, looked_at = self.stage_ms.sum(1), self.stage_ms[:, STAGES.index("detect")] > 0
        return {
            "device": self.device,
            "frames": self.frames,
            "frames_per_s": round(self.frames / self.seconds, 1),
            "times_real_time": round(self.footage_s / self.seconds, 1),
            "warm_up_s": round(self.warm_up_s, 2),
            "memory_mb": round(self.memory_mb),
            "gpu_memory_mb": self.gpu_memory_mb and round(self.gpu_memory_mb),
            "latency_ms": percentiles(totals),
            "look_latency_ms": percentiles(totals[looked_at]),
            "stage_latency_ms": {
                name: percentiles(ms[ms > 0]) for name, ms in zip(STAGES, self.stage_ms.T, strict=True)
            },
        }


def benchmark(indexer: LocalIndexer, video: Path, labeller: Labeller) -> Benchmark:
    """Stores nothing. Warm-up covers loading, compiling and a first pass over the start of the video."""
    started = time.perf_counter()
    models, settings = indexer.models(), indexer.recipe.settings
    _frame_latencies(indexer, video, labeller, WARM_UP_S)
    next((piece for piece in indexer.index(video) if piece.time_s > WARM_UP_S), None)
    warmed, process, memory, tracks = time.perf_counter(), psutil.Process(), 0, []
    with indexer.open(video) as reader:
        for piece in index_video(reader, models, settings):
            tracks += piece.tracks
            memory = max(memory, process.memory_info().rss)
    labeller.label(sorted(tracks, key=lambda track: track.id), "bench")
    seconds = time.perf_counter() - warmed
    gpu_memory_mb = None if models.gpu is None else import_module("torch").cuda.max_memory_reserved(models.gpu) / 1e6
    stage_ms = _frame_latencies(indexer, video, labeller, LATENCY_FOOTAGE_S)
    counts = reader.source_frames, reader.end_s, seconds, warmed - started, memory / 1e6
    return Benchmark(describe(models.gpu), *counts, gpu_memory_mb, stage_ms)


def _frame_latencies(indexer: LocalIndexer, video: Path, labeller: Labeller, until_s: float) -> Floats:
    models, settings = indexer.models(), indexer.recipe.settings
    spent: dict[float, Floats] = defaultdict(lambda: np.zeros(len(STAGES)))
    since = time.perf_counter()

    def charge(frame: Frame, stage: str) -> None:
        """Book the time since the last call, once the device has finished."""
        nonlocal since
        if models.gpu is not None:
            import_module("torch").cuda.synchronize(models.gpu)
        now = time.perf_counter()
        spent[frame.time_s][STAGES.index(stage)] += (now - since) * 1000
        since = now

    def timed(frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            charge(frame, "decode")
            yield frame
            charge(frame, "cuts")
            if frame.time_s > until_s:
                return

    with indexer.open(video) as reader:
        size, online = (reader.source.width, reader.source.height), OnlineLabeller(labeller, "bench")
        magnifier = Magnifier(Scanner(models, size, settings.detector_size))
        linker = Linker(embed_every_s=settings.embed_every_s, gpu=models.gpu)
        collector = Collector(reader, settings, Checkpoint(), live=True, gpu=models.gpu)
        since = time.perf_counter()
        frames = timed(reader.frames(step_s=settings.frame_step_s))
        for look in choose_looks(frames, settings.look_every_s, step_s=settings.frame_step_s):
            frame = look.frame
            charge(frame, "cuts")
            batch = magnify(detect([look], models, size, settings.detector_size), magnifier, models)
            charge(frame, "detect")
            batch.parents, batch.wanted = linker.update(batch.arrays)
            charge(frame, "track")
            if batch.wanted.any():
                embed(batch, models, size)
                charge(frame, "embed")
            pieces = list(collector.add(batch))
            charge(frame, "track")
            for piece in pieces:
                online.update(piece.tracks, piece.growing)
            charge(frame, "name")
    return np.array(list(spent.values()))
