"""Containers, pixel formats, HDR and file names, for both decoders."""

import os
from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest

from castline.demo import HOPPER, portrait
from castline.files import beside
from castline.media.probe import Transfer
from castline.media.tone import ToneMapped
from support.decoding import assert_right_or_refused, read
from support.footage import RATE, counting, write_video
from support.surfaces import as_surface

both_decoders = pytest.mark.parametrize("decoder", ["pyav", "decord"])


def coded_as(**properties):
    def prepare(stream):
        for name, value in properties.items():
            setattr(stream.cctx, name, value)

    return prepare


@both_decoders
@pytest.mark.parametrize(
    ("name", "codec", "layout", "size"),
    [
        *(("a.mkv", "ffv1", layout, (97, 63)) for layout in ("gray", "gray16le", "yuva420p", "bgra", "yuv411p")),
        ("a.mov", "png", "rgb48be", (97, 63)),
        ("a.mov", "mjpeg", "yuvj422p", (96, 64)),
        ("a.mov", "prores_ks", "yuva444p10le", (96, 64)),
        ("a.gif", "gif", "rgb8", (96, 64)),
        ("a.nut", "rawvideo", "uyvy422", (96, 64)),
        ("a.mxf", "mpeg2video", "yuv422p", (96, 64)),
        ("a.dv", "dvvideo", "yuv420p", (720, 576)),
        ("a.wmv", "wmv2", "yuv420p", (96, 64)),
    ],
)
def test_pixel_formats_and_containers(tmp_path, decoder, name, codec, layout, size):
    path = write_video(tmp_path / name, counting(6, size), codec=codec, prepare=coded_as(pix_fmt=layout))
    assert_right_or_refused(path, decoder, np.arange(6) / RATE)


@both_decoders
@pytest.mark.parametrize("matrix", ["YCgCo", "bt2020c", "ICtCp"])
def test_colour_matrices_that_the_scaler_lacks(tmp_path, decoder, matrix):
    path = write_video(tmp_path / "a.mp4", counting(6), options={"x264-params": f"colormatrix={matrix}"})
    assert_right_or_refused(path, decoder, np.arange(6) / RATE)


def test_interlaced_video_shrinks_to_one_field(tmp_path):
    woven = np.zeros((192, 96, 3), np.uint8)
    woven[::2] = 200
    _, frames = read(write_video(tmp_path / "a.mp4", [woven] * 3, options={"x264-params": "tff=1"}), "pyav")
    for height, rough in product((48, 50, 160), (False, True)):
        assert frames[1].pixels(48, height, rough=rough) == pytest.approx(200, abs=8)


def test_pauses_in_matroska_with_sound_are_not_damage(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        video = container.add_stream("libx264", RATE, width=96, height=64)
        sound = container.add_stream("pcm_s16le", 8000, layout="mono")
        for step, picture in enumerate(counting(100)):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 3200), np.int16), "s16", "mono")
            frame.pts, frame.time_base, silence.pts, silence.sample_rate = (
                step * 10,
                Fraction(1, RATE),
                step * 3200,
                8000,
            )
            container.mux([*video.encode(frame), *sound.encode(silence)])
        container.mux(video.encode())
    assert_right_or_refused(tmp_path / "a.mkv", "pyav", np.arange(100) * 10 / RATE)


def in_hdr(picture, transfer):
    """An ordinary picture as ITU-R BT.2087 and BT.2408 place it in HDR, with white at 203 nits."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * (np.array(picture) / 255) ** 2.4 @ to_bt2020.T
    if transfer is Transfer.PQ:
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    else:
        light = (nits / 1000) ** (1 / 1.2)
        upper = 0.17883277 * np.log(np.maximum(12 * light, 1) - 0.28466892) + 0.55991073
        signal = np.where(light <= 1 / 12, np.sqrt(3 * light), upper)
    return (signal * 255).round().astype(np.uint8)


def write_hdr(path, picture, transfer, count):
    tags = coded_as(pix_fmt="yuv420p10le", color_trc=int(transfer), color_primaries=9)
    return write_video(path, [in_hdr(picture, transfer)] * count, prepare=tags)


def distance(pixels, picture):
    """In levels, at equal exposure."""
    ours, theirs = np.asarray(pixels), np.array(picture)
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.5)
    return np.abs(ours * (theirs.mean() / ours.mean()) - theirs).mean()


@both_decoders
@pytest.mark.parametrize("transfer", Transfer)
def test_hdr_comes_out_like_the_ordinary_picture(tmp_path, decoder, transfer):
    original = portrait(HOPPER).point(lambda level: level * 0.8)
    _, (frame, _) = read(write_hdr(tmp_path / "a.mp4", original, transfer, 2), decoder)
    mapped, coded = (distance(pixels(*original.size), original) for pixels in (frame.pixels, frame.pixels.coded))
    assert mapped < min(6, coded)


@pytest.mark.parametrize("transfer", Transfer)
def test_hdr_from_a_gpu_surface_is_mapped_alike(tmp_path, transfer):
    _, (frame,) = read(write_hdr(tmp_path / "a.mp4", portrait(HOPPER), transfer, 1), "pyav")
    mapped = ToneMapped(as_surface(frame.pixels.coded, "p010le"), transfer)
    assert distance(mapped(150, 170), frame.pixels(150, 170)) < 5


@both_decoders
@pytest.mark.parametrize(
    "name", ["a\nb", "take%03d", "http:a", "-a", "a?b#c*", os.fsdecode(b"caf\xe9"), "x" * 251], ids=range(7)
)
def test_any_file_name(tmp_path, monkeypatch, decoder, name):
    path = write_video(tmp_path / "a.mp4", counting(3)).rename(tmp_path / f"{name}.mp4")
    monkeypatch.chdir(tmp_path)
    assert_right_or_refused(path.relative_to(tmp_path), decoder, np.arange(3) / RATE)


def test_files_beside_the_longest_names_fit_and_differ(tmp_path):
    names = ["a.mp4", "é" * 125 + ".mp4", "é" * 125 + ".mkv", os.fsdecode(b"\xe9" * 255)]
    for name in names:
        beside(tmp_path / name, ".json").touch()
    assert len(list(tmp_path.glob("*.json"))) == len(names) and (tmp_path / "a.mp4.json").exists()
