"""What exports need from a video's header."""

from dataclasses import dataclass
from pathlib import Path

from castline.media.probe import VideoSource, open_container, probe


@dataclass(frozen=True)
class Sound:
    stream_index: int
    codec: str
    channels: int
    language: str


@dataclass(frozen=True)
class Source:
    path: Path
    video: VideoSource
    picture_start_s: float
    """Later than 0 where the sound starts first."""
    colorspace: int
    """FFmpeg's number for the picture's colour matrix."""
    sounds: list[Sound]
    """The default one first."""
    duration_s: float | None
    """As the library has it, if known."""
    timecode: str | None
    reel: str | None


def read_source(path: Path, duration_s: float | None = None) -> Source:
    with open_container(path) as container:
        video, _ = probe(container, path, duration_s=duration_s)
        picture = next(stream for stream in container.streams.video if stream.index == video.stream_index)
        # MOV keeps the timecode and reel on a stream of their own, MXF on the file and the picture.
        tags = {key.lower(): value for part in (*container.streams, container) for key, value in part.metadata.items()}
        readable = [stream for stream in container.streams.audio if stream.cctx and stream.cctx.channels]
        readable.sort(key=lambda stream: not stream.disposition & stream.disposition.default)
        first_s = None if picture.start_time is None else float(picture.start_time * (picture.time_base or 0))
        return Source(
            path,
            video,
            picture_start_s=0 if first_s is None else max(first_s - video.start_s, 0),
            colorspace=picture.cctx.colorspace,
            sounds=[
                Sound(s.index, s.cctx.codec.canonical_name, s.cctx.channels, s.language or "und") for s in readable
            ],
            duration_s=duration_s,
            timecode=tags.get("timecode"),
            reel=tags.get("reel_name"),
        )
