"""What several routes need."""

from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import IO, Annotated
from urllib.parse import quote

from fastapi import Depends, Path, Query, Request
from fastapi.responses import StreamingResponse

from castline.files import CHUNK_BYTES, printable
from castline.services.library import Library

LARGEST_ID = 2**53


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


OpenLibrary = Annotated[Library, Depends(_library)]
Id = Annotated[int, Path(ge=0, le=LARGEST_ID)]
Offset = Annotated[int, Query(ge=0, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=500)]


def download(write: Callable[[IO[bytes]], object], name: str, media_type: str) -> StreamingResponse:
    """All is written before any is sent, so a failure is an error and never a short file."""
    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    try:
        write(file)
    except BaseException:
        file.close()
        raise

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    disposition = f"attachment; filename*=UTF-8''{quote(printable(name), safe='')}"
    return StreamingResponse(chunks(), headers={"Content-Disposition": disposition}, media_type=media_type)
