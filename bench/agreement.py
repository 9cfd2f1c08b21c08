"""How far Castline's detection, alignment and embedding are from OpenCV's and InsightFace's, on the same weights."""

import shutil
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path

import cv2
import numpy as np
from insightface.data import get_image
from insightface.model_zoo import get_model
from insightface.utils.face_align import norm_crop

from castline.model.arrays import unit
from castline.model.detections import Detections
from castline.passes.faces.alignment import align
from castline.passes.faces.models import FaceModels
from castline.runtime.packs import Pack, load_pack
from common import parser, print_table
from published import as_float_file


@dataclass
class Agreement:
    faces: int
    worst_point: float
    """The largest difference of any box edge or landmark, in pixels."""
    crop_levels: float
    """The mean difference of crops aligned on the same landmarks, of 255."""
    least_cosine: float
    """Between embeddings made from start to end by each side."""


def group_photo() -> np.ndarray:
    """InsightFace's sample of six people, as RGB on a 640x640 canvas."""
    canvas = np.zeros((640, 640, 3), np.uint8)
    canvas[:443] = cv2.resize(get_image("t1", to_rgb=True), (640, 443), interpolation=cv2.INTER_AREA)
    return canvas


def points_of(faces: Detections) -> np.ndarray:
    return np.hstack([faces.boxes, faces.landmarks.reshape(-1, 10)])


def compare(
    models: FaceModels, rows: np.ndarray, crops: list, embeddings: list, *, every_face: bool = True
) -> Agreement:
    """`rows` holds the other side's faces as a box, five landmarks and a score; `crops` are BGR."""
    picture = group_photo()
    (faces,) = models.detect(picture[None])
    gaps = np.abs(rows[:, None, :14] - points_of(faces)).max(2)
    ours, theirs = (gaps.argmin(1), np.arange(len(rows))) if every_face else (np.arange(len(faces)), gaps.argmin(0))
    levels = np.abs(align(picture, Detections.of_rows(rows).landmarks).astype(int) - np.array(crops)[..., ::-1]).mean()
    cosines = (models.embed(align(picture, faces.landmarks[ours]))[0] * unit(np.concatenate(embeddings))[theirs]).sum(1)
    return Agreement(len(ours), float(gaps[theirs, ours].max()), float(levels), float(cosines.min()))


def against_opencv(pack: Pack, *, exact: bool) -> Agreement:
    with tempfile.TemporaryDirectory() as folder:
        detector = cv2.FaceDetectorYN.create(as_float_file(pack.detector.source, Path(folder)), "", (640, 640), 0.75)
        embedder = cv2.FaceRecognizerSF.create(as_float_file(pack.embedder.source, Path(folder)), "")
    bgr = group_photo()[..., ::-1].copy()
    _, rows = detector.detect(bgr)
    crops = [embedder.alignCrop(bgr, row) for row in rows]
    rows[:, 2:4] += rows[:, :2]
    return compare(FaceModels(pack, exact=exact), rows, crops, [embedder.feature(crop).copy() for crop in crops])


def against_insightface(pack: Pack, *, exact: bool, suppress: bool = True) -> Agreement:
    """Without `suppress`, each of our faces is compared with the nearest of all InsightFace's candidates."""
    models = FaceModels(pack, exact=exact)
    detector, embedder = get_model(str(pack.detector.source)), get_model(str(pack.embedder.source))
    threshold = 0.5 if suppress else models.detect.faint_score - 1e-3
    detector.prepare(-1, input_size=(640, 640), det_thresh=threshold, nms_thresh=0.4 if suppress else 1.0)
    bgr = group_photo()[..., ::-1].copy()
    boxes, points = detector.detect(bgr)
    rows = np.column_stack([boxes[:, :4], points.reshape(-1, 10), boxes[:, 4]]).astype(np.float32)
    crops = [norm_crop(bgr, five) for five in points]
    return compare(models, rows, crops, [embedder.get_feat(crop) for crop in crops], every_face=suppress)


def main() -> None:
    args = parser(__doc__).parse_args()
    pack = load_pack()
    rows = []
    with tempfile.TemporaryDirectory() as name:
        shutil.copy(args.data / "models" / "scrfd_2.5g_kps.onnx", name)
        as_float_file(pack.embedder.source, Path(name))
        for precision, exact in (("float32", True), ("auto", False)):
            for title, agreement in (
                ("OpenCV: YuNet, SFace", against_opencv(pack, exact=exact)),
                ("InsightFace: SCRFD 2.5G, SFace", against_insightface(load_pack(name), exact=exact)),
            ):
                rows.append([title, precision, *(f"{value:.5g}" for value in astuple(agreement))])
    print_table(["Against", "Precision", "Faces", "Worst point, px", "Crop difference", "Least cosine"], rows)


if __name__ == "__main__":
    main()
