"""Stands in for a hardware decoder: the same layouts, in ordinary memory."""

from castline.media.surfaces import Surface
from castline_kernels.devices import CPU


def as_surface(pixels, layout="nv12"):
    return Surface(pixels.frame.reformat(format=layout), pixels.orientation, CPU)
