"""Edited footage and unusual framing, from the file to named tracks."""

from itertools import chain, pairwise

import numpy as np
import pytest
from PIL import Image

import castline
from castline.demo import COLLINS, HOPPER, portrait
from castline.model.segments import Run, changes_in
from support.footage import RATE, assert_appearances, scene, write_video
from support.frames import cuts, frame, sampled, texture


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with castline.Engine(library=tmp_path_factory.mktemp("library")) as engine:
        yield engine


def still(name, backdrop):
    return next(scene(1, backdrop, {name: 100}))


def blend(*keys):
    """Pictures that pass evenly through each (time_s, picture)."""
    for (start_s, first), (end_s, last) in pairwise(keys):
        for share in np.linspace(0, 1, round((end_s - start_s) * RATE), endpoint=False):
            yield (first * (1 - share) + last * share).astype(np.uint8)


def frames_of(pictures):
    return [frame(step / RATE, picture) for step, picture in enumerate(pictures)]


@pytest.mark.parametrize(("length_s", "through"), [(0.4, None), (1, None), (2.4, None), (1, 0), (1, 255)])
def test_no_track_runs_through_a_dissolve_or_fade(engine, cast, tmp_path, length_s, through):
    first, second = still(HOPPER, "navy"), still(COLLINS, "olive")
    middle = [] if through is None else [(4, np.full_like(first, through))]
    pictures = blend((0, first), (4 - length_s / 2, first), *middle, (4 + length_s / 2, second), (6, second))
    result = engine.label(write_video(tmp_path / "a.mp4", pictures), cast)
    assert_appearances(result, {HOPPER: [(0, 4)], COLLINS: [(4, 6)]}, within=0.3 + length_s / 6)


def test_a_slow_dissolve_is_cut_and_a_change_of_light_is_not():
    first, second = texture(0), texture(1)
    found = cuts(sampled(frames_of(blend((0, first), (1, first), (4, second), (5, second))), 0.2, step_s=0.17))
    assert min(abs(time_s - 2.5) for time_s in found) < 0.3 and all(1 < time_s < 4.5 for time_s in found[1:])
    dimmed = first * 0.6
    dimming = frames_of(blend((0, first), (1, first), (2, dimmed), (3, dimmed)))
    assert cuts(sampled(dimming, 0.2, step_s=0.17)) == [0]


def flashing():
    for step, picture in enumerate(scene(4, "navy", {HOPPER: 100})):
        glare = {20: 1, 40: 1, 41: 1, 42: 0.5, 70: 0.7, 73: 1, 76: 1}.get(step, 0)
        yield (picture + (255.0 - picture) * glare).astype(np.uint8)


@pytest.mark.parametrize("decoder", ["pyav", "decord"])
def test_flashes_cost_no_screen_time(cast, tmp_path, decoder):
    result = castline.label(write_video(tmp_path / "a.mp4", flashing()), cast, decoder=decoder)
    assert_appearances(result, {HOPPER: [(0, 4)]}, within=0.01)


def test_a_swap_of_small_faces_before_one_backdrop_is_timed(engine, cast, tmp_path):
    shots = (scene(4, "grey", {name: 300}, size=(640, 360), face=(80, 90)) for name in (HOPPER, COLLINS))
    result = engine.label(write_video(tmp_path / "a.mp4", chain(*shots)), cast)
    assert_appearances(result, {HOPPER: [(0, 4)], COLLINS: [(4, 8)]})


@pytest.mark.parametrize("picture_area", [np.s_[:, 22:42], np.s_[16:32, :]], ids=["pillarbox", "letterbox"])
def test_black_bars_hide_no_cut(picture_area):
    pictures = np.zeros((50, 48, 64, 3), np.uint8)
    for step, picture in enumerate(pictures):
        picture[picture_area] = (texture(step // 25)[:, :64] // 3 + 60)[picture_area]
    assert cuts(sampled(frames_of(pictures), 0.2, step_s=0.17)) == [0, 1]


@pytest.mark.parametrize("size", [(1280, 720), (720, 1280)])
def test_a_close_up_that_fills_the_frame(engine, cast, tmp_path, size):
    nose, half = np.array([153, 125]), np.array(size) * 60 / max(size)
    picture = portrait(HOPPER).resize(size, box=(*(nose - half), *(nose + half)))
    result = engine.label(write_video(tmp_path / "a.mp4", [np.array(picture)] * 10), cast)
    assert_appearances(result, {HOPPER: [(0, 0.4)]})
    assert len(result.tracks) == 1


def crowd(size, width, places):
    picture = Image.new("RGB", size, "grey")
    faces = [portrait(name).resize((width, width * 17 // 15), Image.Resampling.BOX) for name in (HOPPER, COLLINS)]
    for number, (x, y) in enumerate(places):
        picture.paste(faces[number % 2], (round(x * size[0]), round(y * size[1])))
    return np.array(picture)


@pytest.mark.parametrize(("size", "width"), [((1920, 1080), 80), ((3840, 2160), 100)])
def test_a_crowd_of_a_hundred_small_faces(engine, tmp_path, size, width):
    picture = crowd(size, width, np.mgrid[:10, :10].reshape(2, -1).T / 10)
    result = engine.label(write_video(tmp_path / "a.mp4", [picture] * 2, options={"preset": "ultrafast"}))
    assert len(result.tracks) == 100


def test_ordinary_footage_is_seen_at_one_scale(engine, tmp_path, monkeypatch):
    models, shapes = engine.executor.models(), set()
    network = models.detect._network
    monkeypatch.setattr(models.detect, "_network", lambda pixels: shapes.add(pixels.shape[1:3]) or network(pixels))
    engine.label(write_video(tmp_path / "a.mp4", scene(0.4, "navy", {HOPPER: 100}, (1280, 720), (300, 340))))
    assert shapes == {(384, 640), (96, 96)}  # The second asks whether the shot is tilted.


def test_edited_footage_gives_the_same_tracks_in_any_batch_and_from_any_segment(engine, tmp_path, monkeypatch):
    monkeypatch.setattr("castline.model.segments.SEGMENT_S", 1)
    near, far = crowd((1280, 720), 400, [(0.3, 0.2)]), crowd((1280, 720), 55, [(0.48, 0.45)])
    mixed = blend((0, near[::4, ::4]), (1.2, far[::4, ::4]))
    pictures = [
        *[near] * 27,
        *[near | 240] * 3,
        *[near] * 5,
        *(p.repeat(4, 0).repeat(4, 1) for p in mixed),
        *[far] * 30,
    ]
    video = write_video(tmp_path / "a.mp4", pictures, options={"preset": "ultrafast"})

    def segments(run, **options):
        return [
            (step.segment, [(t.id, t.shot, t.start_s, t.end_s, t.boxes.tolist()) for t in step.tracklets])
            for step in engine.executor.analyse(video, run, **options)
            if step.segment
        ]

    whole = segments(Run())
    assert len(whole) == 4 and whole[-1][1][-1][3] == pytest.approx(len(pictures) / RATE)
    assert segments(Run(), live=True) == whole
    assert [segments(Run(number, number + 1)) for number in range(4)] == [[each] for each in whole]
    from_stored_shots = segments(Run(changes=changes_in(segment for segment, _ in whole)))
    assert [tracklets for _, tracklets in from_stored_shots] == [tracklets for _, tracklets in whole]
