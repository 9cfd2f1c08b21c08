"""The Siamese network: one branch applied to both faces, and a classifier on the difference of their features."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, layer_norm

from castline.model.arrays import Faces
from castline.model.weights import Weights
from castline.runtime.pixels import decoded, unit_range
from castline.runtime.tensors import load_into

# The part of an aligned crop that is mostly face. It is halved to 48 x 48, and ends as a grid of 3 x 3.
ROWS, COLUMNS = slice(16, 112), slice(8, 104)
CHANNELS, GRID = 64, 3
PIXEL_FEATURES = CHANNELS * GRID**2
# Scales the classifier's output, so that its weights are near 1 and share a learning rate with the branch's.
SHARPNESS = 8.0
# Bounds the pairs x features array.
MAX_DIFFERENCES = 1 << 23


def inputs_of(faces: Faces, *, pixels: bool) -> Tensor:
    """Some faces as one variant or the other takes them."""
    if pixels:
        return avg_pool2d(unit_range(decoded(faces.crops)[:, ROWS, COLUMNS]), 2)
    return torch.tensor(faces.embeddings, dtype=torch.float32)


def _convolutions() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, CHANNELS, 5, stride=2, padding=2),
        nn.GroupNorm(CHANNELS, CHANNELS),  # Normalising each face alone takes out much of its lighting.
        nn.ReLU(),
        nn.AvgPool2d(3),
        # Faces are aligned, so this spans most of one, and can weigh its parts against each other.
        nn.Conv2d(CHANNELS, CHANNELS, 6),
        nn.BatchNorm2d(CHANNELS, affine=False),
    )


class Siamese(nn.Module):
    def __init__(self, embedding_size: int | None) -> None:
        """With a size, the inputs are frozen embeddings and only the classifier learns."""
        super().__init__()
        self.branch = _convolutions() if embedding_size is None else nn.Identity()
        self.classifier = nn.Linear(embedding_size or PIXEL_FEATURES, 1, bias=False)
        # It starts as the plain L1 distance, with even odds a little short of unrelated features.
        nn.init.constant_(self.classifier.weight, -1)
        self.offset = nn.Parameter(torch.tensor(0.9))

    @classmethod
    def of(cls, weights: Weights) -> Self:
        network = cls(weights.facts["embedding_size"])
        load_into(network, weights)
        return network

    def features(self, faces: Tensor) -> Tensor:
        features = self.branch(faces).flatten(1)
        return layer_norm(features, features.shape[1:])

    def features_of_many(self, faces: Tensor) -> Tensor:
        return torch.cat([self.features(part.to(self.offset.device)) for part in faces.split(64)])

    def compare(self, first: Tensor, second: Tensor) -> Tensor:
        """The log odds that two faces' features are one person's. The arguments broadcast."""
        weighted: Tensor = self.classifier((first - second).abs())[..., 0]
        return SHARPNESS * (weighted / first.shape[-1] + self.offset)

    def each_with_each(self, rows: Tensor, columns: Tensor) -> Tensor:
        parts = rows.split(max(1, MAX_DIFFERENCES // columns.numel()))
        return torch.cat([self.compare(part[:, None], columns) for part in parts])
