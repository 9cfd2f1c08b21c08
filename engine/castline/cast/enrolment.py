"""Turns a reviewed cast folder into names and reference faces."""

import logging
from pathlib import Path

import numpy as np

from castline.cast.review import Review, Verdict, in_use
from castline.errors import CastError
from castline.model.arrays import Faces
from castline.model.cast import Cast

log = logging.getLogger(__name__)


def cast_of(review: Review, folder: Path, models: str) -> Cast:
    complaints = {
        name: "; ".join(f"{v.path.name}: {v.problem}" for v in review.people[name][:3]) or "no photos"
        for name in review.left_out
    }
    people = {name: in_use(verdicts) for name, verdicts in review.people.items() if name not in complaints}
    if not people:
        name, complaint = next(iter(complaints.items()))
        raise CastError(f"{folder}: nobody in the cast has a usable photo ({name}: {complaint})")
    for name, complaint in complaints.items():
        log.warning("%s is left out of the cast: no usable photo (%s)", name, complaint)
    for doubt in review.doubts:
        log.warning("%s; see `castline cast check`", doubt)
    return Cast(list(people), list(map(_chosen_faces, people.values())), models, list(complaints))


def _chosen_faces(used: list[Verdict]) -> Faces:
    strengths = np.array([verdict.strength for verdict in used], np.float32)
    crops = [verdict.faces.crops[verdict.face] for verdict in used]
    return Faces(np.array([verdict.embedding for verdict in used]), strengths, crops=crops)
