"""A small CIFAR-style network that tells a box on a face from any other box."""

from collections.abc import Iterable, Sequence
from typing import Self

import torch
from PIL import Image
from torch import Tensor, nn

from castline.model.arrays import Bools, Floats
from castline.model.weights import Weights
from castline.runtime.pixels import stacked, unit_range
from castline.runtime.tensors import load_into
from castline.runtime.threads import heed_thread_count

SIDE = 32


def cut_out(photo: Image.Image, boxes: Iterable[Sequence[float]]) -> Tensor:
    """Each box as the verifier sees it, black where it leaves the photo."""
    return stacked(
        photo.crop((left, top, max(right, left + 2), max(bottom, top + 2))).resize(
            (SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=2
        )
        for left, top, right, bottom in boxes
    )


def _stage(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU())


class Verifier(nn.Sequential):
    """Pixels from 0 to 1 in, the log odds of a face out."""

    def __init__(self) -> None:
        stages = _stage(3, 32), _stage(32, 32), _stage(32, 64)
        super().__init__(*stages, nn.Flatten(), nn.Linear(SIDE**2, 64), nn.ReLU(), nn.Linear(64, 1), nn.Flatten(0))

    @classmethod
    def of(cls, weights: Weights) -> Self:
        network = cls()
        load_into(network, weights)
        return network

    @torch.no_grad()
    def log_odds(self, crops: Tensor) -> Tensor:
        """For crops from `cut_out`, on the CPU."""
        device = next(self.parameters()).device
        return torch.cat([self(unit_range(part.to(device))).cpu() for part in crops.split(256)])

    def accepts(self, photo: Image.Image, boxes: Floats) -> Bools:
        heed_thread_count()
        return self.log_odds(cut_out(photo, boxes.tolist())).numpy() > 0
