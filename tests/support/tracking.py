"""Runs the tracker on made-up sightings."""

import numpy as np

from castline.passes.faces.tracker import Associator, Linker
from castline_kernels.motion import Samples

IDENTITIES = np.eye(256, dtype=np.float32)


def track(sightings, *, cuts=(), batch=4, embed_every_s=1.5):
    """Each sample lists (person, left, top). Gives each sample's track ids and the number of faces embedded."""
    linker, associator = Linker(embed_every_s=embed_every_s), Associator(max_gap_s=0.5)
    ids, embedded = [], 0
    for start in range(0, len(sightings), batch):
        part = sightings[start : start + batch]
        numbers = np.arange(start, start + len(part))
        people, left, top = np.array([face for sample in part for face in sample], np.float32).reshape(-1, 3).T
        samples = Samples(
            time_s=numbers * 0.2,
            is_cut=np.isin(numbers, cuts),
            is_soft_cut=np.zeros(len(part), bool),
            first_face=np.cumsum([0, *map(len, part)]),
            boxes=np.column_stack([left, top, left + 40, top + 40]),
            quality=np.ones(len(people), np.float32),
            is_sure=np.ones(len(people), bool),
        )
        parents, wanted = linker.update(samples)
        found = associator.update(
            samples, parents, wanted, IDENTITIES[people[wanted].astype(int)], np.ones(wanted.sum())
        )
        ids += [sample.tolist() for sample in np.split(found, samples.first_face[1:-1])]
        embedded += wanted.sum()
    return ids, embedded
