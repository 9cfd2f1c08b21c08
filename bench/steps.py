"""Runs every step that has a `Spread` kernel, on a little seeded noise."""

import numpy as np

from castline.media.probe import Transfer
from castline.media.reader import Frame
from castline.media.tone import ToneMapped
from castline.passes.faces.alignment import TEMPLATE, align
from castline.passes.faces.detection import Detector
from castline.passes.faces.patches import cut_patches
from castline.passes.shots.thumbnails import thumbnails_of
from castline_kernels.devices import to_host


def every_step(place=np.asarray):
    """`place` puts an array where the steps are to run."""
    random = np.random.default_rng(0)
    pictures = place(random.integers(256, size=(2, 48, 64, 3), dtype=np.uint8))
    results = []
    for family, anchors, values in (("yunet", 84, 16), ("scrfd", 168, 15)):
        raw = place(random.normal(size=(2, anchors, values)).astype(np.float32))
        for faces in Detector(lambda _, raw=raw: raw, family)(pictures):
            results += [faces.boxes, faces.landmarks, faces.scores]
    landmarks = (np.outer([0.5, 2.1], TEMPLATE.view(float)) - [[0], [90]]).reshape(2, 5, 2)
    results += [to_host(align(pictures[0], landmarks)), cut_patches(pictures, np.array([1, 0]), results[0][:2])]
    results.append(thumbnails_of([[Frame(0, 1, lambda *_, **__: pictures[1])]])[0].histogram)
    results.append(to_host(ToneMapped(None, Transfer.PQ).to_sdr(pictures[0, :4, :5])))
    assert all(result.any() for result in results)
    return results
