"""Groups tracks that show one person, surest pairs first. It needs no cast."""

from collections import Counter
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from castline.identity.clouds import Calibration, Summary, co_occurrence_penalty
from castline.identity.footage import membership
from castline.model.arrays import Floats, Ints
from castline_kernels.devices import CPU, Device
from castline_kernels.neighbours import nearest

# Nats of evidence that two groups need to merge. The first level lets clear views form the groups' cores.
MERGE_LEVELS = (8.0, 4.0)
NEIGHBOURS = 5


def group_clouds(clouds: Floats, co_occurring: csr_array, calibration: Calibration, device: Device = CPU) -> Ints:
    """A group number, from 0, for each cloud."""
    group: Ints = np.arange(len(clouds))
    for least in MERGE_LEVELS:
        while True:
            members = membership(group, group.max() + 1)
            merged = _merge_neighbours(members @ clouds, members @ co_occurring @ members.T, calibration, least, device)
            if merged.max() == group.max():
                break
            group = merged[group]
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
    others, times, ends = co_occurring.indices.tolist(), co_occurring.data.tolist(), co_occurring.indptr.tolist()
    seen_with = [Counter(dict(zip(others[a:b], times[a:b], strict=True))) for a, b in pairwise(ends)]
    members = [[index] for index in range(len(clouds))]
    root = list(range(len(clouds)))
    refused = set()
    for first, second in zip(rows[order].tolist(), neighbours[rows, ranks][order].tolist(), strict=True):
        small, large = sorted((root[first], root[second]), key=lambda index: (len(members[index]), index))
        if small == large or (small, large) in refused:
            continue
        # Either side may have grown since the search, so weigh the pair again as it is now.
        pair = Summary.of(clouds[[small, large]])
        now = calibration.weigh(pair.direction[0] @ pair.direction[1], pair.reliability.prod())
        if now - co_occurrence_penalty(sum(seen_with[large][member] for member in members[small])) <= least:
            refused.add((small, large))
            continue
        clouds[large] += clouds[small]
        seen_with[large].update(seen_with[small])
        members[large] += members[small]
        for member in members[small]:
            root[member] = large
    return np.unique(root, return_inverse=True)[1]
