"""Checks a GPU against the CPU on a small built-in clip, before any footage is trusted to it."""

import hashlib
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Literal

import av
import numpy as np
from filelock import FileLock
from PIL import Image

from castline.errors import DecoderFault, ModelError
from castline.files import cache_folder
from castline.media.opening import open_video
from castline.media.probe import Transfer
from castline.media.reader import Pixels
from castline.media.stacking import stacked
from castline.media.tone import ToneMapped
from castline.model.arrays import Bytes
from castline.passes.faces.alignment import TEMPLATE, align, align_in_batch
from castline.passes.faces.bodies import INPUT_SIZE
from castline.passes.faces.models import FaceModels
from castline.passes.faces.patches import cut_patches
from castline.runtime.cuda import software_of
from castline.runtime.packs import Pack
from castline.runtime.torch_runtime import TorchNetwork
from castline_kernels.devices import CPU, Device, to_host

log = logging.getLogger(__name__)

Stage = Literal["networks", "decoding"]

SIZE, FRAMES = (640, 384), 8
# Half precision and another scaler stay well within these. A wrong kernel does not.
MOST_PIXELS, LEAST_COSINE, MOST_CHANCE, MOST_LEVELS = 2.0, 0.99, 0.05, 4.0


def trusted_parts(pack: Pack, device: Device, exact: bool, wanted: str) -> tuple[FaceModels, Device] | None:
    """The networks on this GPU and the device to decode on, or None to use the CPU. `wanted` is `--device`."""
    vetting = Vetting(pack, device, exact=exact)

    def passes(stage: Stage, instead: str) -> bool:
        try:
            vetting.require(stage)
        except Exception as error:  # CUDA's libraries each raise their own kind.
            cause = " ".join(str(error).splitlines()[:1])
            # Many cards and containers have no decoder, and the networks still gain from them.
            if wanted != "auto" and not isinstance(error, DecoderFault):
                raise ModelError(f"cannot use {wanted}: {cause}") from None
            log.warning("%s: %s", instead, cause)
            return False
        return True

    if not passes("networks", "not using the GPU"):
        return None
    return vetting.models, device if passes("decoding", "decoding on the CPU") else CPU


class Vetting:
    def __init__(self, pack: Pack, device: Device, *, exact: bool) -> None:
        self._pack, self._device, self._exact = pack, device, exact

    @cached_property
    def models(self) -> FaceModels:
        return FaceModels(self._pack, self._device, exact=self._exact)

    def require(self, stage: Stage) -> None:
        """As `run`, unless the stage has passed before with this card, driver, software and models."""
        facts = software_of(self._device), version("castline"), av.__version__, self._exact, self._pack.models
        passed = cache_folder() / "vetted" / f"{stage}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"
        if stage == "networks":
            self.models  # noqa: B018 (Each worker loads its own, so none should wait for another to do that.)
        with FileLock(passed.with_suffix(".lock")):
            if not passed.exists():
                passed.write_text(self.run(stage))

    def run(self, stage: Stage) -> str:
        """Says how closely the GPU agrees with the CPU, or raises."""
        return self._networks() if stage == "networks" else self._decoding()

    def _networks(self) -> str:
        reference = FaceModels(self._pack, load=lambda graph, *_, **__: TorchNetwork(graph))
        pictures = np.stack([_picture(0), _picture(1)])
        pixels, cosine = 0.0, 1.0
        for picture, theirs, ours in zip(
            pictures, reference.detect(pictures), self.models.detect(pictures), strict=True
        ):
            theirs = theirs[reference.detect.are_sure(theirs)]
            if len(theirs):
                gaps = abs(theirs.landmarks[:, None] - ours.landmarks).max((2, 3)).min(1, initial=np.inf)
                pixels = np.maximum(pixels, gaps.max())
            crops = align(picture, _landmarks())
            cosine = np.minimum(cosine, (reference.embed(crops)[0] * self.models.embed(crops)[0]).sum(1).min())
        if reference.find_bodies and self.models.find_bodies:
            squares = np.array([Image.fromarray(picture).resize(INPUT_SIZE) for picture in pictures])
            chances = [each.network(squares)[:, 0] for each in (reference.find_bodies, self.models.find_bodies)]
            if not abs(chances[0] - chances[1]).max() <= MOST_CHANCE:
                raise ModelError("its networks disagree with the CPU about where people are")
        found = f"landmarks within {pixels:.2f} pixels of the CPU's, and embeddings at a cosine of {cosine:.4f}"
        if not (pixels <= MOST_PIXELS and cosine >= LEAST_COSINE):
            raise ModelError(f"its networks disagree with the CPU ({found})")
        return found

    def _decoding(self) -> str:
        with built_in_clip() as clip, open_video(clip, device=self._device) as card, open_video(clip) as host:
            if card.source.device != self._device:
                raise DecoderFault("the GPU has no video decoder that FFmpeg can open")
            ours, theirs = (through_kernels([frame.pixels for frame in each.frames()]) for each in (card, host))
        levels = max(abs(one.astype(float) - other).mean() for one, other in zip(ours, theirs, strict=True))
        found = f"pictures within {levels:.2f} levels of the CPU's"
        if not levels <= MOST_LEVELS:
            raise ModelError(f"its decoded frames disagree with the CPU ({found})")
        return found


def through_kernels(frames: list[Pixels]) -> list[np.ndarray]:
    """Through each kernel that a decoded frame can meet."""
    whole, last = stacked(frames, SIZE), np.full(2, len(frames) - 1)
    small = stacked([ToneMapped(each, Transfer.HLG) for each in frames], (300, 180), multiple=32)
    boxes = np.hstack([_landmarks().min(1), _landmarks().max(1)])
    crops = align_in_batch(whole, last, _landmarks())
    return [*map(to_host, (whole, small, crops)), cut_patches(whole, last, boxes) * 255]


def _picture(step: int) -> Bytes:
    """The two portraits that the embedder is measured by, which move a little with each step."""
    picture = Image.new("RGB", SIZE, (40, 80, 140))
    with files("castline.passes.faces").joinpath("yardstick.jpg").open("rb") as file:
        picture.paste(Image.open(file), (200 + 8 * step, 80))
    return np.array(picture)


def _landmarks() -> np.ndarray:
    points = TEMPLATE + np.array([[200 + 80j], [200 + 192j]])
    return np.stack([points.real, points.imag], -1, dtype=np.float32)


@contextmanager
def built_in_clip() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="castline-") as folder:
        path = Path(folder, "clip.mp4")
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", 25)
            stream.cctx.width, stream.cctx.height = SIZE
            for step in range(FRAMES):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(_picture(step))))
            container.mux(stream.encode())
        yield path
