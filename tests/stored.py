"""Puts made-up tracks into a library, as if their video had been indexed and labelled."""

import hashlib
from dataclasses import replace

import numpy as np

from castline.cast.enrolment import Cast
from castline.model.segments import Checkpoint, Piece
from castline.services.library.labels import Labelling
from castline.services.library.relabel import relabel
from castline.services.library.videos import VideoKey

MODELS = "yunet:0+sface:0"


def cast_of(world, people):
    """`people` maps names to their numbers in the world."""
    photos = map(world.photos, people.values())
    return Cast(list(people), [replace(p, strengths=p.strengths.astype(np.float32)) for p in photos], MODELS, [])


def timed(track, start_s, end_s, looks=4):
    times_s = np.linspace(start_s, end_s, looks, endpoint=False)
    boxes = np.column_stack([times_s, np.tile(track.boxes[0, 1:], (looks, 1))])
    face_times_s = np.linspace(start_s, end_s, len(track.seconds), endpoint=False)
    return replace(track, start_s=start_s, end_s=end_s, boxes=boxes, face_times_s=face_times_s)


def store(library, path, tracks, cast, *, shots=None, settings="", method="auto"):
    """The path stands for the content too. Shots last 2 s unless given."""
    if shots is None:
        shots = [(2 * shot, 2 * shot + 2) for shot in range(max(track.shot for track in tracks) + 1)]
    key = VideoKey(hashlib.sha256(str(path).encode()).hexdigest(), MODELS, settings, "pyav")
    end_s = shots[-1][1]
    checkpoint = Checkpoint(end_s, len(shots), max((track.id for track in tracks), default=0))
    piece = Piece(end_s, end_s, 640, 360, [(n, *shot) for n, shot in enumerate(shots)], tracks, checkpoint, True)
    if library.videos.finished(key) is None:
        list(library.videos.record(key, [piece]))
    video_id = library.videos.finished(key)
    relabel(library, video_id, Labelling(cast.digest, method, "normalized"), cast)
    library.files.finish(path, "", video_id)
    return path
