"""Tracks and shots across the bounds of segments."""

from itertools import chain

import numpy as np
import pytest

import castline
from castline.demo import COLLINS, HOPPER
from castline.model.segments import Run, Segment
from castline.model.tracks import Descriptors, Track
from castline.passes.stitching import stitch, tracks_of
from castline.services.analysing import divided, missing_runs
from support.footage import assert_appearances, scene, write_video

FACES = np.eye(4)


def tracklet(id, start_s, end_s, *, left=0, person=0, speed=0, is_sure=True):
    times_s = np.arange(start_s, end_s - 0.05, 0.2)
    lefts = left + speed * (times_s - 60)
    boxes = np.column_stack([times_s, lefts, 0 * lefts, lefts + 50, 0 * lefts + 50])
    faces = {} if person is None else {"face": Descriptors(times_s[:1], FACES[[person]], np.ones(1), np.ones(1))}
    return Track(id, 0, start_s, end_s, boxes, faces, is_sure)


def joined(before, after, *, at_cut=False):
    segments = [
        (Segment(0, 1, 9, 9, [(0, 60)], ends_at_cut=at_cut), before),
        (Segment(1, None, 9, 9, [(60, 70)]), after),
    ]
    assert stitch(segments, 0.5).shots == ([(0, 60), (60, 70)] if at_cut else [(0, 70)])
    return [(track.id, track.start_s, track.end_s) for track in tracks_of(segments, 0.5)]


@pytest.mark.parametrize(
    ("before", "after", "is_one"),
    [
        (tracklet(1, 58, 60), tracklet(1, 60, 62), True),
        (tracklet(1, 58, 60, speed=400), tracklet(1, 60, 62, speed=400), True),
        (tracklet(1, 58, 60), tracklet(1, 60.2, 62), True),
        (tracklet(1, 58, 60), tracklet(1, 60, 60.2, person=None, is_sure=False), True),
        (tracklet(1, 59.8, 60, person=None, is_sure=False), tracklet(1, 60, 62), True),
        (tracklet(1, 58, 60), tracklet(1, 60, 62, person=1), False),
        (tracklet(1, 58, 60), tracklet(1, 60, 62, left=200), False),
        (tracklet(1, 58, 59.6), tracklet(1, 60.4, 62), False),
    ],
    ids=["still", "fast", "blink", "faint end", "faint start", "another person", "another place", "long gap"],
)
def test_only_the_same_face_goes_on(before, after, is_one):
    apart = [(1, before.start_s, before.end_s), (2, after.start_s, after.end_s)]
    assert joined([before], [after]) == ([(1, before.start_s, after.end_s)] if is_one else apart)


def test_a_cut_ends_tracks_and_a_faint_stub_alone_is_no_track():
    stub = tracklet(2, 60, 60.2, left=300, person=None, is_sure=False)
    assert joined([tracklet(1, 58, 60)], [tracklet(1, 60, 62), stub], at_cut=True) == [(1, 58, 60), (2, 60, 62)]


def test_people_who_cross_at_the_bound_keep_their_tracks():
    before = [tracklet(1, 50, 60, person=0), tracklet(2, 55, 60, left=15, person=1)]
    after = [tracklet(1, 60, 61, person=1), tracklet(2, 60, 62, left=15, person=0)]
    assert joined(before, after) == [(1, 50, 62), (2, 55, 61)]


def test_runs_fill_exactly_the_gaps():
    runs = missing_runs([(1, 2), (2, 6), (4, 6), (8, 9)])
    assert runs == [Run(0, 1), Run(6, 8), Run(9)] and missing_runs([(0, 3), (3, None), (7, None)]) == []
    assert divided(runs, 14, 4) == [Run(0, 1), Run(6, 8), Run(9, 11), Run(11, 13), Run(13)]
    assert divided([Run(5)], 2, 8) == [Run(5)]


@pytest.fixture(scope="module")
def interview(tmp_path_factory):
    """Ten minutes of one face, at two frames a second."""
    pictures = scene(48, "navy", {HOPPER: lambda t: 100 + 40 * np.sin(t)})
    stamps = [round(12.5 * step) for step in range(1200)]
    return write_video(tmp_path_factory.mktemp("interview") / "a.mp4", pictures, stamps=stamps)


