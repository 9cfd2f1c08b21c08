"""Face boxes for training the verifier: read from a file, and random crops on and off them."""

import csv
import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from castline.errors import UsageError
from castline.model.arrays import Floats
from castline.text import csv_from_header, read_text

COLUMNS = ("file", "left", "top", "right", "bottom")
# Intersection over union with a true face.
POSITIVE_IOU, NEGATIVE_IOU = 0.75, 0.25
TRIES_EACH = 30
LEAST_SIDE = 16


def read_boxes(path: Path, folder: Path) -> dict[Path, Floats]:
    """Each listed photo's boxes. A row with no numbers lists a photo with no face."""
    boxes: dict[Path, list[list[float]]] = defaultdict(list)
    if not (found := csv_from_header(read_text(path), lambda line: set(COLUMNS) <= set(re.findall(r"\w+", line)))):
        raise UsageError(f"{path}: its first line must name the columns {','.join(COLUMNS)}")
    start, reader = found
    try:
        header = [cell.strip() for cell in next(reader)]
        for cells in filter(any, reader):
            name, *edges = (dict(zip(header, cells, strict=False)).get(column, "") for column in COLUMNS)
            boxes[folder / name] += [_box(edges, f"{path}, line {start + reader.line_num}")] if any(edges) else []
    except csv.Error as error:
        raise UsageError(f"{path}: not a CSV file ({error})") from None
    return {photo: np.array(rows).reshape(-1, 4) for photo, rows in sorted(boxes.items())}


def _box(edges: list[str], place: str) -> list[float]:
    try:
        left, top, right, bottom = box = list(map(float, edges))
        if left < right and top < bottom and all(map(math.isfinite, box)):
            return box
    except ValueError:
        pass
    raise UsageError(f"{place}: {','.join(edges)} is not a box; it needs left < right and top < bottom")


def best_iou(boxes: Floats, faces: Floats) -> Floats:
    """For each box, its greatest intersection over union with any face."""
    low, high = np.maximum(boxes[:, None, :2], faces[:, :2]), np.minimum(boxes[:, None, 2:], faces[:, 2:])
    shared = (high - low).clip(0).prod(2)
    box_area, face_area = ((part[:, 2:] - part[:, :2]).prod(1) for part in (boxes, faces))
    best: Floats = (shared / (box_area[:, None] + face_area - shared)).max(1, initial=0)
    return best


def positives(faces: Floats, count: int, chance: np.random.Generator) -> Floats:
    if not len(faces):
        return faces
    drawn = chance.choice(faces, count * TRIES_EACH)
    boxes: Floats = drawn + np.tile(drawn[:, 2:] - drawn[:, :2], 2) * chance.uniform(-0.15, 0.15, drawn.shape)
    return boxes[best_iou(boxes, faces) > POSITIVE_IOU][:count]


def negatives(size: tuple[int, int], faces: Floats, count: int, chance: np.random.Generator) -> Floats:
    """Face-shaped boxes of any size, anywhere in a photo. They may hold part of a face, or hang over the edge."""
    tries = count * TRIES_EACH
    widths = np.exp(chance.uniform(math.log(LEAST_SIDE), math.log(max(LEAST_SIDE, min(size))), (tries, 1)))
    sides = widths * chance.uniform((1, 1), (1, 1.5), (tries, 2))
    centres = sides / 3 + chance.random((tries, 2)) * (size - 2 * sides / 3)
    boxes = np.hstack([centres - sides / 2, centres + sides / 2])
    return boxes[best_iou(boxes, faces) < NEGATIVE_IOU][:count]
