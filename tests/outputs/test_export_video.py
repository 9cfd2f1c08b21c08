"""Rendered videos, cut-together hits and previews, decoded again and compared with what went in."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageColor

from castline import UsageError, VideoError
from castline.model.results import Hit
from castline.outputs.export import export, export_hits
from castline.outputs.movie import lettering
from castline.outputs.movie.lettering import BUNDLED_FONT, Lettering
from castline.outputs.preview import write_preview
from castline.outputs.roles import COLOURS
from support.footage import RATE, counting, write_video
from support.scripted import Scripted, track


def with_beeps(path, codec="aac", *, sample_rate=44_100, layout="mono", picture_from=0, size=(96, 64), seconds=8):
    """Counting frames, and a beep at the start of each second but the first."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream("libx264", RATE, {"g": "25", "preset": "veryfast"})
        picture.cctx.width, picture.cctx.height = size
        sound = container.add_stream(codec, sample_rate, layout=layout)
        tone = np.sin(np.arange(sample_rate) * 6000 / sample_rate) * (np.arange(sample_rate) < sample_rate / 10) / 2
        for number, pixels in enumerate(counting(seconds * RATE, size)):
            if number % RATE == 0:
                samples = np.tile(tone * bool(number), (sound.cctx.channels, 1)).astype(np.float32)
                block = av.AudioFrame.from_ndarray(samples, "fltp", layout)
                block.rate, block.pts = sample_rate, number // RATE * sample_rate
                container.mux(sound.encode(block))
            if number >= picture_from:
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                frame.pts = number
                container.mux(picture.encode(frame))
        container.mux([*picture.encode(), *sound.encode()])
    return path


