"""The kernel that converts a GPU decoder's frames, run on the CPU beside FFmpeg and Pillow."""

from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest
from av.filter.graph import Graph
from PIL import Image

from castline.demo import HOPPER, portrait
from castline.errors import DecoderFault
from castline.media.pixels import FramePixels
from castline.media.probe import Orientation
from castline.media.stacking import stacked
from castline.media.surfaces import Surface
from castline_kernels.devices import CPU
from support.footage import DEMO_APPEARANCES, assert_appearances
from support.surfaces import as_surface


@pytest.mark.parametrize("layout", ["nv12", "p010le"])
@pytest.mark.parametrize(("space", "full_range"), [(1, False), (5, False), (5, True), (9, False)])
def test_each_layout_and_colour_space_gives_the_original_back(layout, space, full_range):
    original = portrait(HOPPER)
    frame = av.VideoFrame.from_image(original).reformat(
        format=layout, dst_colorspace=space, dst_color_range=1 + full_range
    )
    frame.colorspace, frame.color_range = space, 1 + full_range
    for size, rough, levels in (((300, 340), False, 2), ((150, 170), False, 2), ((64, 48), True, 4)):
        expected = np.array(original.resize(size, Image.Resampling.NEAREST if rough else Image.Resampling.BOX), int)
        assert abs(Surface(frame, Orientation(), CPU)(*size, rough=rough) - expected).mean() < levels


@pytest.mark.parametrize("turn", [Orientation(*flags) for flags in product([False, True], repeat=3)])
def test_a_batch_of_turned_windows_of_unlike_frames_is_as_ffmpeg_makes_it(turn):
    pictures = portrait(HOPPER), portrait(HOPPER).rotate(90).resize((402, 222))
    frames = [FramePixels(av.VideoFrame.from_image(each).reformat(format="yuv420p"), turn) for each in pictures]
    ours, theirs = (
        stacked(each, (120, 100), window=(10, 20, 110, 70), multiple=32)
        for each in (list(map(as_surface, frames)), frames)
    )
    assert ours.shape == (2, 64, 128, 3) and not ours[:, 50:].any() and not ours[:, :, 100:].any()
    assert abs(ours.astype(int) - theirs)[:, :50, :100].mean() < 3


def test_an_interlaced_frame_is_shrunk_from_one_field():
    combed, graph = np.zeros((64, 64, 3), np.uint8), Graph()
    combed[::2] = 255
    frame = av.VideoFrame.from_ndarray(combed).reformat(format="nv12")
    frame.time_base = Fraction(1, 25)
    graph.link_nodes(graph.add_buffer(frame), graph.add("setfield", "tff"), graph.add("buffersink")).vpush(frame)
    assert Surface(graph.vpull(), Orientation(), CPU)(16, 16).min() > 250


def test_an_unknown_layout_is_the_decoder_s_fault():
    with pytest.raises(DecoderFault, match="yuv444p"):
        Surface(av.VideoFrame(16, 16, "yuv444p"), Orientation(), CPU)(8, 8)


def test_the_whole_job_from_surfaces(engine, clip, cast, monkeypatch):
    monkeypatch.setattr("castline.media.pyav_reader.FramePixels", lambda *given: as_surface(FramePixels(*given)))
    assert_appearances(engine.label(clip, cast), DEMO_APPEARANCES)
