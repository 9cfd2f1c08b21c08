"""Finds and embeds the faces in one photo."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from castline.cast.pictures import open_photo
from castline.errors import PhotoError
from castline.model.arrays import Floats, unit
from castline.model.cast import PhotoFaces
from castline.model.detections import Detections
from castline.passes.faces.adjusting import Turn, clearest_turn
from castline.passes.faces.alignment import align
from castline.passes.faces.crops import to_jpeg
from castline.passes.faces.detection import suppress_overlaps
from castline.passes.faces.models import FaceModels
from castline_kernels.devices import to_host

if TYPE_CHECKING:
    from castline.runtime.verifier import Verifier

# Pairs of (canvas side, photo side on it). Detectors miss a face that fills the picture, so the second shrinks
# and pads it.
SCALES = ((640, 640), (256, 160))
MAX_FACES = 24
# With a verifier to drop false finds, the detector's least score is lowered to this share.
VERIFIED_SCORE_SHARE = 0.6
# A find that the detector doubts is a face only if the embedder reads it this well, as it does 99% of portraits.
READABLE_STRENGTH = 0.6
OUTLINE_SIDE = 16
QUARTER_TURNS = (0, 90, -90, 180)


def find_faces(path: Path, models: FaceModels, verifier: "Verifier | None" = None) -> PhotoFaces:
    try:
        photo, _ = open_photo(path)
    except PhotoError as error:
        return PhotoFaces.none(str(error))
    faces = detect_faces(photo, models, VERIFIED_SCORE_SHARE if verifier else 1)
    if not len(faces):
        return PhotoFaces.none("no face found")
    if verifier:
        faces = faces[verifier.accepts(photo, faces.boxes)][:MAX_FACES]
        if not len(faces):
            return PhotoFaces.none("not a face, says the verifier")
    else:
        faces = faces[: max(1, int(models.detect.are_sure(faces).sum()))][:MAX_FACES]
    crops = align(np.array(photo), faces.landmarks)
    embeddings, strengths = models.embed(crops)
    kept = models.detect.are_sure(faces) | (strengths >= READABLE_STRENGTH)
    if not kept.any():
        return PhotoFaces.none("not a face, or too unclear to use")
    boxes = (faces.boxes[kept] / (photo.size * 2)).astype(np.float32)
    return PhotoFaces(
        embeddings[kept], strengths[kept], boxes, _outline(photo), crops=list(map(to_jpeg, to_host(crops)[kept]))
    )


def _outline(photo: Image.Image) -> Floats:
    levels = np.array(photo.convert("L").resize((OUTLINE_SIDE,) * 2, Image.Resampling.BOX), np.float32).ravel()
    return unit(levels - levels.mean())


def detect_faces(photo: Image.Image, models: FaceModels, score_share: float = 1) -> Detections:
    """Best first, down to this share of its usual least score."""
    detector = partial(models.detect, least_scores=models.detect.faint_score * score_share)

    def at_each_scale(picture: Image.Image) -> Detections:
        return suppress_overlaps(Detections.joined([_detect(picture, detector, *scale) for scale in SCALES]))

    faces = at_each_scale(photo)
    if faces.scores.max(initial=0) >= models.detect.clear_score:
        return faces
    # A scan is often sideways or upside down, with nothing in the file to say so.
    found = [faces, *(at_each_scale(photo.rotate(degrees, expand=True)) for degrees in QUARTER_TURNS[1:])]
    best = clearest_turn(np.array([each.scores.max(initial=0) for each in found]), models.detect.clear_score)
    if not best:
        return faces
    degrees = QUARTER_TURNS[best]
    return Turn(degrees, photo.size).undone(found[best], photo.size[:: 1 if degrees == 180 else -1])


def _detect(
    photo: Image.Image, detector: Callable[..., list[Detections]], canvas_side: int, photo_side: int
) -> Detections:
    # Enlarging is for tiny photos only.
    scale = min(photo_side, max(*photo.size, SCALES[-1][1])) / max(photo.size)
    size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
    corner = (canvas_side - size[0]) // 2, (canvas_side - size[1]) // 2
    canvas = Image.new("RGB", (canvas_side, canvas_side))
    canvas.paste(photo.resize(size, Image.Resampling.BILINEAR), corner)
    (faces,) = detector(np.array(canvas)[None])
    return faces.moved(1 / scale, origin=corner)
