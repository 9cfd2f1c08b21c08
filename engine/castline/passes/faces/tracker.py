"""Owns the tracking kernels' fixed-size state, and grows it when a batch needs more.

They run on the CPU beside a GPU too: each sample depends on the last, and one core is far quicker than one GPU thread.
"""

import numpy as np

from castline.model.arrays import Bools, Floats, Ints
from castline_kernels import association, linking
from castline_kernels.assignment import workspace
from castline_kernels.limits import READABLE_STRENGTH
from castline_kernels.motion import Samples

INITIAL_CAPACITY = 64


def _grown[State: (linking.Chains, association.Tracks)](state: State, larger: State) -> State:
    for target, source in zip(larger, state, strict=True):
        target[tuple(map(slice, source.shape))] = source
    return larger


class Linker:
    """Links faces by motion and picks those to embed. It needs no embeddings, so it can run ahead of the embedder."""

    def __init__(self, *, embed_every_s: float) -> None:
        self._embed_every_s = float(embed_every_s)
        self._state = linking.chains(INITIAL_CAPACITY)

    def update(self, samples: Samples) -> tuple[Ints, Bools]:
        """For each face: its position in the previous sample if that is beyond doubt, and whether to embed it."""
        most = int(np.diff(samples.first_face).max())
        _, capacity, patch_size = self._state.embedded_patch.shape
        if most > capacity or samples.patches.shape[1] > patch_size:
            larger = linking.chains(max(capacity, 2 * most), max(patch_size, samples.patches.shape[1]))
            self._state = _grown(self._state, larger)
        parents = np.empty(len(samples.boxes), np.int32)
        wanted = np.empty(len(samples.boxes), np.bool_)
        linking.link_samples(self._state, samples, self._embed_every_s, parents, wanted)
        return parents, wanted


def load_kernels() -> None:
    """Numba's first kernel takes a third of a second, even from the cache. This takes one empty sample through one."""
    never, none = np.zeros(1, np.bool_), np.zeros(0, np.float32)
    boxes = patches = none.reshape(0, 4)
    samples = Samples(np.zeros(1), never, never, np.zeros(2, np.int64), boxes, none, never[:0], patches)
    Linker(embed_every_s=0).update(samples)


class Associator:
    """Assigns each detection to a track, by overlap and embedding."""

    def __init__(self, *, max_gap_s: float) -> None:
        self._max_gap_s = float(max_gap_s)
        self._state, self._work = association.tracks(INITIAL_CAPACITY, 1), workspace(INITIAL_CAPACITY)
        self.live_ids: set[int] = set()
        """The tracks that a later face may still continue."""

    def update(self, samples: Samples, parents: Ints, embedded: Bools, embeddings: Floats, strengths: Floats) -> Ints:
        """Each face's track id, from 1. `embeddings` and `strengths` are of the faces marked in `embedded`."""
        capacity, dimensions = self._state.appearance.shape
        needed = len(self.live_ids) + len(samples.boxes)
        if needed > capacity or embeddings.shape[1] > dimensions:
            capacity, dimensions = max(capacity, 2 * needed), max(dimensions, embeddings.shape[1])
            self._state = _grown(self._state, association.tracks(capacity, dimensions))
            self._work = workspace(capacity)
        embedding_of = np.where(embedded, np.cumsum(embedded) - 1, -1)
        readable = samples.is_sure[embedded] & (strengths >= READABLE_STRENGTH)
        cues = association.Cues(parents, embedding_of, embeddings, readable)
        track_ids = np.empty(len(samples.boxes), np.int64)
        association.associate_samples(self._state, self._work, samples, cues, self._max_gap_s, track_ids)
        self.live_ids = set(self._state.id[: self._state.length[0]].tolist())
        return track_ids
