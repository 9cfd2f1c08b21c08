"""Routes that search by names or by photo."""

import threading
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Request
from fastapi.responses import StreamingResponse

import castline
from castline.drafts import scratch_folder
from castline.errors import UsageError
from castline.files import AnyPath, printable
from castline.outputs.export import export_hits
from castline.outputs.formats import MEDIA_TYPES, HitFormat
from castline.services.hits import Hits
from castline.services.library import Library
from castline.web.shared import Limit, Offset, OpenLibrary, download

router = APIRouter(tags=["searching"])

Seconds = Annotated[float, Query(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class FoundHit:
    video_id: int
    path: str
    start_s: float
    end_s: float
    likeness: float | None


@dataclass(frozen=True)
class Found:
    total: int
    seconds: float
    hits: list[FoundHit]

    @classmethod
    def of(cls, hits: Hits, offset: int, limit: int) -> "Found":
        page = hits[offset : offset + limit]
        rows = zip((hits.files[id].id for id in page.result_ids.tolist()), page, strict=True)
        return cls(len(hits), hits.seconds, [FoundHit(id, printable(hit.path), *hit[1:]) for id, hit in rows])


def _hits(
    library: OpenLibrary, q: str, same_shot: bool = False, first: bool = False, min_duration_s: Seconds = 0
) -> Hits:
    return library.search(q, same_shot=same_shot, first=first, min_duration_s=min_duration_s)


NameHits = Annotated[Hits, Depends(_hits)]


@router.get("/search")
def search(hits: NameHits, offset: Offset = 0, limit: Limit = 100) -> Found:
    return Found.of(hits, offset, limit)


@router.get("/search/export")
def export(library: OpenLibrary, hits: NameHits, format: HitFormat) -> StreamingResponse:
    return download(lambda file: export_hits(library, hits, format, file), f"hits.{format}", MEDIA_TYPES[format])


class PhotoFinder:
    """Loads the networks when the first photo comes."""

    def __init__(self, library: Library, models: AnyPath | None, device: str) -> None:
        self._folder, self._models, self._device = library.folder, models, device
        self._turn = threading.Lock()
        self._engine: castline.Engine | None = None

    def search(self, photo: bytes, first: bool, min_duration_s: float) -> Hits:
        with self._turn, scratch_folder() as folder:
            self._engine = self._engine or castline.Engine(
                library=self._folder, models=self._models, device=self._device
            )
            path = folder / "the photo"
            path.write_bytes(photo)
            try:
                return self._engine.search_photo(path, first=first, min_duration_s=min_duration_s)
            except UsageError as error:
                raise UsageError(str(error).replace(str(path), path.name)) from None


@router.post("/search/photo")
def search_photo(
    request: Request,
    photo: Annotated[bytes, Body(media_type="application/octet-stream")],
    first: bool = False,
    min_duration_s: Seconds = 0,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Found:
    """The photo is not kept."""
    return Found.of(request.app.state.photo_finder.search(photo, first, min_duration_s), offset, limit)
