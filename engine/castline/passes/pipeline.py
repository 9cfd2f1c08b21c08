"""Runs the shots and faces passes over one decoding of a run of segments.

One thread decodes and finds cuts, workers run the networks, and the caller tracks. Every queue is bounded.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Literal

from castline.media.reader import Frame, VideoReader
from castline.model.segments import Change, Run, Segment, Step, segment_of
from castline.parallel import give_way, ordered_map, prefetch, worker_count
from castline.passes.collector import Collector
from castline.passes.faces.models import FaceModels
from castline.passes.faces.sampling import Sample, choose_samples
from castline.passes.faces.stages import FaceStages
from castline.passes.shots.cuts import CutFinder
from castline.settings import Settings

# A batch holds its decoded frames, so larger pictures go in smaller batches.
BATCH_PIXELS = 8_400_000
MAX_BATCH_SAMPLES = 32
# Frames in flight on a GPU take its memory, and a few large batches keep it busy.
GPU_BATCH_FACTOR, GPU_AHEAD = 4, 2

Stage = Literal["decode", "cuts", "detect", "track", "embed"]
Stopwatch = Callable[[Stage, Frame], None]
"""Told each time that a stage has finished with a frame."""


def analyse(
    reader: VideoReader,
    models: FaceModels,
    settings: Settings,
    run: Run,
    *,
    live: bool = False,
    stopwatch: Stopwatch | None = None,
) -> Generator[Step, None, None]:
    """Stream the run's segments, in memory that does not grow with their number.

    `live` finds the same, but passes on each sampled frame without waiting for others. With a `stopwatch` as well,
    every stage runs on the calling thread.
    """
    source = reader.source
    batch_pixels = BATCH_PIXELS * (GPU_BATCH_FACTOR if source.device.is_gpu else 1)
    batch_size = 1 if live else min(MAX_BATCH_SAMPLES, max(1, batch_pixels // (source.width * source.height)))
    stages = FaceStages(models, (source.width, source.height), settings)

    def timed[Item](stage: Stage, items: Iterable[Item], frame_of: Callable[[Item], Frame | None]) -> Iterator[Item]:
        for item in items:
            if stopwatch and (frame := frame_of(item)):
                stopwatch(stage, frame)
            yield item

    with ExitStack() as exits:
        frames = exits.enter_context(closing(reader.frames(step_s=settings.frame_step_s, start_s=run.start_s)))
        changes = _changes(timed("decode", frames, lambda frame: frame), run, batch_size, settings.frame_step_s)
        samples = choose_samples(
            timed("cuts", changes, lambda pair: pair[0]), settings.look_every_s, settings.bodies_every_s
        )
        batches = _batched(samples, batch_size, run.until)
        if not stopwatch:
            batches = exits.enter_context(closing(prefetch(batches, ahead=1 if live else 2)))
        # Decoding cannot be spread over the cores as the networks can, so time that it loses is never made up.
        pool = exits.enter_context(ThreadPoolExecutor(worker_count(), "castline-worker", give_way))

        def spread[Item, Output](work: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
            ahead = GPU_AHEAD if source.device.is_gpu else worker_count()
            return map(work, items) if live else ordered_map(pool, work, items, ahead=ahead)

        detected = timed("detect", map(stages.improve, spread(stages.detect, batches)), lambda b: b.samples[0].frame)
        linked = timed("track", map(stages.link, detected), lambda b: b.samples[0].frame)
        embedded = timed(
            "embed", spread(stages.embed, linked), lambda b: b.linked.samples[0].frame if b.views.crops else None
        )
        collector: Collector | None = None
        expected: int | None = run.first
        for batch in embedded:
            frame = batch.linked.samples[0].frame
            if expected is not None and segment_of(frame.time_s) > expected:
                yield _empty(reader, expected, segment_of(frame.time_s))
            collector, expected = collector or Collector(reader, settings, live=live), None
            step = collector.add(batch)
            if step.segment:
                collector = None
            if stopwatch:
                stopwatch("track", frame)
            yield step
    if expected is not None:
        yield _empty(reader, expected, None)


def _changes(frames: Iterator[Frame], run: Run, batch: int, step_s: float) -> Iterable[tuple[Frame, Change | None]]:
    if (known := run.changes) is None:
        return CutFinder(frames, batch, step_s)
    return ((frame, known.get(frame.time_s)) for frame in frames)


def _batched(samples: Iterable[Sample], size: int, until: int | None) -> Iterator[list[Sample]]:
    """No batch reaches into another segment, and the last ends the run."""
    batch: list[Sample] = []
    for sample in samples:
        batch.append(sample)
        if sample.bound or len(batch) == size:
            yield batch
            batch = []
        if sample.bound and until is not None and (sample.bound.until or until) >= until:
            return


def _empty(reader: VideoReader, number: int, until: int | None) -> Step:
    """Records that a run began with segments that hold no frame."""
    source = reader.source
    segment = Segment(number, until, source.width, source.height, damage=reader.damage)
    return Step(Run(number).start_s, source.header_end_s, segment)