def pictures_in(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def number_on(picture):
    """None for black."""
    small = np.array(Image.fromarray(picture).resize((96, 64)))
    if small.max() < 30:
        return None
    assert small[6, 6, 0] > 200 > 60 > small[6, 6, 1], "the red corner is not at the top left"
    return sum(int(level > 128) << bit for bit, level in enumerate(small[60, 6::12, 1]))


def numbers_in(path):
    return [(round(time_s, 3), number_on(picture)) for time_s, picture in pictures_in(path)]


def beeps_in(path):
    """Counted in samples from the first, as players do."""
    with av.open(str(path)) as container:
        blocks = list(container.decode(audio=0))
    loud = np.flatnonzero(np.concatenate([abs(block.to_ndarray()[0]) > 0.1 for block in blocks])) / blocks[0].rate
    return (blocks[0].time + loud[np.diff(loud, prepend=-1) > 0.05]).tolist()


def seconds_of(path):
    with av.open(str(path)) as container:
        return float(container.streams.video[0].duration * container.streams.video[0].time_base)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.mp4"


@pytest.fixture
def render(out):
    def run(path, *tracks, progress=None, **facts):
        with Scripted() as library:
            export(library, library.add(path, *tracks, **facts), "mp4", out, progress=progress)
        return out

    return run


def test_a_box_glides_between_looks_and_ends_with_its_track(render, tmp_path):
    path = write_video(tmp_path / "a.mp4", [np.zeros((180, 320, 3), np.uint8)] * 25)
    moving = track(1, "Ada", 0.2, 0.8, boxes=[[0.2, 20, 40, 80, 100], [0.6, 120, 40, 180, 100]])
    reports = []
    out = render(path, moving, duration_s=1, size=(320, 180), progress=lambda *report: reports.append(report))
    pictures = [picture for _, picture in pictures_in(out)]
    lefts = [next(iter(np.flatnonzero(picture[70, :, 1] > 100)), None) for picture in pictures]
    assert lefts == [None] * 5 + list(range(20, 120, 10)) + [120] * 5 + [None] * 5
    tag = pictures[5][101:115, 21:48].reshape(-1, 3)
    assert np.median(tag, axis=0) == pytest.approx(ImageColor.getrgb(COLOURS[0]), abs=25)
    assert (tag[:, 0] < 110).mean() > 0.08, "there is no lettering"
    assert reports[-1] == pytest.approx((1, 1))


def test_boxes_and_long_names_may_leave_the_picture(render, tmp_path):
    edges = [[-30, -30, 20, 20], [80, 50, 140, 90], [200, 200, 300, 300], [0, 0, 96, 64]]
    tracks = [track(n, "W" * 500, 0, 1, boxes=[[0, *box]]) for n, box in enumerate(edges, 1)]
    ((_, picture),) = pictures_in(render(write_video(tmp_path / "a.mp4", counting(1)), *tracks))
    assert picture.shape == (64, 96, 3) and picture[30, 0, 0] > 180


def stored(**settings):
    return lambda stream: [setattr(stream.cctx, name, value) for name, value in settings.items()]


@pytest.mark.parametrize(
    ("name", "change", "options"),
    [
        ("turned.mp4", lambda p: np.rot90(p, -1), {"prepare": lambda s: s.set_display_rotation(90)}),
        ("turned.mp4", lambda p: np.rot90(p, 2), {"prepare": lambda s: s.set_display_rotation(180)}),
        ("mirrored.mp4", np.fliplr, {"prepare": lambda s: s.set_display_rotation(0, hflip=True)}),
        ("narrow.mp4", lambda p: p[:, ::2], {"prepare": stored(sample_aspect_ratio=Fraction(2))}),
        ("odd.mkv", lambda p: p[:63, :95], {"prepare": stored(pix_fmt="yuv444p")}),
        ("ten-bit.mp4", np.array, {"prepare": stored(pix_fmt="yuv420p10le")}),
        ("full-range.avi", np.array, {"codec": "mjpeg", "prepare": stored(pix_fmt="yuvj420p")}),
        ("rgb.mov", np.array, {"codec": "png", "prepare": stored(pix_fmt="rgb24")}),
        ("ycgco.mp4", np.array, {"options": {"x264-params": "colormatrix=YCgCo"}}),
        ("late.ts", np.array, {"stamps": range(15_000, 15_010)}),
        ("unstamped.avi", np.array, {}),
    ],
)
def test_awkward_files_come_out_as_a_player_shows_them(render, tmp_path, name, change, options):
    out = render(write_video(tmp_path / name, map(change, counting(10)), **options), duration_s=0.4)
    assert numbers_in(out) == [(number / RATE, number) for number in range(10)]
    _, picture = pictures_in(out)[0]
    assert picture.shape == (64, 96, 3)
    assert picture[20, 50] == pytest.approx([90] * 3, abs=5) and picture[50, 50].max() < 5


def test_hdr_becomes_ordinary_video(tmp_path, out):
    # On the PQ curve this level is 100 nits, which is about white on an ordinary screen.
    pq = {"x264-params": "transfer=smpte2084:colorprim=bt2020:colormatrix=bt2020nc"}
    write_preview(write_video(tmp_path / "a.mp4", [np.full((64, 96, 3), 130, np.uint8)], options=pq), 0, 1, out)
    with av.open(str(out)) as container:
        frame = next(container.decode(video=0))
    assert (frame.color_trc, frame.color_primaries) == (1, 1) and frame.to_ndarray(format="rgb24").min() > 170


def test_a_variable_rate_is_kept(render, tmp_path):
    stamps = [0, 1, 2, 10, 11, 300, 301]
    out = render(write_video(tmp_path / "a.mkv", counting(7), stamps=stamps), duration_s=302 / RATE)
    assert numbers_in(out) == [(stamp / RATE, number) for number, stamp in enumerate(stamps)]
    assert seconds_of(out) == pytest.approx(302 / RATE)
    write_preview(tmp_path / "a.mkv", 8, 10, out)
    assert numbers_in(out) == [(0, 4)] and seconds_of(out) == pytest.approx(2)


def test_damage_is_black_and_what_follows_keeps_its_time(render, tmp_path):
    path = write_video(tmp_path / "a.mp4", counting(75))
    with av.open(str(path)) as container:
        packet = list(container.demux())[25]
    with path.open("r+b") as file:
        file.seek(packet.pos)
        file.write(bytes(packet.size))
    numbers = numbers_in(render(path, duration_s=3))
    assert None in dict(numbers).values() and numbers[-1] == (74 / RATE, 74)
    assert all(number in (None, round(time_s * RATE)) for time_s, number in numbers)


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [("a.mp4", "aac", "mono"), ("a.mkv", "flac", "5.1"), ("a.ts", "mp2", "stereo"), ("a.avi", "pcm_s16le", "mono")],
)
def test_sound_stays_in_step(render, tmp_path, name, codec, layout):
    path = with_beeps(tmp_path / name, codec, layout=layout, seconds=6)
    out = render(path, duration_s=6.1)
    shown_s = {number: time_s for time_s, number in numbers_in(out)}
    assert beeps_in(out) == pytest.approx([shown_s[number] for number in range(RATE, 6 * RATE, RATE)], abs=0.015)
    with av.open(str(out)) as container:
        sound = container.streams.audio[0].cctx
        assert (sound.codec.name, sound.layout.name) == ("aac", layout)
    write_preview(path, 3.5, 5.5, out)
    shown_s = {number: time_s for time_s, number in numbers_in(out)}
    assert beeps_in(out) == pytest.approx([shown_s[100], shown_s[125]], abs=0.015)


def test_tags_that_are_not_utf8(render, tmp_path):
    with av.open(with_beeps(tmp_path / "a.mp4", seconds=2)) as source, av.open(tmp_path / "b.mkv", "w") as tagged:
        copies = [tagged.add_stream_from_template(stream) for stream in source.streams]
        for part in (tagged, *copies):
            part.metadata.update(dict.fromkeys(["title", "language", "timecode", "reel_name"], "a~~"))
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = copies[packet.stream_index]
            tagged.mux(packet)
    (tmp_path / "c.mkv").write_bytes((tmp_path / "b.mkv").read_bytes().replace(b"a~~", b"a\xe9\xff"))
    assert beeps_in(render(tmp_path / "c.mkv", duration_s=2)) == pytest.approx([1], abs=0.05)


