"""Works out, from one face a photo, which person each folder is about.

Likeness is the mean cosine between two sets of faces, which does not grow with their sizes.
"""

from dataclasses import dataclass

import numpy as np

from castline.cast.references import SAME_PERSON
from castline.model.arrays import Bools, Floats, Ints

# Below this likeness a face is not that of a set. Above the next, two sets are one person.
UNLIKE, ONE_PERSON = 0.25, 0.4
# A face this much more like another cast member than like its own is that other person.
MISFILED_MARGIN = 0.1
# A group with less of a folder than this is never taken for its person in place of a larger one.
LEAST_SHARE = 0.25


@dataclass(frozen=True)
class Agreement:
    problems: list[list[str | None]]
    """For each person and face, why it is not theirs."""
    doubts: list[str]
    """What only the cast's owner can settle."""


def compare_people(names: list[str], people: list[Floats]) -> Agreement:
    """`people` holds each person's embeddings, at least one."""
    cores, undecided = _cores(people)
    means = np.array([faces[core].mean(0) for faces, core in zip(people, cores, strict=True)])
    alike = means @ means.T > ONE_PERSON
    np.fill_diagonal(alike, True)
    problems: list[list[str | None]] = []
    for person, (faces, core) in enumerate(zip(people, cores, strict=True)):
        in_core = np.isin(np.arange(len(faces)), core)
        others = len(core) - in_core
        # A face that is its person's only one has nothing to disagree with.
        own = np.where(others > 0, (faces @ faces[core].sum(0) - in_core) / np.maximum(others, 1), 1)
        rivals = np.where(alike[person] | undecided, -1, faces @ means.T)
        misfiled = rivals.max(1) > np.maximum(SAME_PERSON, own + MISFILED_MARGIN)
        problems.append(
            [None if inside else "unlike this person's other photos" for inside in in_core | (own > UNLIKE)]
        )
        for face in np.flatnonzero(misfiled):
            problems[-1][face] = f"shows {names[rivals[face].argmax()]}"
    doubts = [f"{names[a]} and {names[b]} look like one person" for a, b in np.argwhere(np.triu(alike, 1))]
    doubts += [
        f"the photos of {names[person]} look like different people, and nothing tells which is meant"
        for person in np.flatnonzero(undecided)
    ]
    return Agreement(problems, doubts)


def _cores(people: list[Floats]) -> tuple[list[Ints], Bools]:
    """Each person's largest group of faces that is nobody else's, and who has several of one size instead.

    The clearest folders choose first. Someone whose every group is taken keeps their largest.
    """
    groups = list(map(_groups, people))
    cores = [own[0] for own in groups]
    undecided = np.zeros(len(people), bool)
    taken = np.zeros((len(people), people[0].shape[1]), np.float32)
    waiting = sorted(range(len(people)), key=lambda person: -len(cores[person]) / len(people[person]))
    while True:
        for person in waiting:
            faces = people[person]
            least = min(LEAST_SHARE * len(faces), len(groups[person][0]))
            free = [g for g in groups[person] if len(g) >= least and (taken @ faces[g].mean(0)).max() <= ONE_PERSON]
            largest = [group for group in free if len(group) == len(free[0])] or groups[person][:1]
            cores[person], undecided[person] = np.concatenate(largest), len(largest) > 1
            if not undecided[person]:
                taken[person] = faces[cores[person]].mean(0)
        if undecided[waiting].all():
            return cores, undecided
        waiting = [person for person in waiting if undecided[person]]


def _groups(faces: Floats) -> list[Ints]:
    """Sets of faces that show one person each, largest first."""
    groups, left = [], np.arange(len(faces))
    while len(left):
        cosines = faces[left] @ faces[left].T
        # Starting from the most typical face keeps a chance likeness from bridging two people.
        near = cosines[(cosines * (cosines > SAME_PERSON)).sum(1).argmax()] > SAME_PERSON
        members = cosines[:, near].mean(1) > UNLIKE
        groups.append(left[members])
        left = left[~members]
    return sorted(groups, key=len, reverse=True)
