"""Turns HDR pictures into the ordinary ones that face models were trained on."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

import castline_kernels
from castline.media.probe import Transfer
from castline.model.arrays import Bytes, Floats
from castline_kernels.devices import DeviceArray, device_of, empty_on

if TYPE_CHECKING:
    from castline.media.reader import Pixels

# Linear BT.2020 to linear BT.709, from ITU-R BT.2407.
TO_BT709 = ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187))
# Highlights roll off around this, which puts HDR's reference white (203 nits, ITU-R BT.2408) at 92% of the range.
SHOULDER_NITS = 140
DISPLAY_GAMMA = 2.4
# Ordinary levels are looked up by the square root of the light, with this many entries up to the shoulder.
STEPS_TO_SHOULDER = 2048


@dataclass(frozen=True, slots=True)
class ToneMapped:
    coded: "Pixels"
    transfer: Transfer

    def __call__(self, width: int, height: int, *, rough: bool = False) -> DeviceArray:
        return self.to_sdr(self.coded(width, height, rough=rough))

    def to_sdr(self, coded: DeviceArray) -> DeviceArray:
        """For RGB bytes of any shape, so that a caller who needs only parts of a picture pays only for those."""
        pixels = coded.reshape((-1, 3))
        mapped = empty_on(device_of(pixels), pixels.shape, "uint8")
        castline_kernels.colours.map_tones(len(pixels), pixels, *_tables(self.transfer), mapped)
        shaped: DeviceArray = mapped.reshape(coded.shape)
        return shaped


@cache
def _tables(transfer: Transfer) -> tuple[Floats, Floats, Bytes]:
    """The light that each level stands for, by ITU-R BT.2100, the change of gamut, and the ordinary levels."""
    signal = np.linspace(0, 1, 256)
    if transfer is Transfer.PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    power = (np.arange(0.5, 4 * STEPS_TO_SHOULDER) / STEPS_TO_SHOULDER) ** 4
    levels = np.rint(255 * (power / (power + 1)) ** (1 / (2 * DISPLAY_GAMMA))).astype(np.uint8)
    return (nits / SHOULDER_NITS * STEPS_TO_SHOULDER**2).astype(np.float32), np.array(TO_BT709, np.float32), levels
