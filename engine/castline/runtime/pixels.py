"""Crops as the small networks take them."""

import io
from collections.abc import Iterable

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def stacked(crops: Iterable[Image.Image]) -> Tensor:
    """RGB bytes of shape (crops, height, width, 3)."""
    return torch.from_numpy(np.stack([np.asarray(crop) for crop in crops]))


def decoded(jpegs: Iterable[bytes]) -> Tensor:
    return stacked(Image.open(io.BytesIO(jpeg)) for jpeg in jpegs)


def unit_range(crops: Tensor) -> Tensor:
    """Those bytes as floats from 0 to 1, of shape (crops, 3, height, width)."""
    return crops.permute(0, 3, 1, 2) / 255
