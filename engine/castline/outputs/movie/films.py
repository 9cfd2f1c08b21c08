"""The two videos that can be exported: one with its faces named, and search hits cut together."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from castline import outputs
from castline.choices import Progress
from castline.model.results import Result
from castline.outputs.movie.canvas import Canvas
from castline.outputs.movie.encoding import GOOD, add_picture, cut_together, new_movie, store
from castline.outputs.movie.sound import keep_sound
from castline.outputs.movie.takes import Take, Window, end_to_end
from castline.outputs.source import Source


def write_annotated(path: Path, result: Result, source: Source, progress: Progress | None) -> None:
    canvas = Canvas.like(source)
    take = Take(source, [Window(0, result.video.duration_s, 0)])
    with new_movie(path) as output:
        picture = add_picture(output, [take], canvas, GOOD, progress, outputs.Overlay(result, canvas).draw)
        store(output, picture, [keep_sound(output, source, sound) for sound in source.sounds])


def write_supercut(path: Path, stretches: Sequence[tuple[Source, float, float]], progress: Progress | None) -> None:
    """In the size that most of the footage has."""
    seconds: dict[tuple[int, int], float] = defaultdict(float)
    for source, start_s, end_s in stretches:
        seconds[source.video.width, source.video.height] += end_s - start_s
    model = max((source for source, *_ in stretches), key=lambda s: seconds[s.video.width, s.video.height])
    cut_together(path, end_to_end(stretches), Canvas.like(model), GOOD, progress)
