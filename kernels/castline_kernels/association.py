"""The tracker's second pass: gives each face a track, by overlap, embedding and optimal assignment."""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from castline_kernels.assignment import Array, Workspace, assign
from castline_kernels.boxes import on_one_face
from castline_kernels.motion import (
    MIN_OVERLAP,
    SIZE_CHANGE,
    Looks,
    alike_in_size,
    copy_row,
    measure_velocity,
    overlap,
    within_reach,
)

# The least cosine between a face and a track, where motion vouches for the pair and where it does not.
LINKED_SIMILARITY = 0.2
DOUBTED_SIMILARITY = 0.3
# After a gap or a change of size, a pair that embeddings cannot vouch for needs this IoU.
BLIND_OVERLAP = 0.3
# A profile's box can jump between the whole face and a part of it.
PART_SIZE_CHANGE = 2.0
# Among rivals, what a whole overlap and a link are worth in cosine.
OVERLAP_WEIGHT, LINK_WEIGHT = 0.3, 0.1
UNQUESTIONED_GAIN = 10.0
POOR_VIEW_WEIGHT = 0.25


class Tracks(NamedTuple):
    """The live tracks fill the first `count[0]` rows."""

    count: Array
    last_id: Array
    id: Array
    position: Array
    """Of the track's face within the last look; -1 if it had none."""
    began_s: Array
    time_s: Array
    box: Array
    velocity: Array
    appearance: Array
    """The sum of the track's embeddings; zeros until it has one."""
    is_known: Array
    """One of them was readable."""


def tracks(capacity: int, dimensions: int) -> Tracks:
    return Tracks(
        count=np.zeros(1, np.int32),
        last_id=np.zeros(1, np.int64),
        id=np.zeros(capacity, np.int64),
        position=np.zeros(capacity, np.int32),
        began_s=np.zeros(capacity),
        time_s=np.zeros(capacity),
        box=np.zeros((capacity, 4), np.float32),
        velocity=np.zeros((capacity, 2), np.float32),
        appearance=np.zeros((capacity, dimensions), np.float32),
        is_known=np.zeros(capacity, np.bool_),
    )


class Evidence(NamedTuple):
    """What the first pass and the embedder found for each face of a batch."""

    parents: Array
    embedding_of: Array
    """A row of `embeddings`, or -1."""
    embeddings: Array
    is_readable: Array
    """For each embedding: good enough to end a track on."""


@register_jitable
def _drop_ended(state: Tracks, time_s: float, max_gap_s: float) -> None:
    kept = 0
    for track in range(state.count[0]):
        if state.position[track] < 0 and time_s - state.time_s[track] > max_gap_s:
            continue
        if kept < track:
            state.id[kept], state.position[kept] = state.id[track], state.position[track]
            state.time_s[kept], state.is_known[kept] = state.time_s[track], state.is_known[track]
            state.began_s[kept] = state.began_s[track]
            copy_row(state.box[track], state.box[kept])
            copy_row(state.velocity[track], state.velocity[kept])
            copy_row(state.appearance[track], state.appearance[kept])
        kept += 1
    state.count[0] = kept


@register_jitable
def _gain(state: Tracks, track: int, looks: Looks, time_s: float, evidence: Evidence, face: int) -> float:
    parent = evidence.parents[face]
    old, velocity, new = state.box[track], state.velocity[track], looks.boxes[face]
    elapsed_s = time_s - state.time_s[track]
    shared = overlap(old, velocity, elapsed_s, new)
    linked = parent >= 0 and state.position[track] == parent
    if shared < MIN_OVERLAP and not linked:
        speed_known = state.began_s[track] < state.time_s[track]
        if state.position[track] < 0 or not within_reach(old, velocity, elapsed_s, new, speed_known):
            return 0.0
    row, similarity = evidence.embedding_of[face], 0.0
    if row >= 0:
        similarity = _cosine(evidence.embeddings[row], state.appearance[track])
    elif linked:
        return UNQUESTIONED_GAIN
    if row >= 0 and evidence.is_readable[row] and state.is_known[track]:
        if similarity < (LINKED_SIMILARITY if linked else DOUBTED_SIMILARITY):
            return 0.0
    elif similarity < DOUBTED_SIMILARITY:
        factor = PART_SIZE_CHANGE if on_one_face(old, new) else SIZE_CHANGE
        unbroken = state.position[track] >= 0 and alike_in_size(old, new, factor)
        if shared < BLIND_OVERLAP and not unbroken:
            return 0.0
    # Even a poor embedding can tell which of two rivals a face is.
    return 1 + max(similarity, 0.0) + OVERLAP_WEIGHT * shared + LINK_WEIGHT * linked


@register_jitable
def _cosine(embedding: Array, appearance: Array) -> float:
    product, length = 0.0, 1e-12
    for index in range(len(embedding)):
        product += embedding[index] * appearance[index]
        length += appearance[index] * appearance[index]
    return product / math.sqrt(length)


@register_jitable
def _start(state: Tracks, box: Array, time_s: float) -> int:
    track = int(state.count[0])
    state.count[0] += 1
    state.last_id[0] += 1
    state.id[track], state.is_known[track] = state.last_id[0], False
    state.began_s[track] = state.time_s[track] = time_s
    copy_row(box, state.box[track])
    for index in range(state.appearance.shape[1]):
        state.appearance[track, index] = 0
    return track


@register_jitable
def associate_looks(
    state: Tracks, work: Workspace, looks: Looks, evidence: Evidence, max_gap_s: float, track_ids: Array
) -> None:
    """Fill in each face's track id. `state` and `work` need room for the live tracks plus the batch's faces."""
    for look in range(len(looks.time_s)):
        time_s, first = looks.time_s[look], looks.first_face[look]
        faces = looks.first_face[look + 1] - first
        if looks.is_cut[look]:
            state.count[0] = 0
        _drop_ended(state, time_s, max_gap_s)
        for position in range(faces):
            for track in range(state.count[0]):
                work.gain[position, track] = _gain(state, track, looks, time_s, evidence, first + position)
        assign(work, faces, state.count[0])
        for track in range(state.count[0]):
            state.position[track] = -1
        for position in range(faces):
            face, track = first + position, work.column_of[position]
            box = looks.boxes[face]
            if track < 0:
                track = _start(state, box, time_s)
            measure_velocity(state.box[track], box, time_s - state.time_s[track], state.velocity[track])
            copy_row(box, state.box[track])
            state.time_s[track], state.position[track] = time_s, position
            track_ids[face] = state.id[track]
            row = evidence.embedding_of[face]
            if row >= 0:
                weight = 1.0 if evidence.is_readable[row] else POOR_VIEW_WEIGHT
                for index in range(state.appearance.shape[1]):
                    state.appearance[track, index] += weight * evidence.embeddings[row, index]
                state.is_known[track] |= evidence.is_readable[row]
