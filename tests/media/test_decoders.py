"""One contract for both decoders. Decord may refuse a file, but may not misread it."""

import socket
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest

from castline import VideoError
from castline.media.clock import Clock
from castline.media.opening import open_video
from support.decoding import assert_right_or_refused, read
from support.footage import RATE, counting, number_in, write_video


@pytest.fixture(params=["pyav", "decord"])
def decoder(request):
    return request.param


def test_gives_every_frame_in_order_with_its_time(tmp_path, decoder):
    reader, frames = read(write_video(tmp_path / "a.mp4", counting(60)), decoder)
    assert [number_in(frame) for frame in frames] == list(range(60))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(60) / RATE)
    assert (reader.source.width, reader.source.height, reader.damage) == (96, 64, None)
    assert reader.end_s == pytest.approx(60 / RATE)
    assert frames[0].pixels(96, 64)[4, 4].tolist() == pytest.approx([255, 0, 0], abs=12)


def test_variable_rate_keeps_true_times(tmp_path, decoder):
    stamps = [*range(10), *range(10, 90, 4)]
    _, frames = read(write_video(tmp_path / "a.mkv", counting(30), stamps=stamps), decoder)
    assert [frame.time_s for frame in frames] == pytest.approx(np.array(stamps) / RATE)


def test_picture_that_starts_after_the_sound(tmp_path, decoder):
    def add_sound(video):
        sound = video.container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        video.container.mux(sound.encode(silence))

    path = write_video(tmp_path / "a.mkv", counting(10), stamps=range(20, 30), prepare=add_sound)
    assert read(path, decoder)[1][0].time_s == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("name", "codec", "first_stamp"),
    [
        ("late.ts", "libx264", 15000),
        ("a.avi", "libx264", 0),
        ("a.h264", "libx264", 0),
        ("a.webm", "libvpx-vp9", 0),
        ("a.mpg", "mpeg2video", 0),
    ],
)
def test_other_containers(tmp_path, decoder, name, codec, first_stamp):
    path = write_video(tmp_path / name, counting(50), stamps=range(first_stamp, first_stamp + 50), codec=codec)
    assert_right_or_refused(path, decoder, np.arange(50) / RATE)


def test_time_runs_on_over_a_clock_restart_and_size_change(tmp_path, decoder):
    first = write_video(tmp_path / "a.ts", counting(30))
    second = write_video(tmp_path / "b.ts", list(counting(60, (192, 128)))[30:])
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_right_or_refused(tmp_path / "both.ts", decoder, np.arange(60) / RATE)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_pictures_come_upright(tmp_path, decoder, turns, mirrored):
    stored = [np.rot90(picture[:, ::-1] if mirrored else picture, -turns) for picture in counting(20)]
    path = write_video(tmp_path / "a.mp4", stored, prepare=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored))
    assert_right_or_refused(path, decoder, np.arange(20) / RATE)
    with open_video(path, "pyav" if mirrored else decoder) as reader:
        assert (reader.source.width, reader.source.height) == (96, 64)


def test_anamorphic_video_has_its_display_shape(tmp_path, decoder):
    def squeeze(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)

    reader, frames = read(write_video(tmp_path / "a.mp4", counting(5, (48, 64)), prepare=squeeze), decoder)
    assert (reader.source.width, reader.source.height, number_in(frames[3])) == (96, 64, 3)


def test_dropped_frames_leave_no_wide_gap(tmp_path, decoder):
    path = write_video(tmp_path / "a.mp4", counting(100), options={"x264-params": "b-adapt=0:bframes=3:scenecut=0"})
    _, frames = read(path, decoder, step_s=0.17)
    numbers = [number_in(frame) for frame in frames]
    assert numbers == [round(frame.time_s * RATE) for frame in frames]
    assert (numbers[0], numbers[-1]) == (0, 99)
    assert len(frames) < 70 and np.diff(numbers).max() <= 4


@pytest.mark.parametrize(("layers", "most_kept"), [("", 70), (":temporal-layers=2", 100)])
def test_hevc_drops_frames_only_where_none_is_needed(tmp_path, layers, most_kept):
    options = {"x265-params": f"log-level=none:b-adapt=0:bframes=3:scenecut=0{layers}", "preset": "ultrafast"}
    path = write_video(tmp_path / "a.mp4", counting(100), codec="libx265", options=options)
    reader, frames = read(path, "pyav", step_s=0.17)
    assert [number_in(frame) for frame in frames] == [round(frame.time_s * RATE) for frame in frames]
    assert most_kept - 25 < len(frames) <= most_kept and reader.damage is None


@pytest.mark.parametrize(("height", "keyframes", "is_exact"), [(1080, 5, False), (1080, 35, True), (720, 5, True)])
def test_only_large_pictures_near_keyframes_are_decoded_roughly(tmp_path, height, keyframes, is_exact):
    options = {"g": str(keyframes), "sc_threshold": "0", "crf": "40"}
    path = write_video(tmp_path / "a.mp4", counting(40, (1080, height)), options=options)
    pictures = []
    for rough in (False, True):
        with open_video(path, rough=rough) as reader:
            pictures.append(list(reader.frames())[4].pixels(1080, height).astype(float))
    difference = abs(pictures[0] - pictures[1]).mean()
    assert (difference == 0) == is_exact and difference < 2


