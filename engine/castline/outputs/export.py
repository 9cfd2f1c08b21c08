"""Writes a video's result, or search hits, in a format for other programs. Each format imports only what it needs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from castline import outputs
from castline.choices import Progress, check_choice
from castline.errors import UsageError, VideoError
from castline.model.results import Hit, Result, Video
from castline.outputs import spreadsheet, subtitles
from castline.outputs.destination import Destination, delivering
from castline.outputs.formats import Format, HitFormat
from castline.outputs.roles import named_roles
from castline.services.library import Library
from castline.services.sources import Source

HITS_TITLE = "Castline search"


def export(
    library: Library,
    video: str | PathLike[str],
    format: Format,
    destination: Destination,
    *,
    progress: Progress | None = None,
) -> Video:
    """Writes the library's result for `video` to a path or a binary file. What it returns tells of any damage."""
    check_choice("format", format, Format)
    result = library.result(video)
    with delivering(destination, _videos_of(library)) as draft:
        if format == "mp4":
            outputs.write_annotated(draft, result, _source_of(library, result.video), progress)
        else:
            draft.write_bytes(_result_text(library, result, format).encode())
    return result.video


def export_hits(
    library: Library,
    hits: Iterable[Hit],
    format: HitFormat,
    destination: Destination,
    *,
    progress: Progress | None = None,
) -> None:
    """Writes hits from any of the library's videos, in the order given, to a path or a binary file."""
    check_choice("format", format, HitFormat)
    hits = list(hits)
    if format == "mp4" and not hits:
        raise UsageError("there are no hits to cut together")
    videos = {path: library.video(path) for path in dict.fromkeys(hit.path for hit in hits)}
    hits = [_within(hit, videos[hit.path]) for hit in hits]
    with delivering(destination, _videos_of(library)) as draft:
        if format == "mp4":
            sources = {path: _source_of(library, video) for path, video in videos.items()}
            outputs.write_supercut(draft, [(sources[hit.path], hit.start_s, hit.end_s) for hit in hits], progress)
        else:
            draft.write_bytes(_hits_text(library, hits, videos, format).encode())


def _result_text(library: Library, result: Result, format: Format) -> str:
    match format:
        case "json":
            return json.dumps(result.to_json()) + "\n"
        case "csv":
            return spreadsheet.appearances_csv(result)
        case "srt":
            return subtitles.srt(result)
        case "vtt":
            return subtitles.vtt(result)
        case "html":
            return outputs.report.report(result, lambda track: library.portrait(result.video.path, track.id))
        case "mot":
            return outputs.mot.mot(result, _source_of(library, result.video))
    (reel,) = outputs.selects.reels_of([(result.video, _source_of(library, result.video))])
    if format == "otio":
        return outputs.timeline.people_timeline(result, reel)
    return outputs.edl.edl(
        reel.file_name, [each for role in named_roles(result) for each in outputs.selects.selects_of(role, reel)]
    )


def _hits_text(library: Library, hits: list[Hit], videos: dict[Path, Video], format: HitFormat) -> str:
    if format in ("json", "csv"):
        origins = {path: {"fingerprint": video.fingerprint, "models": video.models} for path, video in videos.items()}
        rows = (hit.to_json() | origins[hit.path] for hit in hits)
        if format == "csv":
            return spreadsheet.spans_csv(spreadsheet.HIT_COLUMNS, rows)
        return "".join(json.dumps(row) + "\n" for row in rows)
    footage = ((video, _source_of(library, video)) for video in videos.values())
    reels = {reel.video.path: reel for reel in outputs.selects.reels_of(footage)}
    chosen = [outputs.selects.select_of(hit, reels[hit.path]) for hit in hits]
    return (outputs.timeline.selects_timeline if format == "otio" else outputs.edl.edl)(HITS_TITLE, chosen)


def _within(hit: Hit, video: Video) -> Hit:
    end_s = min(hit.end_s, video.duration_s)
    if not 0 <= hit.start_s < end_s:
        raise UsageError(f"{hit.path}: has nothing from {hit.start_s} to {hit.end_s} s")
    return hit._replace(end_s=end_s)


def _videos_of(library: Library) -> Iterator[Path]:
    yield from (entry.path for entry in library.store.files.all())


def _source_of(library: Library, video: Video) -> outputs.source.Source:
    """Raises `VideoError` unless the file is still the one that was labelled."""
    try:
        fingerprint = Source.read(library.store, video.path).fingerprint
    except VideoError as error:
        raise VideoError(f"{error}; this format needs the video itself") from None
    if fingerprint != video.fingerprint:
        raise VideoError(f"{video.path}: has changed since it was labelled; label it again")
    return outputs.source.read_source(video.path, video.duration_s)
