"""Routes that give faces, footage and exports. Videos are named by id, so no request can name a path."""

import io
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import FileResponse, Response, StreamingResponse

from castline import media, outputs
from castline.errors import VideoError
from castline.files import stamp_of
from castline.outputs.export import export as write_export
from castline.outputs.formats import MEDIA_TYPES, Format
from castline.services.browsing import browsing
from castline.web.shared import Id, OpenLibrary, download

router = APIRouter(tags=["media"])

PREVIEW_S = 6
BROWSER_CONTAINERS = {"mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm"}
BROWSER_PICTURES = {"h264", "hevc", "vp8", "vp9", "av1"}
BROWSER_SOUNDS = {"aac", "mp3", "opus", "vorbis", "flac"}
# Browsers differ over where a file that starts late has its time 0.
LATEST_START_S = 0.05

_encoding = threading.Semaphore(2)


def _footage(library: OpenLibrary, video_id: Id) -> Path:
    path, entry = library.video(video_id).path, library.store.files.get(video_id)
    # Only the size, since restoring or moving an archive changes its files' times.
    if not entry or (entry.stamp or "").partition(":")[0] != stamp_of(path).partition(":")[0]:
        raise VideoError(f"{path}: has changed since it was labelled; label it again")
    return path


Footage = Annotated[Path, Depends(_footage)]


@router.get("/videos/{video_id}/faces/{track}", response_class=Response)
def face(library: OpenLibrary, video_id: Id, track: Id) -> Response:
    if not (jpeg := library.portrait(video_id, track)):
        raise HTTPException(404, "this track has no stored face")
    return Response(jpeg, media_type="image/jpeg")


@router.get("/person/face", response_class=Response)
def face_of(library: OpenLibrary, name: str) -> Response:
    with browsing(library) as browser:
        if not (jpeg := browser.face_of(name)):
            raise HTTPException(404, "this person does not appear")
    return Response(jpeg, media_type="image/jpeg")


@dataclass(frozen=True)
class Playback:
    as_it_is: bool
    """A browser that takes the file will show it with its sound and at the right times."""
    preview_s: float = PREVIEW_S


@router.get("/videos/{video_id}/playback")
def playback(library: OpenLibrary, video_id: Id, path: Footage) -> Playback:
    with media.probe.open_container(path) as container:
        pictures, sounds = (
            [stream.cctx and stream.cctx.codec.canonical_name for stream in streams]
            for streams in (container.streams.video, container.streams.audio[:1])
        )
        return Playback(
            container.format.name in BROWSER_CONTAINERS
            and container.duration is not None
            and abs(container.start_time or 0) / 1e6 <= LATEST_START_S
            and len(pictures) == 1
            and {*pictures} <= BROWSER_PICTURES
            and {*sounds} <= BROWSER_SOUNDS
            and library.video(video_id).complete
        )


@router.get("/videos/{video_id}/file", response_class=FileResponse)
def file(path: Footage) -> FileResponse:
    # Browsers tell the container from its content. The type only keeps them from showing it as a page.
    return FileResponse(path, media_type="video/webm" if path.suffix.lower() in (".webm", ".mkv") else "video/mp4")


@router.get("/videos/{video_id}/previews/{number}", response_class=Response)
def preview(library: OpenLibrary, path: Footage, number: Id) -> Response:
    """A few seconds as an MP4, from `number` times `preview_s`. It is made on demand and not kept."""
    with _encoding, io.BytesIO() as made:
        outputs.preview.write_preview(
            path, number * PREVIEW_S, (number + 1) * PREVIEW_S, made, duration_s=library.video(path).duration_s
        )
        return Response(made.getvalue(), media_type="video/mp4")


@router.get("/videos/{video_id}/export")
def export(library: OpenLibrary, video_id: Id, format: Format) -> StreamingResponse:
    path = library.video(video_id).path
    name = f"{path.stem}.castline.{'txt' if format == 'mot' else format}"
    return download(lambda file: write_export(library, path, format, file), name, MEDIA_TYPES[format])
