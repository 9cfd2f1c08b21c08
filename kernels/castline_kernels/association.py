"""Assigns each detection to a track, by overlap and embedding."""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from castline_kernels.assignment import Workspace, assign
from castline_kernels.boxes import on_one_face
from castline_kernels.devices import Array
from castline_kernels.limits import BLIND_OVERLAP, DOUBTED_SIMILARITY, LINKED_SIMILARITY, MIN_OVERLAP, OVERLAP_WEIGHT
from castline_kernels.motion import (
    SIZE_CHANGE,
    Samples,
    alike_in_size,
    copy_row,
    measure_velocity,
    overlap,
    within_reach,
)
from castline_kernels.spread import on_cpu

# A profile's box can jump between the whole face and a part of it.
PART_SIZE_CHANGE = 2.0
# Among rivals, what a link is worth in cosine.
LINK_WEIGHT = 0.1
UNQUESTIONED_GAIN = 10.0
POOR_VIEW_WEIGHT = 0.25


class Tracks(NamedTuple):
    """The live tracks fill the first `length[0]` rows."""

    length: Array
    last_id: Array
    id: Array
    position: Array
    """Of the track's face within the last sample; -1 if it had none."""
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
        length=np.zeros(1, np.int32),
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


class Cues(NamedTuple):
    """What linking and the embedder found for each face of a batch."""

    parents: Array
    embedding_of: Array
    """A row of `embeddings`, or -1."""
    embeddings: Array
    is_readable: Array
    """For each embedding: good enough to end a track on."""


@register_jitable
def _drop_ended(state: Tracks, time_s: float, max_gap_s: float) -> None:
    kept = 0
    for track in range(state.length[0]):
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
    state.length[0] = kept


@register_jitable
def _gain(state: Tracks, track: int, samples: Samples, time_s: float, cues: Cues, face: int) -> float:
    parent = cues.parents[face]
    old, velocity, new = state.box[track], state.velocity[track], samples.boxes[face]
    elapsed_s = time_s - state.time_s[track]
    shared = overlap(old, velocity, elapsed_s, new)
    linked = parent >= 0 and state.position[track] == parent
    if shared < MIN_OVERLAP and not linked:
        speed_known = state.began_s[track] < state.time_s[track]
        if state.position[track] < 0 or not within_reach(old, velocity, elapsed_s, new, speed_known):
            return 0.0
    row, similarity = cues.embedding_of[face], 0.0
    if row >= 0:
        similarity = _cosine(cues.embeddings[row], state.appearance[track])
    elif linked:
        return UNQUESTIONED_GAIN
    if row >= 0 and cues.is_readable[row] and state.is_known[track]:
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
    track = int(state.length[0])
    state.length[0] += 1
    state.last_id[0] += 1
    state.id[track], state.is_known[track] = state.last_id[0], False
    state.began_s[track] = state.time_s[track] = time_s
    copy_row(box, state.box[track])
    for index in range(state.appearance.shape[1]):
        state.appearance[track, index] = 0
    return track


@on_cpu
def associate_samples(
    state: Tracks, work: Workspace, samples: Samples, cues: Cues, max_gap_s: float, track_ids: Array
) -> None:
    """Fill in each face's track id. `state` and `work` need room for the live tracks plus the batch's faces."""
    for sample in range(len(samples.time_s)):
        time_s, first = samples.time_s[sample], samples.first_face[sample]
        faces = samples.first_face[sample + 1] - first
        if samples.is_cut[sample]:
            state.length[0] = 0
        _drop_ended(state, time_s, max_gap_s)
        for position in range(faces):
            for track in range(state.length[0]):
                work.gain[position, track] = _gain(state, track, samples, time_s, cues, first + position)
        assign(work, faces, state.length[0])
        for track in range(state.length[0]):
            state.position[track] = -1
        for position in range(faces):
            face, track = first + position, work.column_of[position]
            box = samples.boxes[face]
            if track < 0:
                track = _start(state, box, time_s)
            measure_velocity(state.box[track], box, time_s - state.time_s[track], state.velocity[track])
            copy_row(box, state.box[track])
            state.time_s[track], state.position[track] = time_s, position
            track_ids[face] = state.id[track]
            row = cues.embedding_of[face]
            if row >= 0:
                weight = 1.0 if cues.is_readable[row] else POOR_VIEW_WEIGHT
                for index in range(state.appearance.shape[1]):
                    state.appearance[track, index] += weight * cues.embeddings[row, index]
                state.is_known[track] |= cues.is_readable[row]