@pytest.mark.parametrize(
    ("name", "codec"), [("a.ts", "libx264"), ("a.mpg", "mpeg2video"), ("a.avi", "libx264"), ("b.avi", "mpeg4")]
)
def test_a_known_duration_allows_seeking_without_an_index_of_times(tmp_path, name, codec):
    path = write_video(tmp_path / name, counting(250, (768, 512)), codec=codec, options={"bf": "2", "g": "25"})
    for duration_s, seeks in ((10, True), (20, False)):
        with open_video(path, duration_s=duration_s) as reader:
            frames = list(reader.frames(start_s=7.99))
        assert [(number_in(f), round(f.time_s * RATE)) for f in frames] == [(n, n) for n in range(200, 250)]
        assert (reader.source_frames < 200) == seeks


def test_long_runs_of_b_frames_are_not_dropped(tmp_path, decoder):
    options = {"x264-params": "b-adapt=0:bframes=12:b-pyramid=none:scenecut=0"}
    _, frames = read(write_video(tmp_path / "a.mp4", counting(100), options=options), decoder, step_s=0.17)
    assert np.diff([frame.time_s for frame in frames]).max() <= 0.17


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_starts_at_a_given_time(tmp_path, decoder, name):
    _, frames = read(write_video(tmp_path / name, counting(200)), decoder, start_s=5.19)
    assert [number_in(frame) for frame in frames] == list(range(130, 200))


def harmed(content, at):
    """Cut short, and with holes of zeros, of erased flash memory and of other data."""
    yield content[:at]
    for filling in (bytes(600), bytes(150), b"\xff" * 300, np.random.default_rng(at).bytes(300)):
        yield content[:at] + filling + content[at + len(filling) :]


@pytest.mark.parametrize("threads", [1, 3, 8])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.mp4", "libx265"), ("a.avi", "libx264")]
)
def test_damage_is_reported_and_no_frame_is_invented(tmp_path, monkeypatch, decoder, name, codec, threads):
    for module in ("probe", "decord_reader"):
        monkeypatch.setattr(f"castline.media.{module}.worker_count", lambda: threads)
    options = {"g": "25", "threads": "1"}
    options |= {"x265-params": "log-level=none:pools=none:frame-threads=1"} if codec == "libx265" else {}
    index_first = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = write_video(tmp_path / name, counting(150), codec=codec, options=options, container_options=index_first)
    with av.open(path) as container:
        places = [packet.pos + packet.size // 2 for packet in container.demux() if packet.size]
    whole = path.read_bytes()
    for content in (content for at in places[40:110:9] for content in harmed(whole, at)):
        path.write_bytes(content)
        try:
            reader, frames = read(path, decoder)
        except VideoError as error:
            assert decoder == "decord" and "--decoder pyav" in str(error)
            continue
        numbers = [number_in(frame) for frame in frames]
        assert reader.damage and 25 < len(frames) < 150
        assert numbers == [round(frame.time_s * RATE) for frame in frames]
        assert all(frame.after_damage for frame, step in zip(frames[1:], np.diff(numbers), strict=True) if step > 5)


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", None])
def test_refuses_what_is_no_video(tmp_path, decoder, content):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(VideoError, match=r"a\.mp4: not a readable video"):
        read(tmp_path / "a.mp4", decoder)


def test_a_single_frame(tmp_path, decoder):
    reader, frames = read(write_video(tmp_path / "a.mp4", counting(1)), decoder)
    assert (len(frames), reader.damage) == (1, None)


def test_a_playlist_cannot_reach_the_network(tmp_path, decoder):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
        with pytest.raises(VideoError):
            read(tmp_path / "a.m3u8", decoder)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("stamps", "may_restart", "expected"),
    [
        ([10, None, None, 13], False, [0, 1, 2, 3]),
        ([10, 11, 11, 12], False, [0, 1, 1, 2]),
        ([10, 11, 2, 3], False, [0, 1, 2, 3]),
        ([10, 11, 500, 501], True, [0, 1, 2, 3]),
        ([10, 11, 500, 501], False, [0, 1, 490, 491]),
    ],
)
def test_clock(stamps, may_restart, expected):
    clock = Clock(10, may_restart=may_restart)
    assert [clock.place(stamp, 1)[0] for stamp in stamps] == pytest.approx(expected, abs=1e-3)


def test_decord_leaves_faiss_working():
    check = (
        "import castline.media.decord_reader, numpy; from castline_kernels.neighbours import nearest;"
        "points = numpy.eye(512, dtype='f'); assert nearest(points, points, 1)[1].ravel().tolist() == list(range(512))"
    )
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
