"""Owns the tracking kernels' fixed-size state, on the CPU or a GPU, and grows it when a batch needs more."""

from typing import TypeVar

import numpy as np

from castline.arrays import Bools, Floats, Ints
from castline_kernels import association, linking
from castline_kernels.assignment import workspace
from castline_kernels.launch import OnCpu, OnGpu
from castline_kernels.motion import Looks

INITIAL_CAPACITY = 64
# A weaker embedding is too unlike its own person to end a track on.
READABLE_STRENGTH = 0.7

State = TypeVar("State", linking.Chains, association.Tracks)


def _grown(kernels: OnCpu, state: State, larger: State) -> State:
    for target, source in zip(larger, kernels.get(state), strict=True):
        target[tuple(map(slice, source.shape))] = source
    return kernels.put(larger)


class Linker:
    """The first pass. It needs no embeddings, so it can run ahead of the embedder."""

    def __init__(self, *, embed_every_s: float, gpu: int | None = None) -> None:
        self._kernels = OnCpu() if gpu is None else OnGpu(gpu)
        self._embed_every_s = float(embed_every_s)
        self._state = self._kernels.put(linking.chains(INITIAL_CAPACITY))

    def update(self, looks: Looks) -> tuple[Ints, Bools]:
        """For each face: its position in the previous look if that is beyond doubt, and whether to embed it."""
        kernels, most = self._kernels, int(np.diff(looks.first_face).max())
        _, capacity, sketch_size = self._state.embedded_sketch.shape
        if most > capacity or looks.sketches.shape[1] > sketch_size:
            larger = linking.chains(max(capacity, 2 * most), max(sketch_size, looks.sketches.shape[1]))
            self._state = _grown(kernels, self._state, larger)
        parents = kernels.put(np.empty(len(looks.boxes), np.int32))
        wanted = kernels.put(np.empty(len(looks.boxes), np.bool_))
        kernels.link(self._state, kernels.put(looks), self._embed_every_s, parents, wanted)
        return kernels.get(parents), kernels.get(wanted)


def load_numba() -> None:
    """Its first kernel takes a third of a second, even from the cache. This takes one empty look through one."""
    never, none = np.zeros(1, np.bool_), np.zeros(0, np.float32)
    boxes = sketches = none.reshape(0, 4)
    looks = Looks(np.zeros(1), never, never, np.zeros(2, np.int64), boxes, none, never[:0], sketches)
    Linker(embed_every_s=0).update(looks)


class Associator:
    """The second pass."""

    def __init__(self, *, max_gap_s: float, last_id: int = 0, gpu: int | None = None) -> None:
        self._kernels = OnCpu() if gpu is None else OnGpu(gpu)
        self._max_gap_s = float(max_gap_s)
        state = association.tracks(INITIAL_CAPACITY, 1)
        state.last_id[0] = last_id
        self._state, self._work = self._kernels.put(state), self._kernels.put(workspace(INITIAL_CAPACITY))
        self.last_id = last_id
        self.live_ids: set[int] = set()
        """The tracks that a later face may still continue."""

    def update(self, looks: Looks, parents: Ints, embedded: Bools, embeddings: Floats, strengths: Floats) -> Ints:
        """Each face's track id, from 1. `embeddings` and `strengths` are of the faces marked in `embedded`."""
        kernels, (capacity, dimensions) = self._kernels, self._state.appearance.shape
        needed = len(self.live_ids) + len(looks.boxes)
        if needed > capacity or embeddings.shape[1] > dimensions:
            capacity, dimensions = max(capacity, 2 * needed), max(dimensions, embeddings.shape[1])
            self._state = _grown(kernels, self._state, association.tracks(capacity, dimensions))
            self._work = kernels.put(workspace(capacity))
        embedding_of = np.where(embedded, np.cumsum(embedded) - 1, -1)
        readable = looks.is_sure[embedded] & (strengths >= READABLE_STRENGTH)
        evidence = kernels.put(association.Evidence(parents, embedding_of, embeddings, readable))
        placed_ids = kernels.put(np.empty(len(looks.boxes), np.int64))
        kernels.associate(self._state, self._work, kernels.put(looks), evidence, self._max_gap_s, placed_ids)
        track_ids = kernels.get(placed_ids)
        self.last_id = int(track_ids.max(initial=self.last_id))
        self.live_ids = set(kernels.get(self._state.id)[: kernels.get(self._state.count)[0]].tolist())
        return track_ids
