"""The loops that someone would write without Castline, on the same weights.

peers.py opencv|insightface VIDEO CAST DETECTOR.onnx EMBEDDER.onnx EVERY
peers.py decode VIDEO
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

DETECTOR_WIDTH = 640
# OpenCV's published threshold for SFace.
SAME_PERSON = 0.363


def opencv(detector_file: str, embedder_file: str):
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    detector = cv2.FaceDetectorYN.create(detector_file, "", (320, 320))
    embedder = cv2.FaceRecognizerSF.create(embedder_file, "")

    def embeddings(picture):
        scale = min(1, DETECTOR_WIDTH / picture.shape[1])
        small = cv2.resize(picture, None, fx=scale, fy=scale)
        detector.setInputSize(small.shape[1::-1])
        _, faces = detector.detect(small)
        crops = [] if faces is None else [embedder.alignCrop(picture, face / scale) for face in faces]
        return [embedder.feature(crop)[0] for crop in crops]

    return embeddings


def insightface(detector_file: str, embedder_file: str):
    """What `FaceAnalysis.get` does with a detector and a recognizer."""
    from insightface.app.common import Face
    from insightface.model_zoo import get_model

    detector, embedder = get_model(detector_file), get_model(embedder_file)
    detector.prepare(-1, input_size=(DETECTOR_WIDTH, DETECTOR_WIDTH))
    return lambda picture: [embedder.get(picture, Face(kps=points)) for points in detector.detect(picture)[1]]


def namer(embeddings, cast: str | Path):
    """Gives a function from a picture to the name of the nearest photo for each face, or None."""
    import cv2

    names, gallery = [], []
    for photo in sorted(Path(cast).rglob("*.*")):
        for embedding in embeddings(cv2.imread(str(photo)))[:1]:
            names.append(photo.relative_to(cast).parts[0])
            gallery.append(embedding / np.linalg.norm(embedding))
    gallery = np.array(gallery)

    def names_in(picture):
        likeness = [gallery @ embedding / np.linalg.norm(embedding) for embedding in embeddings(picture)]
        return [names[cosines.argmax()] if cosines.max() > SAME_PERSON else None for cosines in likeness]

    return names_in


def name_faces(embeddings, video: str, cast: str, every: int) -> Counter:
    import cv2

    names_in, capture, seen, index = namer(embeddings, cast), cv2.VideoCapture(video), Counter(), 0
    while capture.grab():
        if index % every == 0:
            seen.update(names_in(capture.retrieve()[1]))
        index += 1
    return seen


def decode(video: str) -> int:
    import av

    with av.open(video) as container:
        container.streams.video[0].cctx.thread_type = "AUTO"
        return sum(1 for _ in container.decode(video=0))


if __name__ == "__main__":
    if sys.argv[1] == "decode":
        print(decode(sys.argv[2]))
    else:
        peer, video, cast, detector_file, embedder_file, every = sys.argv[1:]
        embeddings = {"opencv": opencv, "insightface": insightface}[peer](detector_file, embedder_file)
        print(name_faces(embeddings, video, cast, int(every)))
