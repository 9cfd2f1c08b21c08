"""The whole job through the Python API, and what the library keeps of it."""

import io
import shutil
import sqlite3
import threading
from itertools import chain

import pytest
from PIL import Image

import castline
from castline.demo import COLLINS, HOPPER
from castline.model.results import Appearance, NamedTrack, appearances_of
from castline.store.database import FILE_NAME, FORMAT_VERSION
from generated_library import stored_tracks
from support import generated_networks
from support.footage import DEMO_APPEARANCES, assert_appearances, scene, write_video


@pytest.mark.parametrize(
    "options", [{}, {"decoder": "decord"}, {"preset": "every-frame"}, {"preset": "fast"}, {"method": "hcsl"}], ids=str
)
def test_says_who_is_on_screen_when(clip, cast, options):
    result = castline.label(clip, cast=cast, **options)
    assert_appearances(result, DEMO_APPEARANCES)
    assert (result.video.duration_s, result.video.width, result.video.height) == (pytest.approx(8), 640, 360)
    _, left, top, right, bottom = result.tracks[0].boxes[0]
    assert 190 < left < right < 410 and 55 < top < bottom < 305


def test_boxes_are_in_pixels_of_a_picture_larger_than_the_detector_sees(engine, tmp_path):
    pictures = scene(0.4, "navy", {HOPPER: 1200}, size=(1920, 1080), face=(600, 680))
    (track,) = engine.label(write_video(tmp_path / "a.mp4", pictures)).tracks
    assert track.boxes[0][1:] == pytest.approx([1380, 150, 1625, 460], abs=45)


def test_an_entrance_and_an_exit_without_cuts(engine, cast, tmp_path):
    people = {HOPPER: 10, COLLINS: lambda time_s: 400 if 1.3 <= time_s < 3.1 else None}
    video = write_video(tmp_path / "a.mp4", scene(5, "grey", people, size=(640, 360)))
    assert_appearances(engine.label(video, cast), {HOPPER: [(0, 5)], COLLINS: [(1.3, 3.1)]})


def test_someone_outside_the_cast_is_a_recurring_stranger(engine, clip, cast, tmp_path):
    (tmp_path / "one").mkdir()
    shutil.copy(cast / f"{HOPPER}.jpg", tmp_path / "one")
    result = engine.label(clip, tmp_path / "one")
    assert_appearances(result, {HOPPER: DEMO_APPEARANCES[HOPPER]})
    assert [stranger.screen_time_s for stranger in result.strangers] == [pytest.approx(5, abs=0.2)]


def test_a_video_without_faces(engine, cast, tmp_path):
    result = engine.label(write_video(tmp_path / "a.mp4", scene(1, "grey", {})), cast)
    assert (result.tracks, result.people, result.video.complete) == ([], [], True)


def test_labelling_again_or_under_another_name_decodes_nothing(engine, clip, cast, tmp_path):
    assert engine.label(clip).people == []
    enrolled = engine.enrol(cast)
    engine.executor.analyse = None
    for video, method in ((clip, "auto"), (clip, "avg"), (shutil.copy(clip, tmp_path / "moved.mp4"), "auto")):
        assert_appearances(engine.label(video, enrolled, method=method), DEMO_APPEARANCES)


def test_the_library_keeps_shots_crops_and_labels(engine, clip, cast):
    result = engine.label(clip, cast)
    with castline.Library() as library:
        assert library.result(clip) == result
        shots = [hit[1:3] for hit in library.search("hopper or not hopper", same_shot=True)]
        assert shots == [pytest.approx(shot, abs=0.09) for shot in [(0, 2), (2, 4), (4, 5), (5, 8)]]
        for track in stored_tracks(library, clip):
            assert [Image.open(io.BytesIO(crop)).size for crop in track.faces.crops] == [(112, 112)] * len(track.faces)
        assert library.folder.stat().st_mode & 0o077 == 0


def test_a_changed_file_replaces_its_result_but_a_broken_one_does_not(engine, clip, cast, tmp_path):
    video = tmp_path / "a.mp4"
    shutil.copy(clip, video)
    before = engine.label(video, cast)
    video.write_bytes(b"half a copy")
    with pytest.raises(castline.VideoError):
        engine.label(video, cast)
    assert engine.library.result(video) == before
    write_video(video, scene(1, "grey", {HOPPER: 50}))
    assert_appearances(engine.label(video, cast), {HOPPER: [(0, 1)]})
    assert engine.library.store.database.run("SELECT count(*) FROM passes")[0][0] == 3


def test_embeddings_of_different_models_never_mix(engine, clip, cast, tmp_path, pack):
    (tmp_path / "other").mkdir()
    shutil.copy(pack.detector.source, tmp_path / "other")
    generated_networks.arcface(tmp_path / "other" / "embedder.onnx")
    first = engine.label(clip, cast)
    with castline.Engine(models=tmp_path / "other") as other:
        with pytest.raises(castline.CastError, match="enrolled with"):
            other.label(clip, engine.enrol(cast))
        assert other.label(clip, cast).video.models != first.video.models
        assert stored_tracks(other.library, clip)[0].faces.embeddings.shape[1] == 512
    assert engine.label(clip, cast) == first


@pytest.mark.parametrize(("name", "decoder"), [("a.mp4", "pyav"), ("a.ts", "pyav"), ("a.mp4", "decord")])
def test_an_interrupted_video_resumes_with_the_same_result(cast, tmp_path, monkeypatch, name, decoder):
    monkeypatch.setattr("castline.model.segments.SEGMENT_S", 3)
    pictures = chain(scene(2.5, "navy", {HOPPER: 20}), scene(8, "olive", {COLLINS: lambda t: 20 * t}))
    video = write_video(tmp_path / name, pictures)
    undisturbed = castline.label(video, cast, library=tmp_path / "undisturbed", decoder=decoder)
    assert_appearances(undisturbed, {HOPPER: [(0, 2.5)], COLLINS: [(2.5, 10.5)]})
    threads, seen = threading.active_count(), []

    def stop_after(limit_s):
        def progress(time_s, _):
            if time_s > limit_s:
                raise KeyboardInterrupt

        return progress

    for limit_s in (3, 7):
        with pytest.raises(KeyboardInterrupt):
            castline.label(video, cast, decoder=decoder, progress=stop_after(limit_s))
    assert threading.active_count() == threads
    assert castline.label(video, cast, decoder=decoder, progress=lambda time_s, _: seen.append(time_s)) == undisturbed
    assert min(filter(None, seen)) > 5.7


@pytest.mark.parametrize(
    ("pragma", "complaint"),
    [(f"user_version = {FORMAT_VERSION + 1}", "newer Castline"), ("application_id = 7", "not a Castline")],
)
def test_a_library_that_is_not_ours_to_read_is_left_alone(library_folder, pragma, complaint):
    castline.Library().close()
    connection = sqlite3.connect(library_folder / FILE_NAME)
    connection.execute(f"PRAGMA {pragma}")
    connection.close()
    with pytest.raises(castline.LibraryError, match=complaint):
        castline.Library()


def test_gaps_close_only_when_short_and_inside_one_shot():
    spans = [(0, 0, 1), (0, 1.4, 2), (0, 1.5, 1.8), (0, 2.6, 3), (1, 3, 4), (2, 4.2, 5)]
    tracks = [NamedTrack(1, "Ada", None, 1, *span, []) for span in spans]
    assert appearances_of(tracks) == [Appearance(0, 2), Appearance(2.6, 4), Appearance(4.2, 5)]
