"""A pack's networks, loaded on a device."""

import logging
from collections.abc import Callable
from importlib.resources import files

import numpy as np
from PIL import Image

from castline.arrays import Floats, unit
from castline.faces.alignment import CROP_SIZE
from castline.faces.detection import Detector
from castline.faces.packs import Pack
from castline.faces.runtime import Network, choose_gpu, describe, device_name, load_network
from castline_kernels.devices import Placed, to_host

log = logging.getLogger(__name__)


class FaceModels:
    def __init__(
        self, pack: Pack, *, device: str = "auto", exact: bool = False, load: Callable[..., Network] = load_network
    ) -> None:
        self.gpu = choose_gpu(device)
        self.device = device_name(self.gpu)
        if device == "auto":
            log.info("running on %s", describe(self.gpu))
        self.detect = Detector(load(pack.detector.graph, self.device, exact=exact), pack.detector.family)
        self._embedder = load(pack.embedder.graph, self.device, exact=exact)
        with files("castline.faces").joinpath("yardstick.jpg").open("rb") as file:
            portraits = np.array(Image.open(file)).reshape(-1, CROP_SIZE, CROP_SIZE, 3)
        self._clear_length = np.linalg.norm(to_host(self._embedder(portraits)), axis=1).mean()

    def embed(self, crops: Placed) -> tuple[Floats, Floats]:
        """For each aligned crop, a unit vector and its strength.

        A network's output is longer for a face that it can read well. Strength is that length over the
        length for two clear portraits, so it means the same for every model.
        """
        raw = to_host(self._embedder(crops))
        return unit(raw), np.linalg.norm(raw, axis=1) / self._clear_length
