"""Made-up frames for the cut finder."""

import numpy as np
from PIL import Image

from castline.media.reader import Frame
from castline.model.segments import Change
from castline.passes.faces.sampling import choose_samples
from castline.passes.shots.cuts import CutFinder


def texture(seed):
    blotches = np.random.default_rng(seed).integers(0, 256, (6, 40, 3), np.uint8)
    return np.array(Image.fromarray(blotches).resize((640, 48)))


def frame(time_s, picture, length_s=0.04, **options):
    return Frame(time_s, time_s + length_s, lambda *_, **__: picture[:, :64].copy(), **options)


def cuts(samples):
    return [sample.start_s for sample in samples if sample.change is Change.CUT]


def sampled(frames, every_s, step_s=0):
    return list(choose_samples(CutFinder(frames, 1, step_s), every_s))
