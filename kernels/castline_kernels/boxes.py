"""From a detector's output to faces. A face is a row: its box, five landmarks and a score."""

import math

from numba.extending import register_jitable

from castline_kernels.devices import Array
from castline_kernels.spread import on_cpu

SCORE = 14
# Of the smaller box. For equal boxes it is the usual IoU of 0.3, and it also drops a box on part of a face.
MAX_OVERLAP = 0.46
# In one picture. It bounds the time that suppression takes.
MAX_FACES = 1000
DROPPED, UNSETTLED = -1, MAX_FACES


@on_cpu
def decode(raw: Array, places: Array, anchors: Array, is_yunet: bool, faces: Array) -> None:
    """A place in `raw` is (picture, anchor). An anchor is (column, row, stride)."""
    for item in range(len(places)):
        values, anchor, face = raw[places[item, 0], places[item, 1]], anchors[places[item, 1]], faces[item]
        first = len(values) - SCORE
        face[SCORE] = 1 / (1 + math.exp(-values[0]))
        for column in range(SCORE):
            face[column] = values[first + column]
        if is_yunet:
            face[SCORE] = math.sqrt(face[SCORE] / (1 + math.exp(-values[1])))
            for axis in range(2):
                centre, half_size = face[axis], math.exp(face[axis + 2]) / 2
                face[axis], face[axis + 2] = centre - half_size, centre + half_size
        else:
            face[0], face[1] = -face[0], -face[1]
        for column in range(SCORE):
            face[column] = (face[column] + anchor[column % 2]) * anchor[2]


@register_jitable
def on_one_face(one: Array, other: Array) -> bool:
    width = max(min(one[2], other[2]) - max(one[0], other[0]), 0)
    height = max(min(one[3], other[3]) - max(one[1], other[1]), 0)
    smaller = min((one[2] - one[0]) * (one[3] - one[1]), (other[2] - other[0]) * (other[3] - other[1]))
    return bool(width * height > MAX_OVERLAP * smaller)


@on_cpu
def suppress(faces: Array, first_face: Array, least_scores: Array, ranks: Array) -> None:
    """Greedy non-maximum suppression. Each picture's kept faces are ranked from 0, best first.

    A row of `faces` starts with its box and ends with its score.
    """
    for picture in range(len(first_face) - 1):
        first, end = first_face[picture], first_face[picture + 1]
        for face in range(first, end):
            ranks[face] = UNSETTLED if faces[face, -1] >= least_scores[picture] else DROPPED
        for rank in range(MAX_FACES):
            best = -1
            for face in range(first, end):
                if ranks[face] == UNSETTLED and (best < 0 or faces[face, -1] > faces[best, -1]):
                    best = face
            if best < 0:
                break
            ranks[best] = rank
            for face in range(first, end):
                if ranks[face] == UNSETTLED and (rank == MAX_FACES - 1 or on_one_face(faces[best], faces[face])):
                    ranks[face] = DROPPED
