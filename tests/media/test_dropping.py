"""Frames that are dropped undecoded must leave the others exactly as they are."""

import numpy as np
import pytest

from castline.media.opening import open_video
from support.decoding import read
from support.footage import RATE, counting, write_video

STEP_S = 0.17
NO_B_FRAMES = {"g": "10", "bf": "0", "sc_threshold": "0"}
X265 = "log-level=none:bframes=0:keyint=10:min-keyint=10:scenecut=0"


def in_format(name):
    return lambda stream: setattr(stream.cctx, "pix_fmt", name)


def kept_of(path):
    """The numbers of the kept frames, once they are shown to be the same as without dropping."""
    (_, every), (reader, kept) = read(path, "pyav"), read(path, "pyav", step_s=STEP_S)
    by_time = {frame.time_s: frame for frame in every}
    assert all((frame.pixels(96, 64) == by_time[frame.time_s].pixels(96, 64)).all() for frame in kept)
    assert (kept[0].time_s, kept[-1].time_s) == (every[0].time_s, every[-1].time_s)
    assert (reader.damage, reader.source_frames) == (None, len(every))
    return [round(frame.time_s * RATE) for frame in kept]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", NO_B_FRAMES),
        ("a.ts", "libx264", NO_B_FRAMES),
        ("a.mkv", "libx265", {"x265-params": f"{X265}:open-gop=0"}),
        ("a.webm", "libvpx-vp9", {"g": "10", "keyint_min": "10"}),
        ("a.mkv", "libsvtav1", {"g": "10", "svtav1-params": "pred-struct=1"}),
        ("a.mkv", "ffv1", {"g": "10"}),
    ],
)
def test_the_last_frames_before_a_keyframe_are_dropped(tmp_path, name, codec, options):
    path = write_video(tmp_path / name, counting(41), codec=codec, options=options)
    assert kept_of(path) == [number for number in range(41) if number % 10 < 7]


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("libx264", NO_B_FRAMES | {"intra-refresh": "1"}),
        ("libx264", NO_B_FRAMES | {"x264-params": "tff=1"}),
        ("libx265", {"x265-params": f"{X265}:open-gop=1"}),
        ("mpeg4", {"g": "10"}),
    ],
)
def test_nothing_is_dropped_before_a_keyframe_that_may_not_start_afresh(tmp_path, codec, options):
    assert kept_of(write_video(tmp_path / "a.mp4", counting(41), codec=codec, options=options)) == list(range(41))


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "options"),
    [
        ("a.mov", "prores", "yuv422p10le", {}),
        ("a.avi", "mjpeg", "yuvj420p", {}),
        ("a.avi", "huffyuv", "yuv422p", {}),
        ("a.mkv", "ffv1", "yuv420p", {"g": "1"}),
        ("a.mp4", "libx264", "yuv420p", {"g": "1"}),
    ],
)
def test_most_of_a_video_of_keyframes_is_dropped_alike_from_any_start(tmp_path, name, codec, pixel_format, options):
    path = write_video(tmp_path / name, counting(150), codec=codec, options=options, prepare=in_format(pixel_format))
    kept = kept_of(path)
    assert len(kept) < 45 and np.diff(kept).max() == 4
    for first in kept[-20:-12]:
        with open_video(path, duration_s=6) as reader:
            resumed = [
                round(frame.time_s * RATE) for frame in reader.frames(step_s=STEP_S, start_s=first / RATE - 1e-4)
            ]
        assert resumed == kept[kept.index(first) :]


def test_a_frame_that_is_held_for_long_is_kept(tmp_path):
    stamps = [0, 1, 2, 60, 61, 62, 63]
    path = write_video(tmp_path / "a.mkv", counting(7), stamps=stamps, codec="ffv1", options={"g": "1"})
    assert kept_of(path) == [0, 2, 60, 63]
