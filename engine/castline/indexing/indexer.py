"""All the work that needs the networks, behind calls that can cross to another process."""

import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from castline.cast.references import PhotoFaces
from castline.choices import Decoder
from castline.faces.packs import Pack
from castline.indexing.pieces import Checkpoint, Piece
from castline.learned.weights import Weights
from castline.parallel import worker_count
from castline.settings import Settings
from castline.video import open_video

if TYPE_CHECKING:
    from castline.faces.models import FaceModels
    from castline.video.probe import Stream
    from castline.video.reader import VideoReader


@dataclass(frozen=True)
class Recipe:
    pack: Pack
    settings: Settings
    decoder: Decoder
    device: str
    verifier: Weights | None = None

    @property
    def photo_reader(self) -> str:
        """All that decides which faces a given photo gives."""
        verifier = self.verifier.digest if self.verifier else "unverified"
        return f"{self.pack.id} {self.settings.precision} {self.device.partition(':')[0]} {verifier}"


class Indexer(Protocol):
    def index(self, path: Path, resume: Checkpoint | None) -> Generator[Piece, None, None]: ...

    def read_photos(self, paths: list[Path]) -> Generator[PhotoFaces, None, None]: ...

    def close(self) -> None:
        """Free the networks, stopping any call in another process."""


class LocalIndexer:
    """Loads the networks on first use, so labelling again does not pay for them."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._loading = threading.Lock()
        self.loaded: FaceModels | None = None

    def models(self) -> "FaceModels":
        with self._loading:
            if self.loaded is None:
                from castline.faces.models import FaceModels

                exact = self.recipe.settings.precision == "float32"
                self.loaded = FaceModels(self.recipe.pack, device=self.recipe.device, exact=exact)
            return self.loaded

    def open(self, path: "Path | Stream") -> AbstractContextManager["VideoReader"]:
        return open_video(path, self.recipe.decoder, self.models().gpu, rough=self.recipe.settings.frame_step_s > 0)

    def index(
        self, path: "Path | Stream", resume: Checkpoint | None = None, *, live: bool = False
    ) -> Generator[Piece, None, None]:
        with self.open(path) as reader:
            from castline.indexing.pipeline import index_video

            yield from index_video(reader, self.models(), self.recipe.settings, resume=resume, live=live)

    def read_photos(self, paths: list[Path]) -> Generator[PhotoFaces, None, None]:
        from castline.cast.photos import find_faces

        models, verifier = self.models(), None
        with ExitStack() as stack:
            if self.recipe.verifier:
                from castline.learned.threads import single_threaded_torch
                from castline.learned.verifier import Verifier

                stack.enter_context(single_threaded_torch())
                verifier = Verifier.of(self.recipe.verifier).to(models.device)
            pool = stack.enter_context(ThreadPoolExecutor(worker_count()))
            yield from pool.map(lambda path: find_faces(path, models, verifier), paths)

    def close(self) -> None:
        self.loaded = None
