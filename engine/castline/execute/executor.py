"""All the work that needs the networks or a decoder, behind calls that can cross to another process."""

from collections.abc import Generator
from pathlib import Path
from typing import Protocol

from castline.model.cast import PhotoFaces
from castline.model.segments import Run, Step


class Executor(Protocol):
    width: int
    """How many runs it takes to use all of its cores, decoders or machines."""

    def analyse(self, path: Path, run: Run) -> Generator[Step, None, None]: ...

    def seekable_length_s(self, path: Path) -> float | None:
        """None unless the header gives a length, and a run can begin without decoding all that comes before it."""

    def read_photos(self, paths: list[Path]) -> Generator[PhotoFaces, None, None]: ...

    def close(self) -> None:
        """Free the networks, stopping any call in another process."""