def test_a_picture_that_starts_late_is_black_until_then(render, tmp_path):
    out = render(with_beeps(tmp_path / "a.mp4", picture_from=20, seconds=2), duration_s=2)
    assert numbers_in(out)[:2] == [(0, None), (0.8, 20)]
    assert beeps_in(out) == pytest.approx([1], abs=0.005)


def test_hits_are_cut_together_whatever_their_size_and_sound(tmp_path, out):
    library = Scripted()
    wide = library.add(with_beeps(tmp_path / "a.mp4"), duration_s=8)
    silent = library.add(write_video(tmp_path / "b.mp4", counting(50, (32, 64))), duration_s=2)
    large = with_beeps(tmp_path / "c.mkv", "flac", sample_rate=32_000, layout="5.1", size=(192, 128), seconds=3)
    spans = [(wide, 5.8, 6.2), (wide, 6.6, 7.2), (silent, 1, 1.4), (library.add(large), 1.6, 2.2), (wide, 0.8, 1.2)]
    export_hits(library, [Hit(*span) for span in spans], "mp4", out)
    times_s, pictures = zip(*pictures_in(out), strict=True)
    assert times_s == pytest.approx(np.arange(60) / RATE) and seconds_of(out) == pytest.approx(2.4)
    assert pictures[30].shape == (64, 96, 3) and pictures[30][:, :30].max() < 20 and pictures[30][:, 66:].max() < 20
    numbers = [number_on(picture[:, 32:64] if 25 <= at < 35 else picture) for at, picture in enumerate(pictures)]
    assert numbers == [number for _, *span in spans for number in range(*(round(time_s * RATE) for time_s in span))]
    assert beeps_in(out) == pytest.approx([0.2, 0.8, 1.8, 2.2], abs=0.005)


def test_a_preview_starts_exactly_and_suits_browsers(tmp_path, out):
    path, file = with_beeps(tmp_path / "a.mp4", size=(192, 1080), seconds=4), io.BytesIO()
    write_preview(path, 2.9, 60, file)
    out.write_bytes(file.getvalue())
    assert numbers_in(out)[:2] == [(0, 72), (0.02, 73)] and seconds_of(out) == pytest.approx(1.1)
    assert beeps_in(out) == pytest.approx([0.1], abs=0.005)
    assert file.getvalue().index(b"moov") < file.getvalue().index(b"mdat")
    with av.open(str(out)) as container:
        picture, sound = (stream.cctx for stream in container.streams)
        assert (picture.codec.name, picture.pix_fmt, picture.width, picture.height) == ("h264", "yuv420p", 96, 540)
        assert (sound.codec.name, sound.channels) == ("aac", 2)


def test_a_preview_runs_on_where_the_clock_restarts_and_the_size_changes(tmp_path, out):
    parts = [
        with_beeps(tmp_path / "part.ts", "mp2", size=size, seconds=2).read_bytes() for size in [(96, 64), (48, 32)]
    ]
    (path := tmp_path / "a.ts").write_bytes(b"".join(parts))
    write_preview(path, 2.5, 3.5, out)
    shown_s = {number: time_s for time_s, number in numbers_in(out)}
    assert shown_s[25] == pytest.approx(0.5, abs=0.05) and beeps_in(out) == pytest.approx([shown_s[25]], abs=0.04)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_a_preview_of_nothing_is_refused(tmp_path, out, name):
    path = write_video(tmp_path / name, counting(10))
    with pytest.raises(VideoError, match=r"no picture at 30\.0 s"):
        write_preview(path, 30, 40, out)
    for start_s, end_s in [(-1, 5), (2, 2), (0, float("nan"))]:
        with pytest.raises(UsageError, match="must start"):
            write_preview(path, start_s, end_s, out)
    with pytest.raises(UsageError, match="may not replace"):
        write_preview(path, 0, 1, path)
    assert not out.exists()


def test_a_stopped_render_leaves_no_file(render, tmp_path, out):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        render(write_video(tmp_path / "a.mp4", counting(50)), progress=stop)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mp4", "library"]


def test_arabic_is_joined_and_runs_from_the_right():
    line = Lettering(["الم"], 40).line
    assert line("ممم").shape[1] < line("م\u200cم\u200cم").shape[1]
    # Alef is tall and meem hangs below the line.
    ink = line("ام") > 128
    assert np.flatnonzero(ink[ink.any(1).argmax()]).min() > np.flatnonzero(ink[::-1][ink[::-1].any(1).argmax()]).max()


def test_other_fonts_fill_in_and_a_gap_is_reported(monkeypatch, tmp_path, caplog):
    name, maths = "Ada \u210a", BUNDLED_FONT.replace("DejaVuSans-Bold", "STIXGeneral")
    (broken := tmp_path / "broken.ttf").write_text("not a font")
    monkeypatch.setattr(lettering, "findSystemFonts", lambda: [str(broken), maths])
    found = Lettering([name], 30).line(name)
    assert not caplog.records
    monkeypatch.setattr(lettering, "findSystemFonts", list)
    assert not np.array_equal(Lettering([name], 30).line(name), found)
    assert ["no installed font" in record.message for record in caplog.records] == [True]
