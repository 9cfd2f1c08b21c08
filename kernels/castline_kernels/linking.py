"""Links faces whose motion leaves no doubt, and picks the faces to embed."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from castline_kernels.devices import Array
from castline_kernels.limits import MIN_OVERLAP, PERSISTENT_S, STEADY_OVERLAP
from castline_kernels.motion import Samples, copy_row, measure_velocity, overlap
from castline_kernels.spread import on_cpu

# A rival box with this share of the best one's IoU makes it a contest.
RIVAL_SHARE = 0.4
# A view this many times the quality of a chain's best is worth embedding.
BETTER_VIEW = 1.15
# A face whose patch has less than this cosine with the one last embedded may be another person's.
ALIKE_PATCH = 0.5
CONTESTED = -2


class Chains(NamedTuple):
    """The faces of the last sample and of the current one. `side[0]` says which row of each array is the last."""

    side: Array
    length: Array
    time_s: Array
    boxes: Array
    velocity: Array
    best_quality: Array
    """Of the faces embedded along the chain that ends here; 0 if none was."""
    began_s: Array
    embedded_s: Array
    embedded_patch: Array


def chains(capacity: int, patch_size: int = 0) -> Chains:
    return Chains(
        side=np.zeros(1, np.int32),
        length=np.zeros(2, np.int32),
        time_s=np.zeros(2),
        boxes=np.zeros((2, capacity, 4), np.float32),
        velocity=np.zeros((2, capacity, 2), np.float32),
        best_quality=np.zeros((2, capacity), np.float32),
        began_s=np.zeros((2, capacity)),
        embedded_s=np.zeros((2, capacity)),
        embedded_patch=np.zeros((2, capacity, patch_size), np.float32),
    )


@register_jitable
def _plain_parent(state: Chains, samples: Samples, sample: int, face: int) -> int:
    """The face of the last sample that this one continues beyond doubt, or else -1 or CONTESTED."""
    last = state.side[0]
    elapsed_s = samples.time_s[sample] - state.time_s[last]
    parent, best, rival = -1, 0.0, 0.0
    for old in range(state.length[last]):
        shared = overlap(state.boxes[last, old], state.velocity[last, old], elapsed_s, samples.boxes[face])
        rival = max(rival, min(best, shared))
        if shared > best:
            parent, best = old, shared
    if best < STEADY_OVERLAP:
        return -1
    for other in range(samples.first_face[sample], samples.first_face[sample + 1]):
        if other != face:
            box = samples.boxes[other]
            rival = max(rival, overlap(state.boxes[last, parent], state.velocity[last, parent], elapsed_s, box))
    return parent if rival < max(MIN_OVERLAP, RIVAL_SHARE * best) else CONTESTED


@register_jitable
def _follow_patch(state: Chains, samples: Samples, face: int, position: int, parent: int, is_wanted: bool) -> bool:
    """Whether the face has altered since its chain was last embedded."""
    last = state.side[0]
    patch, is_altered = samples.patches[face], False
    if parent >= 0:
        known, likeness = state.embedded_patch[last, parent], 0.0
        for index in range(len(patch)):
            likeness += patch[index] * known[index]
        is_altered = samples.is_sure[face] and likeness < ALIKE_PATCH
    if parent < 0 or is_altered or is_wanted:
        copy_row(patch, state.embedded_patch[1 - last, position])
    else:
        copy_row(state.embedded_patch[last, parent], state.embedded_patch[1 - last, position])
    return is_altered


@on_cpu
def link_samples(state: Chains, samples: Samples, embed_every_s: float, parents: Array, wanted: Array) -> None:
    """For each face, fill in its position in the previous sample (or less than 0) and whether to embed it."""
    for sample in range(len(samples.time_s)):
        last, now = state.side[0], 1 - state.side[0]
        time_s, first = samples.time_s[sample], samples.first_face[sample]
        state.time_s[now], state.length[now] = time_s, samples.first_face[sample + 1] - first
        for position in range(state.length[now]):
            face = first + position
            broken = samples.is_cut[sample] or samples.is_soft_cut[sample]
            parent = -1 if broken else _plain_parent(state, samples, sample, face)
            copy_row(samples.boxes[face], state.boxes[now, position])
            velocity = state.velocity[now, position]
            velocity[0] = velocity[1] = 0
            best, began_s, embedded_s = 0.0, time_s, time_s
            if parent >= 0:
                measure_velocity(state.boxes[last, parent], samples.boxes[face], time_s - state.time_s[last], velocity)
                best, embedded_s = state.best_quality[last, parent], state.embedded_s[last, parent]
                began_s = state.began_s[last, parent]
            if samples.is_sure[face]:
                # The wait doubles with the chain's age, so a brief face gets several views and a long one few.
                wait_s = min(embed_every_s, max(embed_every_s / 4, embedded_s - began_s))
                worthwhile = time_s - embedded_s >= wait_s or samples.quality[face] > BETTER_VIEW * best
            else:
                worthwhile = parent == CONTESTED or (best == 0 and time_s - began_s >= PERSISTENT_S)
            worthwhile = worthwhile or embed_every_s == 0
            if len(samples.patches) and _follow_patch(state, samples, face, position, parent, worthwhile):
                parent, worthwhile = CONTESTED, True
            parents[face], wanted[face] = parent, worthwhile
            state.best_quality[now, position] = max(best, samples.quality[face]) if wanted[face] else best
            state.began_s[now, position] = began_s
            state.embedded_s[now, position] = time_s if wanted[face] else embedded_s
        state.side[0] = now
