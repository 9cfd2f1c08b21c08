import json
import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from castline.demo import COLLINS, HOPPER
from support.footage import scene, write_video


def test_the_demo_prints_who_appears_for_how_long_and_when(command, tmp_path):
    run = command("demo", tmp_path / "demo")
    assert run.exit_code == 0
    assert "Eileen Collins     0:05.0" in run.stdout and "0:00.0-0:02.0, 0:05.0-0:08.0" in run.stdout


def test_json_meets_the_contract(command, clip, cast):
    (line,) = command("label", clip, "--cast", cast, "--json").stdout.splitlines()
    result = json.loads(line)
    video = {"path": str(clip), "duration_s": 8.0, "width": 640, "height": 360, "complete": True}
    assert result["video"].items() >= video.items()
    assert {person["name"] for person in result["people"]} == {COLLINS, HOPPER}
    assert result["people"][0].keys() >= {"name", "screen_time_s", "appearances"}
    assert result["people"][0]["appearances"][0].keys() == {"start_s", "end_s"}
    for track in result["tracks"]:
        assert track.keys() >= {"id", "name", "stranger", "confidence", "start_s", "end_s", "boxes"}
        assert all(len(box) == 5 and track["start_s"] <= box[0] < track["end_s"] for box in track["boxes"])


def test_bad_inputs_get_a_line_each_and_the_rest_go_on(command, clip, cast, tmp_path):
    (tmp_path / "page.mp4").write_text("<html>")
    shutil.copytree(cast, tmp_path / "cast")
    Image.new("RGB", (99, 99)).save(tmp_path / "cast" / "Nobody.png")
    run = command("label", tmp_path / "gone.mp4", tmp_path / "page.mp4", clip, "--cast", tmp_path / "cast", "--json")
    assert run.exit_code == 1 and len(json.loads(run.stdout)["people"]) == 2
    for complaint in ("Nobody is left out", "gone.mp4: No such file", "page.mp4: not a readable video"):
        assert sum(complaint in line for line in run.stderr.splitlines()) == 1


def test_a_partial_video_is_labelled_and_exits_1(command, cast, tmp_path):
    video = write_video(tmp_path / "a.mkv", scene(6, "grey", {HOPPER: lambda t: 30 * t}))
    os.truncate(video, video.stat().st_size // 2)
    run = command("label", video, "--cast", cast, "--json")
    result = json.loads(run.stdout)
    assert (run.exit_code, result["video"]["complete"]) == (1, False) and "only partly read" in run.stderr
    assert 1 < result["people"][0]["screen_time_s"] < 4


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--cast", "empty"], "the cast is empty"),
        (["--cast", "gone"], "cannot read the cast folder"),
        (["--device", "gpu"], "device is 'gpu'"),
        (["--method", "best"], "'best' is not one of"),
        (["--config", "gone.yaml"], "gone.yaml: No such file"),
    ],
)
def test_wrong_usage_exits_2(command, clip, tmp_path, monkeypatch, options, complaint):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)
    run = command("label", clip, *options)
    assert (run.exit_code, run.stdout) == (2, "") and complaint in run.stderr


def test_odd_names_stay_text(command, clip, cast, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video = os.fsdecode(b"http: 100% caf\xe9 [b].mp4")
    shutil.copy(clip, video)
    (tmp_path / "cast").mkdir()
    shutil.copy(cast / f"{HOPPER}.jpg", tmp_path / "cast" / "[red]葛丽丝\x1b[2J.jpg")
    run = command("label", video, "--cast", "cast")
    assert run.exit_code == 0 and "[red]葛丽丝\ufffd[2J" in run.stdout and "http: 100% caf\ufffd [b].mp4" in run.stdout


def heavy_imports(*arguments):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "castline", *arguments], capture_output=True, text=True, check=True
    )
    return {line.split("|")[-1].strip() for line in run.stderr.splitlines()} & {"numpy", "torch", "av", "openvino"}


@pytest.mark.parametrize(
    ("words", "status"),
    [("stats", 0), ("status --json", 0), ("correct list", 0), ("refine", 0), ("correct undo", 2), ("backup copy", 2)],
)
def test_a_mistyped_library_is_named_and_not_made(command, tmp_path, monkeypatch, words, status):
    monkeypatch.chdir(tmp_path)
    run = command(*words.split(), "--library", "typo")
    assert run.exit_code == status and "there is no library in typo" in run.stderr and not any(tmp_path.iterdir())


def test_refining_with_a_cast_makes_no_library_either(command, cast, tmp_path):
    run = command("refine", "--cast", cast, "--library", tmp_path / "typo")
    assert "there is no library in" in run.stderr and not (tmp_path / "typo").exists()


def test_indexing_on_the_cpu_does_without_torch(clip, cast):
    job = "import sys, castline; castline.label(*sys.argv[1:], device='cpu'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", job, clip, cast], check=False).returncode == 0


def test_help_imports_nothing_heavy():
    assert heavy_imports("--help") == heavy_imports("label", "--help") == set()


def test_labelling_again_loads_no_network_and_no_decoder(engine, clip, cast):
    engine.label(clip, cast)
    assert heavy_imports("label", clip, "--cast", cast) == {"numpy"}


def test_a_path_that_cannot_be_examined_gets_a_line(command):
    run = command("label", "x" * 300 + ".mp4")
    assert run.exit_code == 1 and "File name too long" in run.stderr


def test_unnamed_time_is_given_beside_the_named(command, clip, cast, tmp_path):
    (one := tmp_path / "one").mkdir()
    (one / "Grace Hopper.jpg").write_bytes((cast / "Grace Hopper.jpg").read_bytes())
    result = json.loads(command("label", clip, "--cast", one, "--json").stdout)
    assert result["unnamed_time_s"] == result["people"][0]["face_time_s"] == 5
    assert {(track["name"], track["basis"]) for track in result["tracks"]} == {("Grace Hopper", "face"), (None, None)}
    assert json.loads(command("stats", "--json").stdout)["unnamed_time_s"] == 5
    assert "no name add up to 0:05.0" in command("stats").stdout


def test_a_long_seen_stranger_who_resembles_a_missing_cast_member_is_pointed_out(command, clip, cast, monkeypatch):
    monkeypatch.setattr("castline.identity.clouds.PHOTO_OFFSET", 9)  # As if the photos were too poor to decide by.
    run = command("label", clip, "--cast", cast)
    assert "may be Grace Hopper, who was not found" in run.stderr and "may be Eileen Collins" in run.stderr
