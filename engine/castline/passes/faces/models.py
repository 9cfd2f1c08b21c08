"""A pack's networks, loaded on a device."""

from collections.abc import Callable
from importlib.resources import files

import numpy as np
from PIL import Image

from castline.model.arrays import Floats, unit
from castline.passes.faces.alignment import CROP_SIZE
from castline.passes.faces.bodies import BodyDetector
from castline.passes.faces.detection import Detector
from castline.runtime.device import Network, load_network
from castline.runtime.packs import Pack
from castline_kernels.devices import CPU, Device, DeviceArray


class FaceModels:
    def __init__(
        self, pack: Pack, device: Device = CPU, *, exact: bool = False, load: Callable[..., Network] = load_network
    ) -> None:
        self.device = device
        self.detect = Detector(load(pack.detector.graph, self.device, exact=exact), pack.detector.family)
        bodies = pack.person_detector
        self.find_bodies = BodyDetector(load(bodies.graph, self.device, exact=exact)) if bodies else None
        self._embedder = load(pack.embedder.graph, self.device, exact=exact)
        with files("castline.passes.faces").joinpath("yardstick.jpg").open("rb") as file:
            portraits = np.array(Image.open(file)).reshape(-1, CROP_SIZE, CROP_SIZE, 3)
        self._clear_length = np.linalg.norm(self._embedder(portraits), axis=1).mean()

    def embed(self, crops: DeviceArray) -> tuple[Floats, Floats]:
        """For each aligned crop, a unit vector and its strength.

        A network's output is longer for a face that it can read well. Strength is that length over the
        length for two clear portraits, so it means the same for every model.
        """
        raw = self._embedder(crops)
        return unit(raw), np.linalg.norm(raw, axis=1) / self._clear_length