def test_a_face_that_stays_for_ten_minutes_is_one_track_and_can_be_named(engine, interview, cast):
    result = engine.label(interview)
    (track,), (stranger,) = result.tracks, result.strangers
    assert (track.start_s, track.end_s) == pytest.approx((0, 600), abs=0.6) and len(track.boxes) == 1200
    (near,) = engine.library.result(interview, from_s=300, until_s=310).tracks
    assert near.boxes[0][0] <= 300 < 310 <= near.boxes[-1][0] and len(near.boxes) <= 240
    engine.library.corrections.rename(stranger.name, "Admiral")
    engine.library.corrections.split((interview, track.id), 200)
    assert [(t.name, t.confirmed) for t in engine.library.result(interview).tracks] == [("Admiral", True)] * 2
    assert len(engine.library.search("Admiral", same_shot=True)) == 1


def test_live_names_follow_one_track_across_segments(engine, cast, tmp_path, monkeypatch):
    monkeypatch.setattr("castline.model.segments.SEGMENT_S", 1)
    people = {HOPPER: 10, COLLINS: lambda t: 400 if t < 2.8 else None}
    *updates, last = castline.label_live(
        engine, write_video(tmp_path / "a.mp4", scene(4.4, "grey", people, (640, 360))), cast
    )
    ended = [track for update in updates for track in update.tracks if track.id not in update.growing]
    assert sorted((t.id, t.name, t.start_s, t.end_s, t.boxes) for t in ended) == [
        (t.id, t.name, t.start_s, t.end_s, t.boxes) for t in last.result.tracks
    ]
    assert len(ended) == 2 and last.tracks == []


def edited():
    """With a cut on a bound, a cut just after one, and a face that comes and goes across one."""
    people = {HOPPER: lambda t: 10 + 5 * t, COLLINS: lambda t: 180 if 0.5 < t < 3.5 else None}
    return chain(
        scene(4, "navy", {HOPPER: 20}), scene(4.1, "olive", {COLLINS: lambda t: 30 * t}), scene(8, "grey", people)
    )


@pytest.mark.parametrize(
    ("name", "options", "decoder"),
    [
        ("a.mp4", {"options": {"g": "70"}}, "pyav"),
        ("a.mp4", {}, "decord"),
        ("a.mkv", {"codec": "libx265", "options": {"x265-params": "log-level=none:keyint=30:open-gop=1"}}, "pyav"),
        ("a.ts", {}, "pyav"),
        ("held.mkv", {"stamps": [*range(50), *range(250, 603)]}, "pyav"),
        ("damaged.mkv", {}, "pyav"),
        ("cut short.mkv", {}, "pyav"),
    ],
)
def test_one_two_or_eight_segments_at_once_give_the_same_result(cast, tmp_path, monkeypatch, name, options, decoder):
    video = write_video(tmp_path / name, edited(), **options)
    content = video.read_bytes()
    middle = len(content) // 2
    harmed = {
        "damaged.mkv": content[:middle] + bytes(3000) + content[middle + 3000 :],
        "cut short.mkv": content[:middle],
    }
    video.write_bytes(harmed.get(name, content))
    whole = castline.label(video, cast, library=tmp_path / "whole", decoder=decoder)
    monkeypatch.setattr("castline.model.segments.SEGMENT_S", 2)
    one, two, eight = (
        castline.label(video, cast, library=tmp_path / str(n), decoder=decoder, segments=n) for n in (1, 2, 8)
    )
    assert one == two == eight and one.video == whole.video and one.video.complete == (name not in harmed)
    assert len(one.tracks) == len(whole.tracks)
    assert_appearances(one, {p.name: [(a.start_s, a.end_s) for a in p.appearances] for p in whole.people}, within=0.2)


def test_workers_spread_a_video_as_this_process_does(command, interview, cast, tmp_path):
    runs = [
        command("label", interview, "--cast", cast, "--json", "--library", tmp_path / str(n), "--segments", n)
        for n in (1, 8)
    ]
    assert runs[0].stdout == runs[1].stdout and HOPPER in runs[0].stdout
    assert "choose from 1 to" in command("label", interview, "--segments", 0).stderr
