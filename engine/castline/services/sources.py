"""Which content a file holds."""

from dataclasses import dataclass
from pathlib import Path

from castline.choices import Progress
from castline.errors import VideoError
from castline.files import sha256_of, stamp_of
from castline.store.tables import Store


@dataclass(frozen=True)
class Source:
    """A file, and the content that it had at one moment."""

    path: Path
    stamp: str
    fingerprint: str

    @classmethod
    def read(cls, store: Store, path: Path, progress: Progress | None = None) -> "Source":
        """Reads the file only if its stamp is new."""
        stamp, entry = stamp_of(path), store.files.get(path)
        if entry and entry.stamp == stamp and entry.fingerprint:
            return cls(path, stamp, entry.fingerprint)
        try:
            return cls(path, stamp, sha256_of(path, lambda: progress(0, None) if progress else None))
        except OSError as error:
            raise VideoError(f"{path}: {error.strerror}") from None
