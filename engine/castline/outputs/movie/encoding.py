"""Encodes pictures as H.264 and stores them with their sound, in an MP4 that browsers play."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.codec.context import Flags
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from castline.choices import Progress
from castline.errors import VideoError
from castline.outputs.movie.canvas import BT709, Canvas
from castline.outputs.movie.pictures import Picture, pictures_of
from castline.outputs.movie.sound import Packets, cut_sound
from castline.outputs.movie.takes import Take
from castline.parallel import prefetch

# With B-frames, an MP4 of variable rate states too short a length, and players stop early.
GOOD = {"preset": "veryfast", "crf": "21", "bf": "0"}
QUICK = {"preset": "ultrafast", "crf": "25"}
# Every usual frame rate, 23.976 and 29.97 included, has a whole number of these ticks to a frame.
TICK_S = Fraction(1, 120_000)
PICTURES_AHEAD = 4
# Variable-rate files can claim 1,000 frames/s, which would ask for an H.264 level that players refuse.
HIGHEST_RATE = 120


@contextmanager
def new_movie(path: Path) -> Iterator[OutputContainer]:
    try:
        with av.open(str(path.absolute()), "w", "mp4", {"movflags": "+faststart"}) as output:
            yield output
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise VideoError(f"the video cannot be encoded ({error.strerror})") from None


def add_picture(
    output: OutputContainer,
    takes: list[Take],
    canvas: Canvas,
    quality: dict[str, str],
    progress: Progress | None,
    draw: Callable[[av.VideoFrame, float], None] | None = None,
) -> Packets:
    """Adds the video stream. `draw` may paint on each frame, given its time in the source."""
    rate = Fraction(min(1 / canvas.frame_s, HIGHEST_RATE)).limit_denominator(1001)
    stream = output.add_stream("libx264", rate, quality, width=canvas.width, height=canvas.height, time_base=TICK_S)
    codec = stream.cctx
    codec.thread_type, codec.sample_aspect_ratio = "AUTO", Fraction(1)
    codec.flags |= Flags.frame_duration  # Or a long last frame would be cut short.
    codec.colorspace, codec.color_range = canvas.colorspace, ColorRange.MPEG
    if canvas.colorspace == BT709:
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709

    def pictures() -> Iterator[Picture]:
        for take in takes:
            found = False
            for picture in pictures_of(take, canvas):
                if draw and picture.source_s is not None:
                    draw(picture.frame, picture.source_s)
                found = True
                yield picture
            if not found:
                raise VideoError(f"{take.source.path}: has no picture at {take.start_s:.1f} s")

    last = takes[-1].windows[-1]
    return _encoded(stream, pictures(), progress, last.end_s + last.shift_s)


def _encoded(stream: av.VideoStream, pictures: Iterator[Picture], progress: Progress | None, total_s: float) -> Packets:
    with closing(prefetch(pictures, ahead=PICTURES_AHEAD)) as ready:
        for frame, start_s, end_s, _ in ready:
            frame.time_base, frame.pts = TICK_S, round(start_s / TICK_S)
            frame.duration = round(end_s / TICK_S) - frame.pts
            frame.pict_type = PictureType.NONE  # Or the encoder would repeat the source's choice of keyframes.
            yield from stream.encode(frame)
            if progress:
                progress(end_s, total_s)
    yield from stream.encode()


def store(output: OutputContainer, picture: Packets, sounds: Iterable[Packets]) -> None:
    with closing(picture):
        for packet in heapq.merge(picture, *sounds, key=lambda packet: float((packet.dts or 0) * packet.time_base)):
            output.mux(packet)


def cut_together(
    path: Path, takes: list[Take], canvas: Canvas, quality: dict[str, str], progress: Progress | None = None
) -> None:
    with new_movie(path) as output:
        picture = add_picture(output, takes, canvas, quality, progress)
        store(output, picture, [cut_sound(output, takes)] if any(take.source.sounds for take in takes) else [])
