"""Which content each path holds, and how far its job has come."""

import os
import re
import sqlite3
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal

from filelock import Timeout

from castline.errors import Busy, VideoError
from castline.files import printable, sha256_of
from castline.library.database import Database
from castline.library.labels import Labelling

State = Literal["queued", "running", "done", "partial", "failed"]


@dataclass(frozen=True)
class Entry:
    path: Path
    stamp: str | None
    fingerprint: str | None
    video_id: int | None
    state: State
    error: str | None
    progress: float | None
    failed_recipe: str | None


def stamp_of(path: Path) -> str:
    """Changes whenever the file does. Raises `VideoError` unless it is an ordinary file."""
    try:
        status = path.stat()
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise VideoError(f"{path}: not an ordinary file")
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _key(path: Path) -> bytes:
    return os.fsencode(os.path.abspath(path))  # noqa: PTH100 - resolve() would follow links


def _natural(path: bytes) -> bytes:
    """A sort key under which episode 2 comes before episode 10."""
    return re.sub(rb"\d+", lambda number: number[0].zfill(20), path.lower())


def _one_path_each(rows: Iterable[sqlite3.Row]) -> dict[int, Path]:
    """Copies count once, and a moved file counts where it is now."""
    paths: dict[int, Path] = {}
    for video_id, path in sorted(rows, key=lambda row: _natural(row[1])):
        if video_id not in paths or not os.path.isfile(paths[video_id]):
            paths[video_id] = Path(os.fsdecode(path))
    return paths


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._run = database.run

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        rows = self._run(f"SELECT * FROM files WHERE {condition}", *values)
        rows.sort(key=lambda row: _natural(row["path"]))
        return [Entry(**{**row, "path": Path(os.fsdecode(row["path"]))}) for row in rows]

    def all(self) -> list[Entry]:
        return self._entries("1")

    def get(self, path: Path) -> Entry | None:
        return next(iter(self._entries("path = ?", _key(path))), None)

    def labelled(self, within: Iterable[str | PathLike[str]] = ()) -> dict[int, Path]:
        """One path for each result, by video id, in natural order; all, or those at or below the given paths."""
        rows = self._run("SELECT video_id, path FROM files WHERE video_id NOT NULL")
        chosen = []
        for top in within:
            key = _key(Path(top))
            folder = key.rstrip(os.sep.encode()) + os.sep.encode()
            if not (below := [row for row in rows if row[1] == key or row[1].startswith(folder)]):
                raise VideoError(f"{top}: has no result in the library; label it first")
            chosen += below
        return _one_path_each(chosen or rows)

    def path_of(self, video_id: int) -> Path | None:
        rows = self._run("SELECT video_id, path FROM files WHERE video_id = ?", video_id)
        return _one_path_each(rows).get(video_id)

    def path_with(self, fingerprint: str) -> Path | None:
        rows = self._run("SELECT video_id FROM files WHERE fingerprint = ? AND video_id NOT NULL", fingerprint)
        return self.path_of(rows[0][0]) if rows else None

    def fingerprint(self, path: Path, stamp: str, while_reading: Callable[[], None] = lambda: None) -> str:
        """Reads the file only if the stamp is new."""
        entry = self.get(path)
        if entry and entry.stamp == stamp and entry.fingerprint:
            return entry.fingerprint
        try:
            return sha256_of(path, while_reading)
        except OSError as error:
            raise VideoError(f"{path}: {error.strerror}") from None

    def status(self) -> list[Entry]:
        """All entries, with a job whose process has died shown as queued."""
        return [
            replace(entry, state="queued") if entry.state == "running" and not self._is_claimed(entry) else entry
            for entry in self.all()
        ]

    def counts(self) -> dict[str, int]:
        return {row[0]: row[1] for row in self._run("SELECT state, count(*) FROM files GROUP BY state")}

    @contextmanager
    def claim(self, fingerprint: str, *, wait: bool) -> Iterator[None]:
        """The sole right to index this content. Without `wait`, raises `Busy` if another has it."""
        # A few thousand locks serve any archive; sharing one only delays a file.
        lock = self._database.lock(fingerprint[:3])
        with self._database.explained():
            try:
                lock.acquire(blocking=wait)
            except Timeout:
                raise Busy from None
        try:
            yield
        finally:
            lock.release()

    def _is_claimed(self, entry: Entry) -> bool:
        try:
            with self.claim(entry.fingerprint or "", wait=False):
                return False
        except Busy:
            return True

    def settled(
        self, recipe: str, labelling: Labelling, *, or_refined: bool = False
    ) -> Callable[[Path], tuple[int | None, str | None] | None]:
        """A look-up for files that need no work, giving a video id or the error of a failure."""
        current = {each.to_json() for each in (labelling, replace(labelling, refined=or_refined))}
        known: dict[bytes, tuple[str, tuple[int | None, str | None]]] = {}
        for path, stamp, state, error, failed_recipe, video_id, made_by, labelled in self._run(
            """SELECT path, stamp, state, error, failed_recipe, id, models || settings || decoder, labelling
            FROM files LEFT JOIN videos ON id = video_id
            WHERE state IN ('done', 'partial', 'failed') AND stale IS NOT 1"""
        ):
            if state == "failed":
                if failed_recipe == recipe:
                    known[path] = stamp, (None, error)
            elif made_by == recipe and labelled in current:
                known[path] = stamp, (video_id, None)

        def look_up(path: Path) -> tuple[int | None, str | None] | None:
            with suppress(KeyError, VideoError):
                stamp, outcome = known[_key(path)]
                return outcome if stamp == stamp_of(path) else None
            return None

        return look_up

    def enqueue(self, paths: list[Path]) -> None:
        if paths:
            with self._database.transaction():
                self._database.run_many(
                    """INSERT INTO files (path, state) VALUES (?, 'queued')
                    ON CONFLICT DO UPDATE SET state = 'queued', error = NULL WHERE state != 'running'""",
                    [(_key(path),) for path in paths],
                )

    def retry_failed(self) -> int:
        return len(self._run("UPDATE files SET state = 'queued', error = NULL WHERE state = 'failed' RETURNING 1"))

    def set_progress(self, path: Path, share: float) -> None:
        self._run("UPDATE files SET progress = ? WHERE path = ?", min(share, 1), _key(path))

    def fail(self, path: Path, stamp: str | None, recipe: str, error: str) -> None:
        """Only a file that was queued or begun is recorded, so a mistyped path leaves no trace."""
        self._run(
            """UPDATE files SET state = 'failed', progress = NULL, error = ?, failed_recipe = ?,
            fingerprint = iif(stamp IS ?, fingerprint, NULL), stamp = ? WHERE path = ?""",
            *(printable(error), recipe, stamp, stamp, _key(path)),
        )

    def begin(self, path: Path, stamp: str, fingerprint: str) -> None:
        """The path keeps its old result until `finish`."""
        with self._replacing(path):
            self._run(
                """INSERT INTO files (path, stamp, fingerprint, state) VALUES (?, ?, ?, 'running') ON CONFLICT DO UPDATE
                SET stamp = excluded.stamp, fingerprint = excluded.fingerprint, state = 'running', error = NULL""",
                *(_key(path), stamp, fingerprint),
            )

    def finish(self, path: Path, stamp: str, video_id: int) -> None:
        with self._replacing(path):
            self._run(
                """REPLACE INTO files SELECT ?, ?, fingerprint, id, iif(damage IS NULL, 'done', 'partial'), damage,
                NULL, NULL FROM videos WHERE id = ?""",
                *(_key(path), stamp, video_id),
            )

    @contextmanager
    def _replacing(self, path: Path) -> Iterator[None]:
        """Afterwards, drop what the path held before, unless some path still holds it."""
        with self._database.transaction():
            before = self._run(
                "SELECT f.fingerprint, v.fingerprint FROM files f LEFT JOIN videos v ON v.id = video_id WHERE path = ?",
                _key(path),
            )
            yield
            self._database.run_many(
                """DELETE FROM videos WHERE fingerprint = ?
                AND NOT EXISTS (SELECT 1 FROM files WHERE files.fingerprint = videos.fingerprint)
                AND NOT EXISTS (SELECT 1 FROM files WHERE video_id = videos.id)""",
                [(fingerprint,) for row in before for fingerprint in set(row)],
            )
