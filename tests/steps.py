"""Runs every step that has a `Spread` kernel, on a little seeded noise."""

import numpy as np

from castline.passes.faces.alignment import TEMPLATE, align
from castline.passes.faces.detection import LANDMARKS, Detector
from castline.passes.faces.patches import sketch
from castline.passes.shots.thumbnails import glimpses
from castline.media.probe import Transfer
from castline.media.reader import Frame
from castline.media.tone import ToneMapped
from castline_kernels.devices import to_host


def every_step(place=np.asarray):
    """`place` puts an array where the steps are to run."""
    random = np.random.default_rng(0)
    pictures = place(random.integers(256, size=(2, 48, 64, 3), dtype=np.uint8))
    results = []
    for family, anchors, values in (("yunet", 84, 16), ("scrfd", 168, 15)):
        raw = place(random.normal(size=(2, anchors, values)).astype(np.float32))
        results += Detector(lambda _, raw=raw: raw, family)(pictures)
    faces = results[0][:2].copy()
    faces[:, LANDMARKS] = np.outer([0.5, 2.1], TEMPLATE.view(float)) - [[0], [90]]
    results += [to_host(align(pictures[0], faces)), sketch(pictures, np.array([1, 0]), faces)]
    results.append(glimpses([[Frame(0, 1, lambda *_, **__: pictures[1])]])[0].histogram)
    results.append(to_host(ToneMapped(None, Transfer.PQ).to_sdr(pictures[0, :4, :5])))
    assert all(result.any() for result in results)
    return results
