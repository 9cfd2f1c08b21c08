"""Cuts faces out of a picture onto ArcFace's five-point template, and rates how good a view each is."""

import numpy as np
from numpy.typing import NDArray

from castline.model.arrays import Floats, Ints
from castline.model.detections import Detections
from castline_kernels.crops import cut_crops
from castline_kernels.devices import DeviceArray, device_of, empty_on

CROP_SIZE = 112
SHARP_HEIGHT = CROP_SIZE / 2
# Points are complex numbers, x + iy, so a similarity transform is one product and one sum.
# The eyes, the nose and the corners of the mouth:
TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
_TEMPLATE_CENTRE = complex(TEMPLATE.mean())
_CENTRED_TEMPLATE = TEMPLATE - _TEMPLATE_CENTRE

Points = NDArray[np.complex128]


def _fit(landmarks: Floats) -> tuple[Points, Points, Points]:
    """Least squares for centred template = turn * centred points. Gives centres, turns and centred points."""
    points = landmarks.astype(np.float64, order="C").view(np.complex128)[..., 0]
    centre = points.mean(1)
    points = points - centre[:, None]
    return centre, (points.conj() * _CENTRED_TEMPLATE).sum(1) / np.maximum((abs(points) ** 2).sum(1), 1e-6), points


def align(picture: DeviceArray, landmarks: Floats) -> DeviceArray:
    """RGB bytes of shape (faces, 112, 112, 3), black where the crop leaves the picture."""
    return align_in_batch(picture[None], np.zeros(len(landmarks), np.int64), landmarks)


def align_in_batch(pictures: DeviceArray, picture_of: Ints, landmarks: Floats) -> DeviceArray:
    centres, turns, _ = _fit(landmarks)
    # Landmarks with no extent, or with far more than the picture's, are no face.
    is_placed = abs(turns) * max(pictures.shape[1:3]) > CROP_SIZE / 16
    steps = np.divide(1, turns, out=np.zeros_like(turns), where=is_placed)
    origins = np.where(is_placed, centres - _TEMPLATE_CENTRE * steps, -CROP_SIZE)
    crops = empty_on(device_of(pictures), (len(landmarks), CROP_SIZE, CROP_SIZE, 3), "uint8")
    placings = np.column_stack([origins.real, origins.imag, steps.real, steps.imag, picture_of])
    cut_crops(len(landmarks) * CROP_SIZE, pictures, placings, crops)
    return crops


def view_quality(faces: Detections) -> Floats:
    """From 0 to 1: high for a confident, frontal face with as many pixels as the embedder takes."""
    _, turns, points = _fit(faces.landmarks)
    # A turned head's landmarks fit the frontal template badly.
    misfit = (abs(points * turns[:, None] - _CENTRED_TEMPLATE) ** 2).mean(1)
    resolution = np.maximum(abs(turns), 1) ** -0.5
    return np.asarray(faces.scores**2 * resolution / (1 + misfit / 150), np.float32)


def sharpness(height: float) -> float:
    """The share of its strength that a face of so many pixels deserves. The embedder takes blur for a smooth face."""
    share: float = min(max(height, 1) / SHARP_HEIGHT, 1) ** 0.3
    return share
