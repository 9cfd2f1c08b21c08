"""Joins the stages with bounded queues: one thread decodes, workers run the networks, the caller tracks."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from castline.faces.models import FaceModels
from castline.indexing.batch import Batch, detect, embed, magnify
from castline.indexing.collector import Collector
from castline.indexing.pieces import Checkpoint, Piece
from castline.indexing.scales import Magnifier, Scanner
from castline.parallel import give_way, ordered_map, prefetch, worker_count
from castline.settings import Settings
from castline.tracking.tracker import Linker
from castline.video.looks import Look, choose_looks
from castline.video.reader import VideoReader

# A batch holds its decoded frames, so larger pictures go in smaller batches.
BATCH_PIXELS = 8_400_000
MAX_BATCH_LOOKS = 32
# Frames in flight on a GPU take its memory, and a few large batches keep it busy.
GPU_BATCH_FACTOR, GPU_AHEAD = 4, 2


def index_video(
    reader: VideoReader,
    models: FaceModels,
    settings: Settings,
    *,
    resume: Checkpoint | None = None,
    live: bool = False,
) -> Generator[Piece, None, None]:
    """Stream a video's shots and tracks, in memory that does not grow with its length.

    `live` gives the same tracks, but passes on each look without waiting for others.
    """
    resume = resume or Checkpoint()
    size = reader.source.width, reader.source.height
    ahead = 0 if live else GPU_AHEAD if reader.source.on_gpu else worker_count()
    batch_pixels = BATCH_PIXELS * (GPU_BATCH_FACTOR if reader.source.on_gpu else 1)
    batch_looks = 1 if live else min(MAX_BATCH_LOOKS, max(1, batch_pixels // (size[0] * size[1])))
    magnifier = Magnifier(Scanner(models, size, settings.detector_size))
    linker = Linker(embed_every_s=settings.embed_every_s, gpu=models.gpu)
    collector = Collector(reader, settings, resume, live=live, gpu=models.gpu)

    def link(batch: Batch) -> Batch:
        batch = magnify(batch, magnifier, models)
        batch.parents, batch.wanted = linker.update(batch.arrays)
        return batch

    frames = reader.frames(step_s=settings.frame_step_s, start_s=resume.time_s)
    looks = choose_looks(frames, settings.look_every_s, step_s=settings.frame_step_s, batch=batch_looks)
    groups = prefetch(_grouped(looks, batch_looks), ahead=1 if live else 2)
    with (
        closing(frames),
        closing(groups),
        # Decoding cannot be spread over the cores as the networks can, so time that it loses is never made up.
        ThreadPoolExecutor(worker_count(), "castline-worker", give_way) as pool,
    ):
        find = partial(detect, models=models, size=size, detector_size=settings.detector_size)
        linked = map(link, ordered_map(pool, find, groups, ahead=ahead))
        for batch in ordered_map(pool, partial(embed, models=models, size=size), linked, ahead=ahead):
            yield from collector.add(batch)
    yield collector.finish()


def _grouped(looks: Iterable[Look], size: int) -> Iterator[list[Look]]:
    group: list[Look] = []
    for look in looks:
        if look.is_checkpoint and group:
            yield group
            group = []
        group.append(look)
        if len(group) == size:
            yield group
            group = []
    if group:
        yield group
