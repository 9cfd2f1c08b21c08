"""Runs the passes in this process."""

from __future__ import annotations

import logging
import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from castline import cast, media, passes, runtime
from castline.model.cast import PhotoFaces
from castline.model.segments import Run, Step
from castline.model.streams import Stream
from castline.parallel import worker_count
from castline.passes.plan import Recipe
from castline.runtime.device import choose_device, describe

log = logging.getLogger(__name__)


class LocalExecutor:
    """Loads the networks on first use, so labelling again does not pay for them."""

    width = 1

    def __init__(self, recipe: Recipe, models: passes.FaceModels | None = None) -> None:
        self.recipe, self._models = recipe, models
        self._loading = threading.Lock()

    def models(self) -> passes.FaceModels:
        with self._loading:
            if self._models is None:
                device = choose_device(self.recipe.device)
                if self.recipe.device == "auto":
                    log.info("running on %s", describe(device))
                load, exact = passes.FaceModels, self.recipe.settings.precision == "float32"
                with ThreadPoolExecutor(1) as thread:  # Loading the networks leaves the interpreter free.
                    loading = thread.submit(load, self.recipe.pack, device, exact=exact)
                    passes.load_kernels()
                    self._models = loading.result()
            return self._models

    def open(self, source: Path | Stream) -> AbstractContextManager[media.reader.VideoReader]:
        rough = self.recipe.settings.frame_step_s > 0
        return media.open_video(source, self.recipe.decoder, self.models().device, rough=rough)

    def analyse(self, path: Path | Stream, run: Run, *, live: bool = False) -> Generator[Step, None, None]:
        with self.open(path) as reader:
            yield from passes.pipeline.analyse(reader, self.models(), self.recipe.settings, run, live=live)

    def seekable_length_s(self, path: Path) -> float | None:
        with media.probe.open_container(path) as container:
            source, _ = media.probe.probe(container, path)
        return source.header_end_s if source.may_seek else None

    def read_photos(self, paths: list[Path]) -> Generator[PhotoFaces, None, None]:
        models, verifier, find_faces = self.models(), None, cast.photos.find_faces
        with ExitStack() as stack:
            if self.recipe.verifier:
                stack.enter_context(runtime.threads.single_threaded_torch())
                verifier = runtime.verifier.Verifier.of(self.recipe.verifier).to(str(models.device))
            pool = stack.enter_context(ThreadPoolExecutor(worker_count()))
            yield from pool.map(lambda path: find_faces(path, models, verifier), paths)

    def close(self) -> None:
        self._models = None
