"""Keeps the processes that share a library out of each other's way."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout

from castline.errors import Busy, LibraryError
from castline.store.database import Table


class Locks(Table):
    @contextmanager
    def hold(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """Without `wait`, raises `Busy` if another has it."""
        lock = self._db.lock(name)
        with self._db.explained():
            try:
                lock.acquire(blocking=wait)
            except Timeout:
                raise Busy from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def claim(self, fingerprint: str, *, wait: bool) -> Iterator[None]:
        """The sole right to run or clear this content's passes."""
        # A few thousand locks serve any archive; sharing one only delays a file.
        with self.hold(fingerprint[:3], wait=wait):
            yield

    def is_claimed(self, fingerprint: str) -> bool:
        try:
            with self.claim(fingerprint, wait=False):
                return False
        except Busy:
            return True

    @contextmanager
    def job(self) -> Iterator[None]:
        """Marks a job, of which any number may run, as long as this lasts or its process lives."""
        mark = self._db.lock(f"job-{uuid.uuid4().hex}")
        with self.hold("alone"), self._db.explained():
            mark.acquire()
        try:
            yield
        finally:
            mark.release()
            Path(mark.lock_file).unlink(missing_ok=True)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Raises `LibraryError` if a job is running, and makes new ones wait."""
        with self.hold("alone"):
            for mark in (self._db.folder / "locks").glob("job-*"):
                try:
                    with self.hold(mark.name, wait=False):
                        pass
                except Busy:
                    raise LibraryError("stop `label`, `watch` and `refine` first; one is using the library") from None
                mark.unlink(missing_ok=True)
            yield
