"""Groups tracks that show one person, surest pairs first. It needs no cast."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from castline.identity.clouds import MAX_RELIABILITY, Calibration, Summary, co_occurrence_penalty
from castline.identity.footage import membership
from castline.model.arrays import Floats, Ints
from castline_kernels.devices import CPU, Device
from castline_kernels.neighbours import nearest

# Nats of evidence that two groups need to merge. The first level lets clear views form the groups' cores.
MERGE_LEVELS = (8.0, 4.0)
NEIGHBOURS = 5
# A round searches all groups, so the last few merges of a long video are not worth their rounds.
LEAST_PROGRESS = 0.01


def group_clouds(clouds: Floats, co_occurring: csr_array, calibration: Calibration, device: Device = CPU) -> Ints:
    """A group number, from 0, for each cloud."""
    group: Ints = np.arange(len(clouds))
    for least in MERGE_LEVELS:
        while True:
            members = membership(group, group.max() + 1)
            merged = _merge_neighbours(members @ clouds, members @ co_occurring @ members.T, calibration, least, device)
            before, group = group.max(), merged[group]
            if group.max() >= before * (1 - LEAST_PROGRESS):
                break
    return group


def _merge_neighbours(
    clouds: Floats, co_occurring: csr_array, calibration: Calibration, least: float, device: Device
) -> Ints:
    summary = Summary.of(clouds)
    cosines, neighbours = nearest(summary.direction, summary.direction, NEIGHBOURS + 1, device)
    reliability = summary.reliability[:, None] * summary.reliability[neighbours]
    evidence = calibration.weigh(cosines, reliability)
    rows, ranks = np.nonzero((evidence > least) & (neighbours != np.arange(len(clouds))[:, None]))
    order = np.argsort(-evidence[rows, ranks], kind="stable")
    members = [[index] for index in range(len(clouds))]
    root, refused = np.arange(len(clouds)), set()
    lengths, signals = np.linalg.norm(clouds[:, :-1], axis=1).tolist(), clouds[:, -1].tolist()
    others, times, ends = co_occurring.indices, co_occurring.data, co_occurring.indptr.tolist()
    seen_with = [np.arange(*span) for span in pairwise(ends)]
    for first, second in zip(rows[order].tolist(), neighbours[rows, ranks][order].tolist(), strict=True):
        small, large = root.item(first), root.item(second)
        if (len(members[small]), small) > (len(members[large]), large):
            small, large = large, small
        if small == large or (small, large) in refused:
            continue
        # Either side may have grown since the search, so weigh the pair again as it is now.
        cosine = float(clouds[small, :-1] @ clouds[large, :-1]) / (lengths[small] * lengths[large])
        now = calibration.weigh(
            cosine, math.prod(min(signals[i] / lengths[i], MAX_RELIABILITY) for i in (small, large))
        )
        near = seen_with[small]
        if now <= least or now - co_occurrence_penalty(float(times[near] @ (root[others[near]] == large))) <= least:
            refused.add((small, large))
            continue
        clouds[large] += clouds[small]
        lengths[large], signals[large] = math.sqrt(clouds[large, :-1] @ clouds[large, :-1]), clouds.item(large, -1)
        seen_with[large] = np.concatenate([seen_with[large], near])
        members[large] += members[small]
        root[members[small]] = large
    return np.unique(root, return_inverse=True)[1]
