"""Names tracks with a trained Siamese network: the person whose photos score best on average, or nobody."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from scipy.special import expit

from castline.identity.footage import NOBODY, Footage
from castline.model.arrays import Faces, Floats, Ints, run_starts
from castline.model.weights import Weights
from castline.runtime.siamese import Siamese, inputs_of
from castline.runtime.threads import single_threaded_torch

FACES_AT_ONCE = 256


class Identifier:
    def __init__(self, weights: Weights, references: Sequence[Faces]) -> None:
        self._network, self._references = Siamese.of(weights), references
        self._pixels, self._threshold = weights.facts["on"] == "pixels", weights.facts["threshold"]
        self._scores: dict[bytes, Floats] = {}
        """Those of the last call's faces, by embedding. Live labelling asks about the same faces many times."""

    def __call__(self, footage: Footage) -> tuple[Ints, Floats]:
        """Each track's person and confidence."""
        keys = [embedding.tobytes() for embedding in footage.embeddings]
        self._scores = {key: self._scores[key] for key in keys if key in self._scores}
        # An exemplar of other footage has no pixels, so that network takes it for nobody.
        new = [
            row for row, key in enumerate(keys) if key not in self._scores and (footage.crops[row] or not self._pixels)
        ]
        with single_threaded_torch():
            for start in range(0, len(new), FACES_AT_ONCE):
                rows = new[start : start + FACES_AT_ONCE]
                self._scores.update(zip((keys[row] for row in rows), self._score(footage.take(rows)), strict=True))
        nobody = np.full(len(self._references), -np.inf)
        sums = np.add.reduceat([self._scores.get(key, nobody) for key in keys], footage.first_face)
        margin = sums.max(1) / footage.face_counts - self._threshold
        return np.where(margin > 0, sums.argmax(1), NOBODY), expit(np.abs(margin))

    def _score(self, faces: Faces) -> Floats:
        """Faces x people: the mean log odds over that person's photos."""
        pairs = self._network.each_with_each(self._features(faces), self._photos).numpy()
        counts = [len(photos.strengths) for photos in self._references]
        means: Floats = np.add.reduceat(pairs, run_starts(counts), axis=1) / counts
        return means

    @cached_property
    def _photos(self) -> torch.Tensor:
        return torch.cat([self._features(photos) for photos in self._references])

    def _features(self, faces: Faces) -> torch.Tensor:
        return self._network.features_of_many(inputs_of(faces, pixels=self._pixels))
