"""Joins the two halves: index a video once, label it as often as wanted."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import Self, TypedDict, Unpack

from castline.cast.enrolment import Cast, enrol
from castline.cast.references import CONTENDING_SHARE, PhotoFaces
from castline.cast.review import Review, review_photos
from castline.choices import (
    Cost,
    Decoder,
    Method,
    NameKind,
    Preset,
    Progress,
    check_choice,
    check_device,
    check_weights,
)
from castline.errors import CastError, UsageError, VideoError
from castline.faces.packs import Pack, load_pack
from castline.indexing.indexer import Indexer, LocalIndexer, Recipe
from castline.indexing.pieces import Checkpoint, Piece
from castline.learned.weights import Weights
from castline.library import AnyPath, Library
from castline.library.catalogue import stamp_of
from castline.library.labels import Labelling
from castline.library.search import Hits
from castline.library.videos import VideoKey
from castline.results import Result
from castline.settings import load_settings
from castline.video import resolve_decoder
from castline_kernels.neighbours import on_gpu

Indexing = Callable[[Path, Checkpoint | None], Generator[Piece, None, None]]


class EngineOptions(TypedDict, total=False):
    library: AnyPath | None
    models: AnyPath | None
    device: str
    decoder: Decoder
    preset: Preset
    config: AnyPath | None
    verifier: AnyPath | None
    weights: AnyPath | None
    names: NameKind


class Engine:
    """Holds a library and a model pack open across many videos."""

    def __init__(
        self,
        *,
        library: AnyPath | None = None,
        models: AnyPath | None = None,
        device: str = "auto",
        decoder: Decoder = "auto",
        preset: Preset = "balanced",
        config: AnyPath | None = None,
        verifier: AnyPath | None = None,
        weights: AnyPath | None = None,
        names: NameKind = "actor",
    ) -> None:
        """`verifier` filters the faces found in photos, and `weights` serve the siamese method."""
        check_choice("names", names, NameKind)
        check_choice("decoder", decoder, Decoder)
        check_device(device)
        settings = load_settings(preset, config)
        pack = load_pack(models)
        verifying = None if verifier is None else Weights.read(verifier, "verifier")
        self.recipe = Recipe(pack, settings, resolve_decoder(decoder), device, verifying)
        self._weights = None if weights is None else _siamese_weights(weights, pack)
        self._names = names
        self._labelling_gpu = None
        if device.startswith("cuda"):  # With `auto`, labelling stays on the CPU rather than import torch to ask.
            from castline.faces.runtime import choose_gpu

            self._labelling_gpu = choose_gpu(device)
        self.local = LocalIndexer(self.recipe)
        self.indexer: Indexer = self.local
        self.library = Library(library)

    def enrol(self, cast: AnyPath | Cast | None, *, progress: Progress | None = None) -> Cast:
        """Read a cast folder once, to use on many videos. None gives a cast of nobody."""
        models = self.recipe.pack.id
        if cast is None:
            return Cast([], [], models, [], self._weights)
        if not isinstance(cast, Cast):
            characters = self._characters(Path(cast))
            cast = enrol(Path(cast), partial(self._read_photos, progress=progress), models)
            played = {name: characters[name] for name in cast.names if name in characters}
            if self._names == "actor":
                return replace(cast, aliases={role: name for name, role in played.items()}, weights=self._weights)
            return replace(cast, names=[played.get(n, n) for n in cast.names], aliases=played, weights=self._weights)
        if cast.models != models:
            raise CastError(f"the cast was enrolled with {cast.models}, but this engine uses {models}")
        return cast

    def review(self, cast: AnyPath, *, progress: Progress | None = None) -> Review:
        """What `enrol` makes of each photo of a cast folder."""
        return review_photos(Path(cast), partial(self._read_photos, progress=progress))

    def _read_photos(self, paths: list[Path], progress: Progress | None) -> list[PhotoFaces]:
        return self.library.photos.read(paths, self.recipe.photo_reader, self.indexer.read_photos, progress)

    def _characters(self, folder: Path) -> dict[str, str]:
        from castline.cast.credits import characters

        # Under actors' names they serve only to follow corrections that were made under the characters'.
        with suppress(UsageError) if self._names == "actor" else nullcontext():
            return characters(folder)
        return {}

    def label(
        self,
        video: AnyPath,
        cast: AnyPath | Cast | None = None,
        *,
        method: Method = "auto",
        cost: Cost = "normalized",
        progress: Progress | None = None,
    ) -> Result:
        """Say who is on screen when. A video that the library knows is not decoded again."""
        path = Path(video)
        video_id = self.process(path, self.enrol(cast), method, cost, progress, indexer=self.indexer)
        return self.library.labels.result(video_id, path)

    def process(
        self,
        path: Path,
        cast: Cast,
        method: Method,
        cost: Cost,
        progress: Progress | None,
        *,
        indexer: Indexer,
        wait: bool = True,
    ) -> int:
        """Bring the library's result for this path up to date, and give its id.

        Without `wait`, raises `Busy` if another process is indexing the same content.
        """
        check_choice("method", method, Method)
        check_choice("cost", cost, Cost)
        check_weights(method, cast.weights is not None)
        files, videos, stamp = self.library.files, self.library.videos, None
        try:
            stamp = stamp_of(path)
            fingerprint = files.fingerprint(path, stamp, lambda: progress(0, None) if progress else None)
            key = self._key(fingerprint)
            with closing(self._index(path, stamp, key, indexer.index, wait)) as pieces:
                for piece in pieces:
                    if progress:
                        progress(piece.time_s, piece.expected_s)
        except VideoError as error:
            files.fail(path, stamp, self.recipe_id, str(error))
            raise
        video_id = videos.finished(key)
        assert video_id is not None
        labelling = Labelling(cast.digest, method, cost)
        if not self.library.labels.is_current(video_id, labelling):
            from castline.library.relabel import relabel

            with on_gpu(self._labelling_gpu):
                relabel(self.library, video_id, labelling, cast)
        files.finish(path, stamp, video_id)
        return video_id

    def search_photo(
        self, photo: AnyPath, *, within: Iterable[AnyPath] = (), first: bool = False, min_duration_s: float = 0
    ) -> Hits:
        """The tracks that show the face in this photo, likest first. It needs no cast, and stores nothing."""
        (faces,) = self.indexer.read_photos([Path(photo)])
        if faces.problem:
            raise UsageError(f"{photo}: {faces.problem}")
        if (faces.shares > CONTENDING_SHARE * faces.shares.max()).sum() > 1:
            raise UsageError(f"{photo}: shows {len(faces.shares)} faces; crop it to the one that is meant")
        face, models = faces.embeddings[faces.shares.argmax()], self.recipe.pack.id
        return self.library.search_face(face, models, within=within, first=first, min_duration_s=min_duration_s)

    def index_live(self, path: Path) -> tuple[str, Generator[Piece, None, None]]:
        """The fingerprint, and the whole video look by look, stored on the way if the library has none of it."""
        stamp = stamp_of(path)
        key, index = self._key(self.library.files.fingerprint(path, stamp)), partial(self.local.index, live=True)
        known = self.library.videos.checkpoint(key)
        return key.fingerprint, index(path) if known else self._index(path, stamp, key, index, wait=True)

    def _key(self, fingerprint: str) -> VideoKey:
        return VideoKey(fingerprint, self.recipe.pack.id, self.recipe.settings.model_dump_json(), self.recipe.decoder)

    @property
    def recipe_id(self) -> str:
        """All that decides what indexing finds in a given content."""
        return "".join(astuple(self._key("")))

    def _index(
        self, path: Path, stamp: str, key: VideoKey, index: Indexing, wait: bool
    ) -> Generator[Piece, None, None]:
        """Whatever of the video the library lacks."""
        files, videos = self.library.files, self.library.videos
        if videos.finished(key) is not None:
            return
        with self.library.database.in_use(), files.claim(key.fingerprint, wait=wait):
            if videos.finished(key) is not None:  # Another process did it while this one waited.
                return
            files.begin(path, stamp, key.fingerprint)
            with closing(index(path, videos.checkpoint(key))) as pieces:
                for piece in videos.record(key, _while_unchanged(pieces, path, stamp)):
                    if piece.checkpoint and piece.expected_s and not piece.is_last:
                        files.set_progress(path, piece.time_s / piece.expected_s)
                    yield piece

    def close(self) -> None:
        self.library.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _siamese_weights(path: AnyPath, pack: Pack) -> Weights:
    weights = Weights.read(path, "siamese")
    if weights.facts["embedder"] not in (None, pack.embedder.id):
        raise UsageError(f"{path}: trained on embeddings of {weights.facts['embedder']}, not of {pack.embedder.id}")
    return weights


def _while_unchanged(pieces: Iterator[Piece], path: Path, stamp: str) -> Iterator[Piece]:
    """Keeps one content's tracks from being stored under another's fingerprint."""
    for piece in pieces:
        if piece.checkpoint and stamp_of(path) != stamp:
            raise VideoError(f"{path}: changed while it was being read")
        yield piece


def label(
    video: AnyPath,
    cast: AnyPath | Cast | None = None,
    *,
    method: Method = "auto",
    cost: Cost = "normalized",
    progress: Progress | None = None,
    **options: Unpack[EngineOptions],
) -> Result:
    """Label one video. For several, keep an `Engine`, which takes the same options."""
    with Engine(**options) as engine:
        return engine.label(video, cast, method=method, cost=cost, progress=progress)
