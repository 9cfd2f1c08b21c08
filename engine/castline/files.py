"""Small file helpers."""

import hashlib
import logging
import os
import stat
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from castline.errors import VideoError

log = logging.getLogger(__name__)

CHUNK_BYTES = 1 << 22
MAX_NAME_BYTES = 255
DRAFT_PREFIX = "castline-unfinished-"
VIDEO_SUFFIXES = {
    *(".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".h264", ".hevc", ".m1v", ".m2t", ".m2ts"),
    *(".m2v", ".m4v", ".mk3d", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts", ".mxf", ".nut"),
    *(".ogm", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".ts", ".vob", ".webm", ".wmv", ".wtv", ".y4m"),
    *(".264", ".265", ".h265", ".ismv", ".ivf", ".mjpeg"),
}

AnyPath = str | os.PathLike[str]


def sha256_of(path: Path, between_chunks: Callable[[], None] = lambda: None) -> str:
    """`between_chunks` may raise, to give up on a huge file."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
            between_chunks()
    return digest.hexdigest()


def stamp_of(path: Path) -> str:
    """Changes whenever the file does. Raises `VideoError` unless it is an ordinary file."""
    try:
        status = path.stat()
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise VideoError(f"{path}: not an ordinary file")
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def cache_folder() -> Path:
    return user_cache_path("castline", appauthor=False)


def beside(path: Path, suffix: str) -> Path:
    """`path` with `suffix` added. A name that would be too long is cut, and told from its like by a hash."""
    name = os.fsencode(path.name)
    if len(name) + len(os.fsencode(suffix)) <= MAX_NAME_BYTES:
        return path.with_name(path.name + suffix)
    ending = f"~{hashlib.sha256(name).hexdigest()[:8]}{suffix}"
    return path.with_name(name[: MAX_NAME_BYTES - len(os.fsencode(ending))].decode("utf-8", "ignore") + ending)


def printable(name: str | os.PathLike[str]) -> str:
    """A file name as text that any encoder takes, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode("utf-8", "replace")


def is_clutter(name: str) -> bool:
    """Hidden, a draft, or left by an operating system or a NAS."""
    return name.startswith((".", DRAFT_PREFIX)) or name in {
        "__MACOSX",
        "@eaDir",
        "$RECYCLE.BIN",
        "System Volume Information",
    }


def visible_files(folder: Path) -> list[Path]:
    """The files below a folder, sorted, without clutter."""

    def unreadable(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            log.warning("%s: skipped (%s)", error.filename, error.strerror)

    found = []
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = [name for name in folders if not is_clutter(name)]
        found += [Path(parent, name) for name in names if not is_clutter(name)]
    return sorted(found)


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.name[0] != "~"


def videos_in(folder: Path) -> list[Path]:
    return list(filter(is_video_name, visible_files(folder)))
